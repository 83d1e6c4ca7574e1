"""A reverse proxy on loopback that can misbehave."""

import http.client
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.servers import ServingInThread


class Proxy(ServingInThread):
    """Passes each request to the next of `ports` in turn, inside a `with` block.

    `requests` lists each "METHOD path", and `tokens` each Authorization header. A request for which
    `loses` returns true is passed on, and its connection then closed with no answer. One for which
    `answers` returns a status, headers and a body gets those, and is not passed on.
    """

    def __init__(self, *ports):
        self.ports = list(ports)
        self.requests, self.tokens = [], []
        self.loses = lambda request: False
        self.answers = lambda request: None
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.proxy = self
        self._http.block_on_close = False
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def lose_once(self, route):
        """Lose the answer to the next request whose path ends so."""
        pending = [route]
        self.loses = lambda request: bool(pending and request.endswith(route) and pending.pop())


class _Handler(BaseHTTPRequestHandler):
    def handle(self):
        with suppress(OSError, http.client.HTTPException):  # either side may go away
            super().handle()

    def do_GET(self):
        proxy, request = self.server.proxy, f"{self.command} {self.path}"
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        proxy.requests.append(request)
        proxy.tokens += self.headers.get_all("Authorization", [])
        status, headers, content = proxy.answers(request) or self._pass_on(body)
        if not proxy.loses(request):
            self.send_response(status)
            for name, value in (headers | {"content-length": str(len(content))}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    do_POST = do_GET

    def log_message(self, *_):
        pass

    def _pass_on(self, body):
        proxy = self.server.proxy
        port = proxy.ports[len(proxy.requests) % len(proxy.ports)]
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
        try:
            connection.request(self.command, self.path, body or None, dict(self.headers))
            answer = connection.getresponse()
            return answer.status, dict(answer.getheaders()), answer.read()
        finally:
            connection.close()
