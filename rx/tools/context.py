"""What a tool is given besides its arguments."""

from collections.abc import Callable
from typing import NamedTuple

from rx.core.events import Json
from rx.host.confinement import Confinement
from rx.host.masking import Masker
from rx.tools.files.paths import resolve
from rx.tools.files.saving import Saver
from rx.tools.files.seen import SeenFiles
from rx.tools.result import Refused, ToolError
from rx.tools.shell.commands import Commands


class Context(NamedTuple):
    call_id: str
    on_output: Callable[[str], None]
    cancelled: Callable[[], bool]
    workspace: str
    scratch: str
    options: Json
    output_limit: int
    commands: Commands
    seen: SeenFiles
    saver: Saver
    masker: Masker
    confinement: Confinement
    tool: Json  # of one beyond the default six: its `name`, its logged facts and its set-up

    def locate(self, given: str, *, write: bool = False) -> str:
        """The file that the model's path leads to, if the sandbox allows its use."""
        path = resolve(self.workspace, given)
        if refusal := self.confinement.refusal(path, write=write):
            raise Refused(refusal)
        return path

    def unmasked(self, text: str, source: str) -> str:
        """The model's text for a file, with the secrets that the file holds in place of masks."""
        restored, unexplained = self.masker.restore(text, source)
        if unexplained:
            raise ToolError(
                f"Nothing was written: {unexplained[0]} stands for a secret that is hidden from "
                "you, and this file does not hold it. Move it with a command, such as cp or grep."
            )
        return restored
