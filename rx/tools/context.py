"""What a tool is given besides its arguments."""

from collections.abc import Callable
from typing import NamedTuple

from rx.core.events import Json
from rx.tools.files.saving import Saver
from rx.tools.files.seen import SeenFiles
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
