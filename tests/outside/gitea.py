"""A real Gitea on loopback, which contacts nothing."""

import json
import shutil
import socket
import subprocess
import urllib.request
from contextlib import contextmanager, suppress

from tests.harness import AS_USER, eventually, write

_SETTINGS = """\
WORK_PATH = {home}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
START_SSH_SERVER = true
BUILTIN_SSH_SERVER_USER = git
SSH_LISTEN_HOST = 127.0.0.1
SSH_PORT = {ssh_port}
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[repository]
ROOT = {home}/repositories
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
"""
_open = urllib.request.build_opener(urllib.request.ProxyHandler({})).open


class Gitea:
    def __init__(self, home, path):
        self.home, self.tokens = home, {}
        program = shutil.which("gitea")
        assert program, "install Gitea, for example with `micromamba install gitea`"
        anywhere = ("127.0.0.1", 0)
        with socket.create_server(anywhere) as web, socket.create_server(anywhere) as ssh:
            port, self.ssh_port = web.getsockname()[1], ssh.getsockname()[1]
        self.address = f"http://127.0.0.1:{port}"
        write(home, {"app.ini": _SETTINGS.format(home=home, port=port, ssh_port=self.ssh_port)})
        self._command = [*AS_USER, program, "--config", home / "app.ini"]
        self._options = {"cwd": home, "env": {"PATH": path, "HOME": str(home), "USER": "git"}}
        self._run("migrate")

    def add_user(self, login, password=None):
        name = ("--username", login)
        details = ("--email", f"{login}@example.com", "--must-change-password=false")
        chosen = f"--password={password}" if password else "--random-password"
        self._run("admin", "user", "create", *name, *details, chosen)
        made = self._run("admin", "user", "generate-access-token", *name, "--scopes=all", "--raw")
        self.tokens[login] = made.split()[-1]

    @contextmanager
    def running(self):
        with (
            (self.home / "output").open("w") as log,
            subprocess.Popen(
                [*self._command, "web"], stdout=log, stderr=log, **self._options
            ) as server,
        ):
            try:
                eventually(self._is_up)
                yield self
            finally:
                server.kill()

    def api(self, login, method, path, **body):
        request = urllib.request.Request(
            f"{self.address}/api/v1/{path}",
            json.dumps(body).encode() if body else None,
            {"Authorization": f"token {self.tokens[login]}", "Content-Type": "application/json"},
            method=method,
        )
        with _open(request, timeout=60) as answer:
            return json.loads(answer.read() or "null")

    def _is_up(self):
        with suppress(OSError), _open(f"{self.address}/api/healthz", timeout=5):
            return True
        return False

    def _run(self, *args):
        done = subprocess.run(
            [*self._command, *args], capture_output=True, text=True, **self._options
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout
