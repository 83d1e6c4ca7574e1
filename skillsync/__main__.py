"""The process around the command line."""

import gc
import os
import sys
from contextlib import suppress


def main() -> None:
    # Start-up and installs make many long-lived objects and few cycles: collecting as often as
    # usual costs a tenth of a short command.
    gc.set_threshold(200_000)
    try:
        from skillsync.cli.main import run

        code = run(sys.argv[1:])
    except KeyboardInterrupt:
        code = 130
    # Everything durable is written by now, so tearing the interpreter down would only take time.
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError, ValueError):
            stream.flush()
    os._exit(code)


if __name__ == "__main__":
    main()
