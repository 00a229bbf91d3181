"""Programs whose arguments hold another command."""

from typing import NamedTuple

from rx.guards.policy.rules.table import names


class Wrapper(NamedTuple):
    valued: str = ""  # its options that take a value
    operands: int = 0  # how many of its own stand before the command
    folder: str = ""  # options that name where the command runs
    code: str = ""  # options whose value is shell code
    looks: str = ""  # options with which it starts nothing
    joins: bool = False  # it hands its operands to a shell
    direct: bool = True  # it finds the program on PATH, not among a project's packages


_UV = (
    "--with --with-requirements --with-editable --from -p --python --project --extra --group "
    "--package --env-file --index --index-url --only-group --no-group"
)
_NPX = Wrapper("-p --package -w --workspace --prefix", code="-c --call", direct=False)
_CONDA = Wrapper("-n --name -p --prefix", folder="--cwd", direct=False)
_RUNNER = Wrapper(direct=False)

WRAPPERS = {
    "env": Wrapper("-u --unset -a --argv0 -P", folder="-C --chdir", code="-S --split-string"),
    "command": Wrapper(looks="-v -V"),
    "builtin": Wrapper(),
    "exec": Wrapper("-a"),
    "nohup": Wrapper(),
    "setsid": Wrapper(),
    "busybox": Wrapper(),
    "unbuffer": Wrapper(),
    "chronic": Wrapper(),
    "caffeinate": Wrapper("-t -w"),
    "nice": Wrapper("-n --adjustment"),
    "ionice": Wrapper("-c -n --class --classdata"),
    "stdbuf": Wrapper("-i -o -e --input --output --error"),
    "time": Wrapper("-f --format -o --output"),
    "timeout": Wrapper("-s --signal -k --kill-after", 1),
    "gtimeout": Wrapper("-s --signal -k --kill-after", 1),
    "taskset": Wrapper(operands=1),
    "chrt": Wrapper(operands=1),
    "flock": Wrapper("-w --timeout -E", 1, code="-c --command"),
    "chroot": Wrapper(operands=1, direct=False),
    "unshare": _RUNNER,
    "fakeroot": _RUNNER,
    "valgrind": _RUNNER,
    "proxychains": Wrapper("-f", direct=False),
    "strace": Wrapper("-e -o -p -s -E -u -P", direct=False),
    "ltrace": Wrapper("-e -o -p -s", direct=False),
    "xvfb-run": Wrapper("-n -s -e -f --server-args", direct=False),
    "script": Wrapper(operands=1, code="-c --command", direct=False),
    "watch": Wrapper("-n --interval", joins=True),
    "entr": Wrapper(joins=True, direct=False),
    "sshpass": Wrapper("-p -f -d -P"),
    "dotenv": Wrapper("-e -f", direct=False),
    "cross-env": _RUNNER,
    "nix-shell": Wrapper("-p -A -I", 1, code="--run --command", direct=False),
    "npx": _NPX,
    "pnpx": _NPX,
    "bunx": _NPX,
    "npm exec": _NPX,
    "npm x": _NPX,
    "pnpm exec": _RUNNER,
    "pnpm dlx": _NPX,
    "yarn exec": _RUNNER,
    "yarn dlx": _NPX,
    "bun x": _NPX,
    "corepack": _RUNNER,
    "uvx": Wrapper(_UV, folder="--directory", direct=False),
    "uv run": Wrapper(_UV, folder="--directory", direct=False),
    "uv tool run": Wrapper(_UV, folder="--directory", direct=False),
    "pipx run": Wrapper("--spec --python", direct=False),
    "poetry run": _RUNNER,
    "pipenv run": _RUNNER,
    "pdm run": _RUNNER,
    "hatch run": _RUNNER,
    "rye run": _RUNNER,
    "pixi run": Wrapper("-e --environment", direct=False),
    "conda run": _CONDA,
    "mamba run": _CONDA,
    "micromamba run": _CONDA,
    "bundle exec": _RUNNER,
    "pyenv exec": _RUNNER,
    "rbenv exec": _RUNNER,
    "asdf exec": _RUNNER,
    "rustup run": Wrapper(operands=1, direct=False),
    "direnv exec": Wrapper(operands=1, direct=False),
    "tmux new": Wrapper("-s -n -c -x -y -e", joins=True, direct=False),
    "tmux new-session": Wrapper("-s -n -c -x -y -e", joins=True, direct=False),
    "tmux new-window": Wrapper("-t -n -c -e", joins=True, direct=False),
    "tmux send-keys": Wrapper("-t", joins=True, direct=False),
    "screen": Wrapper("-S -c -t", direct=False),
}

ELEVATORS = {
    "sudo": Wrapper("-u -g -h -p -C -T -U -R -r -t --user --group --prompt", folder="-D --chdir"),
    "doas": Wrapper("-u -C"),
    "pkexec": Wrapper("--user"),
    "run0": Wrapper("-u --user"),
    "su": Wrapper("-s --shell -g", 1, code="-c --command"),
    "runuser": Wrapper("-u -s -g", code="-c --command"),
    "nsenter": Wrapper("-t --target"),
}

XARGS_VALUED = names(
    """
    -I -J -n -P -L -s -d -E -a -j --max-args --max-procs --delimiter --arg-file --jobs
    """
)
