"""Commands that put something where other people will find it."""

from rx.guards.policy.rules.table import Rule


def _publishes(programs: str, subcommands: str, why: str = "publishes to a registry") -> Rule:
    # Never remembered: most of these first run the project's own scripts.
    return Rule(programs, subcommands, why, lifts=True, unless_option="--dry-run", repeatable=False)


_ACCOUNT = "changes a registry's account or packages"
_DEPLOYS = "deploys to other machines"

RULES = (
    _publishes("npm pnpm yarn bun deno jsr", "publish npm/publish"),
    _publishes(
        "npm pnpm yarn",
        "unpublish deprecate login adduser owner/add owner/rm dist-tag/add dist-tag/rm "
        "access/set access/grant access/revoke token/create token/revoke",
        _ACCOUNT,
    ),
    _publishes("uv poetry pdm hatch flit rye maturin", "publish upload"),
    _publishes("twine anaconda cabal stack", "upload register"),
    _publishes("cargo", "publish release"),
    _publishes("cargo gem", "yank owner login signin", _ACCOUNT),
    _publishes("gem nuget dotnet pod", "push nuget/push nuget/delete trunk/push"),
    _publishes("lerna changeset vsce ovsx dart flutter mix", "publish pub/publish hex.publish"),
    _publishes(
        "docker podman buildah nerdctl oras crane",
        "push login image/push manifest/push compose/push",
    ),
    _publishes("docker podman", "build buildx")._replace(with_option="--push"),
    _publishes("hf huggingface-cli ollama", "upload upload-large-folder push"),
    _publishes("semantic-release release-it gh-pages", ""),
    _publishes("goreleaser", "release")._replace(unless_option="--snapshot"),
    _publishes("mkdocs", "gh-deploy", _DEPLOYS),
    _publishes("hg jj svn dvc", "push git/push", "pushes to a remote"),
    _publishes("svn", "commit ci", "pushes to a remote"),
    # A script's contents can't be seen, but these names say what it does.
    _publishes("npm pnpm yarn bun", "deploy run/deploy run/publish run/release", _DEPLOYS),
    _publishes("make just task rake", "deploy publish", _DEPLOYS),
)

# Build tools take their goals in any order.
PUBLISHING_GOALS = {
    "mvn": ("deploy", "release:perform"),
    "mvnw": ("deploy", "release:perform"),
    "gradle": ("publish", "publishPlugins", "publishToSonatype", "uploadArchives"),
    "gradlew": ("publish", "publishPlugins", "publishToSonatype", "uploadArchives"),
    "sbt": ("publish", "publishSigned"),
}
TASK_RUNNERS = ("make", "just", "task", "rake", "bun", "deno")
