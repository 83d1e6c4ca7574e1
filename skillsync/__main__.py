"""The process around the command line."""

import gc
import os
import sys
from contextlib import suppress


def main() -> None:
    if sys.getfilesystemencoding() != "utf-8":
        _restart_in_utf8_mode()
    # Start-up and installs make many long-lived objects and few cycles: collecting as often as
    # usual costs a tenth of a short command.
    gc.set_threshold(200_000)
    try:
        code = _run(sys.argv[1:])
    except KeyboardInterrupt:
        code = 130
    # Everything durable is written by now, so tearing the interpreter down would only take time.
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError, ValueError):
            stream.flush()
    os._exit(code)


def _run(arguments: list[str]) -> int:
    # People's settings name this hook, so it can never be renamed. An agent waits for it at each
    # load of a skill, so it is spared the import of the command line.
    if arguments[:1] == ["skill-loaded"]:
        from skillsync.integrations import skill_loaded

        return skill_loaded.run(arguments[1:])
    from skillsync.cli.main import run

    return run(arguments)


def _restart_in_utf8_mode() -> None:
    """Start again with UTF-8 file names, as a skill has in Git, whatever the locale's are.

    The terminal keeps its encoding, and so does an argument that names an existing file.
    """
    os.environ.setdefault("PYTHONIOENCODING", sys.getfilesystemencoding())
    arguments = [
        os.fsencode(one) if os.path.lexists(one) else one.encode(errors="surrogateescape")
        for one in sys.orig_argv[1:]
    ]
    os.execv(sys.executable, [os.fsencode(sys.executable), b"-X", b"utf8", *arguments])


if __name__ == "__main__":
    main()
