"""The tests' end of `tests.launcher`."""

import json
import subprocess
import sys
import tempfile
import threading
from pathlib import Path


class Forks:
    def __init__(self, module, env, prefix=()):
        self._start = lambda: subprocess.Popen(
            [*prefix, sys.executable, "-m", module],
            cwd=Path(__file__).parent.parent,
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self._process = None
        self._turn = threading.Lock()

    def ask(self, cwd, **request):
        """The exit code, stdout and stderr; None while another thread's command runs."""
        if not self._turn.acquire(blocking=False):
            return None
        try:
            self._process = self._process or self._start()
            with tempfile.NamedTemporaryFile() as out, tempfile.NamedTemporaryFile() as err:
                request |= {"cwd": str(cwd), "streams": [out.name, err.name]}
                print(json.dumps(request), file=self._process.stdin, flush=True)
                return int(self._process.stdout.readline()), out.read(), err.read()
        finally:
            self._turn.release()

    def close(self):
        if self._process:
            self._process.communicate()
