"""Runs the real command in a fork of a process that has done the imports.

Imports are over half of a short command, and the suite runs thousands. Reads one JSON request a
line, and answers each with the exit code.
"""

import gc
import importlib
import json
import os
import pkgutil
import signal
import sys

from skillsync.__main__ import main

# Not the server's libraries, which would make every fork several times dearer.
FOLDERS = ("skill", "git", "registry", "workspace", "runtime", "agent", "cli")
LIBRARIES = ("frontmatter", "tomlkit", "yaml")
SECONDS = 180


def serve(job):
    for folder in (importlib.import_module(f"skillsync.{name}") for name in FOLDERS):
        for module in pkgutil.walk_packages(folder.__path__, f"{folder.__name__}."):
            importlib.import_module(module.name)
    for library in LIBRARIES:
        importlib.import_module(library)
    os.fsync = os.fstat  # only a power cut could tell, and a busy disk doubles the suite's time
    gc.collect()
    gc.freeze()
    with os.fdopen(os.dup(0)) as requests:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        for request in map(json.loads, requests):
            if (child := os.fork()) == 0:
                requests.close()
                os.chdir(request.pop("cwd"))
                for number, path in enumerate(request.pop("streams"), 1):
                    os.dup2(opened := os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND), number)
                    os.close(opened)
                signal.alarm(SECONDS)
                os._exit(job(**request))
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


def command(arguments, env):
    os.environ.clear()
    os.environ.update(env)
    sys.argv[1:] = arguments
    main()


if __name__ == "__main__":
    serve(command)
