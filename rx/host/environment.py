"""The environment for commands: the user's own, with nothing of rx's runtime in it."""

import os
import sys
from collections.abc import Collection, Iterable

from rx.host.secrets import DECLARED, declared_secrets, is_secret_variable

PROVIDER_KEYS = (
    "RX_API_KEY",
    "OPENAI_API_KEY",
    "ANTHROPIC_API_KEY",
    "GEMINI_API_KEY",
    "OPENROUTER_API_KEY",
)
_LIBRARY_PATHS = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")
_SEARCH_PATHS = ("PATH", "PYTHONHOME", "PYTHONPATH", *_LIBRARY_PATHS)
_RUNTIME_PREFIXES = ("_PYI_", "_MEIPASS", "PYINSTALLER_RESET_ENVIRONMENT", "__PYVENV_LAUNCHER__")
_COERCED_LOCALES = ("C.UTF-8", "C.utf8", "UTF-8")
_TERMINAL = ("GPG_TTY", "SSH_TTY", "OLDPWD")
_UNATTENDED = {
    "TERM": "dumb",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "MANPAGER": "cat",
    "EDITOR": "false",
    "VISUAL": "false",
    "GIT_EDITOR": "true",  # accepts git's own message, so that a merge or a rebase goes on
    "GIT_TERMINAL_PROMPT": "0",
    "SSH_ASKPASS_REQUIRE": "never",
    "DEBIAN_FRONTEND": "noninteractive",
    "PYTHONUNBUFFERED": "1",  # else a pipe reorders the two streams, and a kill loses output
}


def provider_keys() -> list[str]:
    """The variables that hold a key of a provider, built in or from the config."""
    return [*PROVIDER_KEYS, *declared_secrets(os.environ)]


def command_environment(hide: Iterable[str] = (), passed: Collection[str] = ()) -> dict[str, str]:
    """The user's environment, set so that nothing waits for a person. Secrets must be `passed`."""
    hidden = {*provider_keys(), DECLARED, *_TERMINAL, *hide}
    env = {}
    for name, value in (user_environment() | _UNATTENDED).items():
        if name in passed or not (name in hidden or is_secret_variable(name, value)):
            env[name] = value
        elif name.startswith("GIT_CONFIG_VALUE_"):  # git stops if one of these is missing
            env[name] = ""
    return env


def user_environment() -> dict[str, str]:
    """The environment as it was before rx's launcher and interpreter changed it.

    Start another rx process with this one too: it could not tell what this one had added.
    """
    env = {k: v for k, v in os.environ.items() if not k.startswith(_RUNTIME_PREFIXES)}
    if getattr(sys, "frozen", False):
        for name in _LIBRARY_PATHS:
            if f"{name}_ORIG" in env:
                env[name] = env.pop(f"{name}_ORIG")
    if runtime := _private_runtime(env):
        for name in env.keys() & _SEARCH_PATHS:
            kept = [part for part in env[name].split(os.pathsep) if not _within(part, runtime)]
            if kept:
                env[name] = os.pathsep.join(kept)
            else:
                del env[name]
    if env.get("LC_CTYPE") in _COERCED_LOCALES:
        original = _locale_at_start(env.pop("LC_CTYPE"))
        if original is not None:
            env["LC_CTYPE"] = original
    return env


def _private_runtime(env: dict[str, str]) -> str | None:
    """The folder of rx's bundle, or of its virtual environment unless the user activated it."""
    if bundle := getattr(sys, "_MEIPASS", None):
        return os.path.realpath(str(bundle))
    own, activated = os.path.realpath(sys.prefix), env.get("VIRTUAL_ENV")
    if sys.prefix == sys.base_prefix or (activated and os.path.realpath(activated) == own):
        return None
    return own


def _within(path: str, folder: str) -> bool:
    return os.path.isabs(path) and (os.path.realpath(path) + "/").startswith(folder + "/")


def _locale_at_start(current: str) -> str | None:
    """In the C locale Python sets LC_CTYPE for itself, and its children would inherit that."""
    try:
        with open("/proc/self/environ", "rb") as file:
            entries = file.read().split(b"\0")
    except OSError:
        # The same locale turns UTF-8 mode on, which is the only trace left elsewhere.
        return None if sys.flags.utf8_mode and "PYTHONUTF8" not in os.environ else current
    return next((os.fsdecode(e[9:]) for e in entries if e.startswith(b"LC_CTYPE=")), None)
