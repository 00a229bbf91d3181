"""Holds a sandboxed toolbox, as a worker does, and answers one JSON request a line."""

import json
import sys
from pathlib import Path

from rx.app.toolbox import make_toolbox, protection
from rx.core.history import Call


def main() -> None:
    workspace, scratch, options, toolbox = Path(), Path(sys.argv[1]), {}, None
    exec(sys.argv[2])
    for line in sys.stdin:
        answer = None
        match json.loads(line):
            case ["configure", folder, options]:
                workspace = Path(folder)
                toolbox = make_toolbox(workspace, scratch, options)
            case ["protection"]:
                answer = protection(workspace, options)
            case ["run", *call]:
                answer = vars(toolbox.run(Call(*call), lambda text: None, lambda: False))
        print(json.dumps(answer), flush=True)
    make_toolbox(workspace, scratch, {}).close()


if __name__ == "__main__":
    main()
