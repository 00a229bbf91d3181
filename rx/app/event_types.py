"""The types of event that rx writes: for the manual's reference, and to catch a misspelt one."""

from fnmatch import fnmatchcase

from rx.app.lineage import FLOW_ASKING, FLOW_STARTED, JUDGED, TOLD
from rx.core.events import PAYLOAD_TYPES
from rx.flows import ledger

# Those that mean nothing to the kernel, so have no class, with what their `data` holds.
OTHER_TYPES = {
    "worker.attached": "`spool`, `host`, `workspace`; in a pool, `pool` and `node`",
    "model.routed": "`model`, `from` (null for the first choice of `auto`), `cause`, and `reason`: "
    "the same in words. A cause is `rules`, `learned`, `explore`, `x.NAME` for a plugin's router, "
    "`down`, `auth`, `quota`, `rate_limit`, `refused`, `overflow` or `stuck`",
    "attempt.started": "`number`, `failure` (of the one before). It follows the new run's opening "
    "messages",
    "check.touched": "`files` that the goal changed and its passing check runs, and the `warning`",
    "goal.forked": "`parent`, `step`, `shares_origin`. The events before it are copies of the "
    "parent's",
    JUDGED: "`by` (`test`, `user`, `model`), `score` (0 to 1, or null), `note`; of a judge also "
    "`label` and its call's `provider`, `model`, times and `usage`. It follows `run.stopped`",
    "workspace.snapshotted": "`before` and `after` a `call`: the snapshots' names. Without `call`, "
    "the start. `since`: a later one, after the call's worker died. Left out when nothing has "
    "changed",
    "workspace.unwatched": "`error`: why snapshots stop here",
    "workspace.copied": "`folder`, `origin`, `base` (the copy's first snapshot)",
    "workspace.restoring": "`why` (`undo`, `redo`, `apply`, `rollback` of an apply, `attempt`, "
    "`branch`), `origin` (true: in the folder that the copy came from), `before`, `after`, "
    "`count`, the first 20 `files`; an undo's `step`, an apply's `source`. It may follow "
    "`run.stopped`",
    "workspace.restored": "`left`: the files that it could not change; `after`: the snapshot that "
    "it reached",
    "workspace.changed": "`count` and the first 20 `files` (`path`, `change`) that the goal has "
    "changed so far",
    FLOW_STARTED: "`name`, `text` (its TOML), `round`, `check_first`",
    FLOW_ASKING: "nothing. Every branch is at rest and one needs a person, whose time is not "
    "counted",
    ledger.STARTED: "`stage`, `kind`, `role`, `reads`",
    ledger.PROPOSED: "`ok`, `said`, `passed` (the goal's check, if it just has)",
    ledger.JUDGED: "`stage`, `phase` (`routing`, `schema`, `semantic`, `approval`), `by`, "
    "`verdict` (`accept`, `reject`), `reason`; the `artifact` that fits a schema",
    ledger.FINISHED: "`stage`, `kind`, `status` (`done`, `failed`, `defaulted`), `produces`, "
    "`artifact`, `reason`",
    ledger.ROUTED: "`to`, `way` (which transition, from 0), `when`",
    ledger.FORKED: "the `count` of attempts, or a branch's `folder` and `base`",
    ledger.MEASURED: "a branch's `files`, `lines`, `steps` and `tokens`",
    ledger.RANKED: "`stage`, `order`, `winner`",
    ledger.MERGED: "the `conflict`, or null",
    TOLD: "how many of the goal's `messages` the stage has been given",
}
EVENT_TYPES = (*PAYLOAD_TYPES, *OTHER_TYPES)


def why_no_type(pattern: str) -> str | None:
    if any(fnmatchcase(name, pattern) for name in EVENT_TYPES):
        return None
    from difflib import get_close_matches

    nearest = get_close_matches(pattern, EVENT_TYPES, 1, 0)[0]
    return f"names {pattern!r:.60}, which is no type of event. The nearest is `{nearest}`"
