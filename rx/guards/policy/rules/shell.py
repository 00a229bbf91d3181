"""The shell's own commands, and the programs that run code."""

from rx.guards.policy.rules.table import names

SHELLS = names("sh bash dash zsh ksh mksh ash yash fish csh tcsh")
DECLARERS = names("export declare typeset local readonly")
STANDARD_INPUT = ("-", "/dev/stdin", "/dev/fd/0", "/proc/self/fd/0")

# Each interpreter's options whose value is the program, and its other options with a value.
INTERPRETERS = {
    "python": ("-c", "-m -W -X"),
    "pypy": ("-c", "-m -W -X"),
    "node": ("-e -p --eval --print", "-r --require --import --loader --input-type"),
    "nodejs": ("-e -p --eval --print", "-r --require --import --loader --input-type"),
    "perl": ("-e -E", "-I -M"),
    "ruby": ("-e", "-I -r"),
    "php": ("-r", "-d -c"),
    "lua": ("-e", "-l"),
    "rscript": ("-e", ""),
    "pwsh": ("-c -Command", ""),
    "osascript": ("-e", "-l"),
}

READ_ONLY = names(
    """
    ls cat head tail wc grep egrep fgrep rg ag echo printf pwd cd pushd popd true false test [ [[ ((
    : which type whereis file stat du df tree diff cmp comm cut tr uniq nl tac rev paste join column
    fold od hexdump strings jq basename dirname realpath readlink date whoami id uname nproc ps
    pgrep free uptime printenv seq sleep wait md5sum sha1sum sha256sum shasum cksum less more man
    exit return break continue set unset shift read lsof ss netstat expr find sed sort base64
    """
)

# These may stand beside a call that leaves the sandbox: they run no code and open no file.
HARMLESS_UNCONFINED = names("cd pwd true false : echo sleep exit set wait")
# So may these, while they read only their input. The number is how many operands name no file.
HARMLESS_FILTERS = {"cat": 0, "head": 0, "tail": 0, "wc": 0, "grep": 1}
FILTER_FILE_OPTIONS = "-f --file -e --regexp -r -R -d --recursive --directories --files0-from"
HARMLESS_VARIABLES = names(
    """
    CI NO_COLOR LANG LC_ALL TZ DEBIAN_FRONTEND GIT_TERMINAL_PROMPT AWS_PROFILE AWS_REGION
    AWS_DEFAULT_REGION BRANCH TAG VERSION
    """
)
VARIABLES_RUN_AS_CODE = names(
    """
    GIT_SSH_COMMAND GIT_EDITOR GIT_SEQUENCE_EDITOR GIT_PAGER GIT_EXTERNAL_DIFF EDITOR VISUAL PAGER
    PROMPT_COMMAND
    """
)

# What these print is meant for `eval`, and only sets the environment up.
ENVIRONMENT_SETTERS = {
    "pyenv": "init virtualenv-init",
    "rbenv": "init",
    "nodenv": "init",
    "conda": "shell.bash shell.posix",
    "mamba": "shell",
    "micromamba": "shell",
    "fnm": "env",
    "opam": "env",
    "mise": "activate env",
    "brew": "shellenv",
    "direnv": "export hook",
    "ssh-agent": "",
}
