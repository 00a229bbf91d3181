"""What both tools do in the worker, before and after their resident's work."""

from rx.tools.context import Context
from rx.tools.result import Refused, ToolError
from rx.tools.shell.cleaning import clean


def check_may_send(context: Context, text: str) -> None:
    if context.options.get("no_net"):
        raise Refused("The network is off. The user can allow it by dropping --no-net.")
    if masks := context.masker.masks_in(text):
        raise ToolError(
            f"Not sent: {masks[0]} stands for a secret that is hidden from you, and the server "
            "would get only that text. Use a command, with the variable or file that holds it."
        )


def harmless(context: Context, text: str) -> str:
    """A stranger's text without control characters or secrets. Cut it only after this."""
    return context.masker.mask(clean(text.encode("utf-8", "replace")))
