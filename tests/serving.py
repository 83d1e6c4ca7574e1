"""A real `skillsync serve` on a free loopback port."""

import http.client
import json
import tempfile
from dataclasses import dataclass
from urllib.parse import urlsplit

from tests import waiting
from tests.harness import waits_file


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    @property
    def json(self):
        return json.loads(self.body)


def send(port, method, path, body, headers):
    """Send one request to a loopback port."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    try:
        connection.request(method, path, body, headers)
        answer = connection.getresponse()
        return Answer(answer.status, answer.headers, answer.read())
    finally:
        connection.close()


class Server:
    """Runs as `machine` inside a `with` block, and must end cleanly, having met no bug.

    It starts at once, so that several can start side by side; `with` waits until it listens.
    A `shared` one keeps to its interval only during `eventually`, and otherwise polls less often.
    """

    def __init__(self, machine, *args, interval=0.2, env=None, shared=False):
        self.machine = machine
        if shared:
            env = (env or {}) | {waiting.VARIABLE: waits_file()}
        handle, self._log = tempfile.mkstemp(".log", "serve", machine.home)
        with open(handle, "wb") as log:
            chosen = ("--interval", interval) if interval else ()
            self.process = machine.start("serve", "--port", 0, *chosen, *args, stderr=log, env=env)

    def __enter__(self):
        said = self.process.stdout.readline().decode()
        assert said.startswith("Serving on "), self.log
        self.port = urlsplit(said.split()[-1]).port
        self.url = f"http://127.0.0.1:{self.port}"
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self.process.terminate()
        try:
            assert self.process.wait(60) == 0, self.log
        finally:
            self.process.kill()
            self.process.stdout.close()
        assert "Traceback" not in self.log and "a bug in skillsync" not in self.log, self.log

    @property
    def log(self):
        with open(self._log) as log:
            return log.read()

    def request(self, path, body=None, *, token=None, headers=None, method=None):
        """GET, or POST when there is a body. Redirects are not followed."""
        bearer = {"Authorization": f"Bearer {token}"} if token else {}
        method = method or ("GET" if body is None else "POST")
        return send(self.port, method, path, body, bearer | (headers or {}))

    def rpc(self, method, params=None, *, token=None, headers=None):
        """Send one MCP request, without the SDK, which takes a second to import."""
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}}
        kinds = {"Content-Type": "application/json", "Accept": "application/json"}
        return self.request(
            "/mcp", json.dumps(message), token=token, headers=kinds | (headers or {})
        )

    def attempt(self, token, tool, /, **arguments):
        """Call a tool, and return its whole result, failed or not."""
        answer = self.rpc("tools/call", {"name": tool, "arguments": arguments}, token=token)
        assert answer.status == 200, answer.text
        return answer.json["result"]

    def call(self, token, tool, /, **arguments):
        result = self.attempt(token, tool, **arguments)
        assert not result.get("isError"), result["content"][0]["text"]
        return result["structuredContent"]

    def refusal(self, token, tool, /, **arguments):
        result = self.attempt(token, tool, **arguments)
        assert result.get("isError"), result
        return result["content"][0]["text"]
