"""The process around the command line."""

import gc
import sys


def main() -> None:
    # Start-up and installs make many long-lived objects and few cycles: collecting as often as
    # usual, and once more at exit, costs a tenth of a short command.
    gc.set_threshold(200_000)
    try:
        from skillsync.cli.main import run

        code = run(sys.argv[1:])
    except KeyboardInterrupt:
        code = 130
    gc.freeze()
    sys.exit(code)


if __name__ == "__main__":
    main()
