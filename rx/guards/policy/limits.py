"""How much the gate reads before it gives up."""

CHARACTERS = 1_000_000  # of a command, heredocs included
TOKENS = 20_000  # words, quotes and operators
NESTING = 32  # of substitutions, compound commands, wrappers and `bash -c`
STEPS = 5_000  # simple commands judged, counting each turn of a loop and each call of a function
ALTERNATIVES = 64  # values followed for one variable, folder or command; more become unknown
BRACE_WORDS = 1_000  # from one word
FILES = 5_000  # looked at for one deletion


class Unparseable(Exception):
    """The text is not shell that the gate can read."""


class TooComplex(Exception):
    """A limit was passed. The message completes "the command ..."."""


def check_nesting(depth: int) -> None:
    if depth > NESTING:
        raise TooComplex(f"nests more than {NESTING} levels deep")
