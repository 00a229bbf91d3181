"""The folders that a server serves: which goals a client sees, and what a new one may get."""

import hashlib
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, Field

from rx.app.config.files import WORKSPACE_FILE
from rx.app.config.profiles import profile_names
from rx.app.gating import rights_of
from rx.app.home import Home
from rx.app.options import DEFAULTS, Options, flag_of, read_option
from rx.app.serving.orders import Order
from rx.app.serving.refusals import Forbidden
from rx.app.serving.rights import Grant, Rights, refuse_wider
from rx.app.staging.catalogue import flow_registry
from rx.core.errors import GoalBusy, UsageError
from rx.core.events import RunConfigured
from rx.core.history import Call
from rx.core.state import State
from rx.guards.policy.gate import PolicyGate
from rx.host.locks import FileLock
from rx.host.paths import relative, within


class Workspace(BaseModel):
    path: str
    check: str | None = Field(description="The user's, which a request can't replace.")
    client_checks: bool = Field(description="A request may name a check.")
    models: list[str]
    flows: list[str]
    profiles: list[str]


class Folders:
    def __init__(
        self, flags: Options, given: Sequence[str], say: Callable[[str], None], *, any_check: bool
    ) -> None:
        """Without `any_check`, a client's check has to be one that the policy lets run unasked."""
        every = [Rights(flags._replace(workspace=g), say, checks=True) for g in given or [""]]
        self.rights = {str(rights.workspace): rights for rights in every}
        self.first, self._any_check, self._say = every[0], any_check, say
        self._locks: list[FileLock] = []

    def claim(self, home: Home) -> None:
        """A folder has one queue, and that has the rights of one server."""
        for folder in self.rights:
            name = hashlib.sha256(folder.encode()).hexdigest()[:32]
            self._locks.append(lock := FileLock(home.folder / "locks" / f".serve-{name}"))
            if not lock.acquire():
                raise GoalBusy(
                    f"Process {lock.holder()} already serves {folder}. Use that server, or end it."
                )

    def holding(self, path: str) -> str | None:
        return max((f for f in self.rights if within(path, f)), key=len, default=None)

    def of_goal(self, home: Home, goal: str, workspace: str) -> str | None:
        """A fork in a private copy belongs to the folder of the goal that it came from."""
        if within(workspace, os.path.realpath(home.goal_folder(goal))):
            workspace = home.first_options(goal).get("workspace", "")
        return self.holding(workspace)

    def place(self, wanted: str | None) -> tuple[str, str]:
        """The served folder, and the workspace in it. A relative path is from the first."""
        given = "." if wanted is None else read_option("workspace", wanted, "The workspace")
        path = os.path.realpath(os.path.join(self.first.workspace, given))
        if not (folder := self.holding(path)):
            raise Forbidden(
                f"{given!r:.300} is outside the served folders: {', '.join(self.rights)}. "
                "The user adds one with `rx serve -C DIR`."
            )
        if path != folder:
            self._require_plain_subfolder(folder, path)
        return folder, path

    def _require_plain_subfolder(self, folder: str, path: str) -> None:
        """Rules are read from the workspace down, so a goal in a subfolder would be below them."""
        options = self.rights[folder].grant().options
        parts = Path(relative(path, folder)).parts
        above = [os.path.join(folder, *parts[:depth]) for depth in range(len(parts))]
        has_file = any(os.path.lexists(os.path.join(each, WORKSPACE_FILE)) for each in above)
        if has_file or options.deny or options.protect or any(p[0] == "." for p in parts):
            raise Forbidden(
                f"{path:.300} is hidden, or lies below a folder's rx.toml, --deny or --protect, "
                "which it would escape. The user can serve it with `rx serve -C DIR`."
            )
        if not os.path.isdir(path):
            raise UsageError(f"The workspace {path:.300} is not a folder. Name one that exists.")

    def options_for(self, order: Order) -> Options:
        """The user's flags, with what the client has chosen within them."""
        folder, workspace = self.place(order.workspace)
        rights = self.rights[folder].within(workspace)
        grant = self._grant(folder, rights, order.profile)
        flags = rights.for_new_goal(
            check=order.check,
            max_steps=order.max_steps,
            read_only=order.read_only,
            isolate=order.isolate,
        )
        if order.check is not None and not self._any_check:
            self._review_check(order.check, rights, grant.options, workspace)
        if order.flow is not None:
            if grant.options.flow not in (None, order.flow):
                raise Forbidden(
                    "The user has set the flow, and it can't be replaced. Leave it out."
                )
            _require_among("flow", order.flow, _flows(rights))
            flags = flags._replace(flow=order.flow, stage_model=())
        if order.model is not None:
            _require_among("model", order.model, rights.models())
        return flags._replace(
            workspace=workspace,
            profile=order.profile or flags.profile,
            model=order.model or flags.model,
            stage_model=(*order.stage_model, *flags.stage_model),
        )

    def for_steering(self, folder: str, goal: str, recorded: RunConfigured) -> Grant:
        """A goal keeps the limits that its user gave it, so only its permissions count."""
        grant, profile = self.rights[folder].grant(), recorded.options.get("profile")
        workspace = recorded.options["workspace"]
        is_a_copy = not within(workspace, folder)  # as a fork is, without --isolate
        with suppress(UsageError):
            rights = self.rights[folder].within(folder if is_a_copy else workspace)
            grant = self._grant(folder, rights, profile)
        wider = grant.exceeded_by(recorded, limits=False)
        refuse_wider(goal, (name for name in wider if not (is_a_copy and name == "isolate")))
        if not is_a_copy and not self.holding(os.path.realpath(workspace)):
            raise Forbidden(f"{workspace} now leads out of the served folders. Put it back.")
        return grant

    def described(self) -> list[Workspace]:
        return [self._described(folder, rights) for folder, rights in self.rights.items()]

    def _described(self, folder: str, rights: Rights) -> Workspace:
        grant, names = rights.grant(), profile_names(rights.config().tables("profiles"))
        return Workspace(
            path=folder,
            check=grant.options.check,
            client_checks=not grant.options.check,
            models=rights.models(),
            flows=[name for name in _flows(rights) if grant.options.flow in (None, name)],
            profiles=[name for name in names if not grant.loosened_by(rights.grant(name))],
        )

    def _grant(self, folder: str, rights: Rights, profile: str | None) -> Grant:
        usual, workspace = self.rights[folder].grant(), str(rights.workspace)
        if profile is None and rights is self.rights[folder]:
            return usual
        if profile is not None:
            _require_among("profile", profile, profile_names(rights.config().tables("profiles")))
        if wider := usual.loosened_by(grant := rights.grant(profile)):
            source = f"profile {profile}" if profile else f"{WORKSPACE_FILE} in {workspace:.300}"
            raise Forbidden(
                f"The {source} grants more than this server "
                f"({', '.join(map(flag_of, wider))}). The user can start the server with it."
            )
        return grant

    def _review_check(self, check: str, rights: Rights, options: Options, workspace: str) -> None:
        """No gate sees a check once the goal runs, so it would be a way around the policy."""
        config = rights.config()
        chosen = DEFAULTS | {n: v for n, v in options._asdict().items() if v is not None}
        policy, near, _ = rights_of({"worker": "local"} | chosen | {"workspace": workspace})
        gate = PolicyGate(policy, Path(near) if near else None, self._say)
        review = gate.review(Call("check", "exec", {"command": check}), State())
        reason = review.reason if review.verdict != "allow" else None
        if any(hook.before for hook in config.hooks) or config.plugins.gates():
            reason = "The user's own gates can't review a check."
        if reason:
            raise Forbidden(
                f"The check is refused. {reason} The user can allow any with --client-checks."
            )


def _flows(rights: Rights) -> list[str]:
    return [entry.name for entry in flow_registry(rights.config()).entries()]


def _require_among(kind: str, name: str, known: Sequence[str]) -> None:
    if name not in known:
        there = f"Choose one of {', '.join(known)}." if known else "Leave it out."
        raise UsageError(f"This server has no {kind} {name!r:.100}. {there}")
