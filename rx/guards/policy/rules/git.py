"""git's subcommands. One that isn't listed may be an alias, so it is asked about."""

from rx.guards.policy.rules.table import names

VALUED = names("-C -c --git-dir --work-tree --namespace --config-env --super-prefix")

READS = names(
    """
    status log diff show blame annotate grep ls-files ls-tree ls-remote rev-parse rev-list describe
    shortlog cat-file show-ref show-branch for-each-ref merge-base name-rev check-ignore check-attr
    check-ref-format count-objects diff-tree diff-files diff-index range-diff whatchanged cherry
    verify-commit verify-tag verify-pack version help var fsck
    """
)
WRITES = names(
    """
    add stage commit init clone fetch pull merge rebase cherry-pick revert mv rm apply am branch
    checkout switch restore reset stash tag remote config worktree submodule bisect clean gc reflog
    notes archive bundle format-patch sparse-checkout lfs update-index update-ref symbolic-ref
    hash-object write-tree read-tree commit-tree mktree mktag merge-file merge-tree repack pack-refs
    rerere subtree maintenance replace interpret-trailers stripspace patch-id fast-export
    fast-import checkout-index commit-graph pack-objects unpack-objects index-pack difftool
    mergetool request-pull
    """
)
HARMLESS_UNCONFINED = names("status rev-parse log describe branch")
HARMLESS_OPTIONS = names("-s -b --short --porcelain --oneline --abbrev-ref --show-current --tags")

SENDS = {
    "push": "pushes to a remote",
    "send-pack": "pushes to a remote",
    "http-push": "pushes to a remote",
    "subtree push": "pushes to a remote",
    "lfs push": "pushes to a remote",
    "svn dcommit": "pushes to a remote",
    "send-email": "sends mail",
}
PLAIN_PUSH_OPTIONS = names("-u --set-upstream -q --quiet -v --verbose --progress --porcelain")
DESTRUCTIVE_PUSH = "-f --force --force-with-lease -d --delete --mirror --prune"

_WORK = "discards uncommitted work"
_HISTORY = "discards git history"

# The subcommand, the options that make it discard something (none: it always does), and what.
DISCARDS = {
    "reset": ("--hard", _WORK),
    "checkout": ("-f --force", _WORK),
    "switch": ("-f --force --discard-changes", _WORK),
    "checkout-index": ("-f --force", _WORK),
    "read-tree": ("--reset", _WORK),
    "worktree remove": ("-f --force", _WORK),
    "submodule deinit": ("-f --force", _WORK),
    "stash drop": ("", "discards stashed work"),
    "stash clear": ("", "discards stashed work"),
    "branch": ("-D", "deletes a branch that may not be merged"),
    "update-ref": ("-d", _HISTORY),
    "reflog expire": ("", _HISTORY),
    "reflog delete": ("", _HISTORY),
    "gc": ("--prune", _HISTORY),
    "prune": ("", _HISTORY),
    "filter-branch": ("", "rewrites all of git's history"),
    "filter-repo": ("", "rewrites all of git's history"),
}

# Settings whose value git runs as a command, or that decide where a push goes.
SETTINGS_RUN = (
    "core.sshcommand",
    "core.fsmonitor",
    "core.editor",
    "core.pager",
    "core.askpass",
    "sequence.editor",
    "diff.external",
    "gpg.program",
    ".helper",
    ".clean",
    ".smudge",
    ".process",
    ".textconv",
    ".driver",
    ".receivepack",
    ".uploadpack",
)
SETTINGS_REDIRECTING = ("core.hookspath", "include.path", ".url", ".pushurl", "insteadof")
INERT_VALUES = ("true", "false", "cat", "less", "")
