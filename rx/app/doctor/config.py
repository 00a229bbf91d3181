"""The two config files, and the variables that override them."""

import os
import stat
from pathlib import Path
from shlex import quote

from rx.app.config.files import WORKSPACE_FILE, read_config
from rx.app.config.layers import Config, load_config
from rx.app.config.providers import register_providers
from rx.app.config.trust import is_trusted, keys_needing_trust
from rx.app.doctor.finding import Finding, from_message
from rx.app.options import VARIABLES, read_option
from rx.core.errors import UsageError
from rx.host.paths import config_file


def check_config(workspace: Path) -> tuple[Config, list[Finding]]:
    """With as much of the config as can be read, for the other checks to go on with."""
    path, users, found = config_file(), {}, []
    try:
        users = read_config(path).values
        found.append(_users_file(path))
    except UsageError as error:
        found.append(from_message("config", "fail", str(error), str(path)))
    path = workspace / WORKSPACE_FILE
    try:
        file = read_config(path)
        withheld = keys_needing_trust(file, users)
        if withheld and not is_trusted(file):
            message = f"{path} is not trusted, so rx ignores {', '.join(withheld)}."
            fix = "Read the file, then run `rx trust`."
            found.append(Finding("config", "warn", message, fix, str(path)))
        elif os.path.exists(path):
            state = "trusted" if withheld else "needs no trust"
            found.append(Finding("config", "ok", f"{path} is valid and {state}.", None, str(path)))
    except UsageError as error:
        found.append(from_message("config", "fail", str(error), str(path)))
    found += _variables()
    try:
        return load_config(workspace, lambda _: None), found
    except UsageError:
        register_providers(users.get("providers", {}))
        return Config(({}, users)), found


def _users_file(path: Path) -> Finding:
    if not os.path.exists(path):
        message = f"There is no {path}, so the defaults apply."
        return Finding("config", "info", message, "`rx init` writes one.", str(path))
    if path.stat().st_mode & stat.S_IWOTH:
        message = f"Anyone may change {path}, and so what rx runs."
        return Finding("config", "warn", message, f"chmod 600 {quote(str(path))}", str(path))
    return Finding("config", "ok", f"{path} is valid.", None, str(path))


def _variables() -> list[Finding]:
    found = []
    for name, variable in VARIABLES.items():
        if os.environ.get(variable, "").strip():
            try:
                read_option(name, os.environ[variable], variable)
            except UsageError as error:
                found.append(
                    Finding("config", "fail", str(error), "Correct or unset it.", variable)
                )
                # Or every later check would stop at the same fault.
                del os.environ[variable]
    return found
