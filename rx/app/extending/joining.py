"""Loads what the user has added, and puts each piece in its place."""

import fnmatch
from collections.abc import Sequence
from contextlib import ExitStack

from rx.app.event_types import why_no_type
from rx.app.extending.advisers import UsersAdviser
from rx.app.extending.bus import Listener, hook_listener
from rx.app.extending.gates import Judge, UsersGates, hook_judge
from rx.app.tooling.offers import tool_names
from rx.app.wiring import Wiring
from rx.core.ports import Adviser, Gate


class Extensions:
    """Made before anything starts, so that a broken gate starts nothing."""

    def __init__(
        self,
        goal: str,
        workspace: str,
        known_tools: Sequence[str],
        wiring: Wiring,
        stack: ExitStack,
    ) -> None:
        self._goal, self._workspace, self._wiring = goal, workspace, wiring
        plugins, hooks, say = wiring.config.plugins, wiring.config.hooks, wiring.say
        self._judges = [*map(Judge, plugins.gates()), *(hook_judge(h) for h in hooks if h.before)]
        self.advisers: list[Adviser] = [
            UsersAdviser(plugin, goal, workspace, wiring)
            for plugin in plugins.registry("advisers").list()
        ]
        subscribers = plugins.registry("subscribers").list()
        for plugin in subscribers:
            for fault in filter(None, map(why_no_type, plugin.types)):
                say(f"The subscriber {plugin.name} {fault}.")
        for pattern in (pattern for hook in hooks for pattern in hook.before):
            if not fnmatch.filter(tool_names(pattern, known_tools, wiring.config), pattern):
                say(f"A hook is set before {pattern!r}, which is no tool. `rx tools` lists them.")
        listeners = [
            Listener(f"the subscriber {plugin.name}", plugin.types, plugin.function, say)
            for plugin in subscribers
        ]
        for listener in listeners + [hook_listener(h, workspace, say) for h in hooks if h.on]:
            wiring.subscribe(listener.offer)
            stack.callback(listener.finish, wiring.interrupt)

    def after(self, policy: Gate) -> Gate:
        if not self._judges:
            return policy
        return UsersGates(policy, self._judges, self._goal, self._workspace, self._wiring)
