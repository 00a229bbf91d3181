# Sourced by the scripts. `require_venv run|dev` makes .venv match requirements/run.txt or dev.txt.
# Once it does, this starts no program: starting python3 alone would slow every goal's launch.
# shellcheck shell=bash

rx_root=$(CDPATH='' cd -P -- "${BASH_SOURCE[0]%/*}/../.." && pwd)
rx_python=$rx_root/.venv/bin/python

# The stamp's format is shared with `stamp` in set_up.py.
venv_is_current() {
    local stamp=$rx_root/.venv/rx-$1.stamp
    [[ -x $rx_python && -f $stamp ]] || return 1
    [[ $(<"$stamp") == "$rx_root"$'\n'"$(<"$rx_root/pyproject.toml")"$'\n'"$(<"$rx_root/requirements/$1.txt")" ]]
}

require_venv() {
    venv_is_current "$1" && return
    if ! command -v python3 >/dev/null; then
        echo "rx needs python3, 3.11 or newer, and PATH has none. Install it, then try again." >&2
        exit 2
    fi
    # Standard input may hold the goal, and standard output may be parsed.
    python3 -I "$rx_root/scripts/support/set_up.py" "$1" </dev/null >&2 || exit
}
