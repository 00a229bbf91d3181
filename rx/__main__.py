import sys


def main() -> None:
    # Importing click costs more than Python's own start, so the version is answered first.
    if sys.argv[1:] == ["--version"]:
        from rx import __version__

        print(f"rx {__version__}")
        return
    from rx.cli.main import run_cli

    run_cli(sys.argv[1:])


if __name__ == "__main__":
    main()
