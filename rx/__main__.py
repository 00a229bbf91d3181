import gc
import sys


def main() -> None:
    # Imports make many objects and no garbage. Looking for it then, and at the exit, takes long.
    gc.set_threshold(50_000)
    # Importing click costs more than Python's own start, so what can do without it goes first.
    try:
        match sys.argv[1:]:
            case ["--version"]:
                from rx import __version__

                print(f"rx {__version__}")
            case [] | ["-h" | "--help"]:
                from rx.cli.overview import print_overview

                sys.exit(print_overview())
            case ["_worker", spool]:
                from pathlib import Path

                from rx.app.toolbox import WORKSHOP
                from rx.workers.daemon import serve_spool

                serve_spool(Path(spool), WORKSHOP)
            case ["_relay", log, end_mark, *secret_names]:
                from rx.tools.shell.relay import relay

                relay(log, end_mark, secret_names)
            case ["_resident", requests, replies]:
                from rx.tools import resident

                resident.serve(int(requests), int(replies))
            case ["_namespace"]:
                from rx.guards.sandbox import namespace

                namespace.main()
            case ["_engine"]:
                from rx.models.embedded import serve

                serve.main()
            case arguments:
                from rx.cli.main import run_cli

                sys.exit(run_cli(arguments))
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
