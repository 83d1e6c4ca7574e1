"""Serve repositories on loopback through `git http-backend`, counting requests and bytes."""

import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import parse_headers
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BufferedReader
from pathlib import Path
from typing import cast

from benchmarks.registries.repository import GIT_ENV


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, repository: Path, round_trip: float) -> None:
        """`round_trip` is the seconds by which each connection and each request is delayed."""
        super().__init__(("127.0.0.1", 0), _Handler)
        # Some installers insist on a URL that ends in owner/name.
        self.root = repository.parent.parent
        self.url = f"http://127.0.0.1:{self.server_port}/{repository.relative_to(self.root)}"
        self.repository = repository
        self.round_trip = round_trip
        self.requests = 0
        self.bytes_sent = 0
        self.last_pack = 0.0
        """When it last began to send a pack, by the monotonic clock."""
        self.down = False
        self.lock = threading.Lock()


@contextmanager
def serve(repository: Path, round_trip: float = 0) -> Iterator[Server]:
    with Server(repository, round_trip) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    # Otherwise each small reply waits some 40 ms for a delayed acknowledgement.
    disable_nagle_algorithm = True

    def setup(self) -> None:
        time.sleep(self.server.round_trip)
        super().setup()

    def do_GET(self) -> None:
        time.sleep(self.server.round_trip)
        with self.server.lock:
            self.server.requests += 1
        if self.server.down:
            self.send_error(503)
            return
        # A file, not a pipe, so that a long request cannot deadlock against its reply.
        with tempfile.TemporaryFile() as request:
            length = request.write(self._body())
            request.seek(0)
            with subprocess.Popen(
                ["git", "http-backend"],
                stdin=request,
                stdout=subprocess.PIPE,
                env=self._cgi_variables(length),
            ) as backend:
                try:
                    self._relay(cast(BufferedReader, backend.stdout))
                except ConnectionError:
                    self.close_connection = True

    def do_POST(self) -> None:
        self.do_GET()

    def log_message(self, format: str, *args: object) -> None:
        pass

    def _body(self) -> bytes:
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size))
            self.rfile.readline()
        self.rfile.readline()
        return b"".join(chunks)

    def _cgi_variables(self, length: int) -> dict[str, str]:
        path, _, query = self.path.partition("?")
        return GIT_ENV | {
            "GIT_PROJECT_ROOT": str(self.server.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_LENGTH": str(length),
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }

    def _relay(self, reply: BufferedReader) -> None:
        headers = parse_headers(reply)
        self.send_response(int(headers.get("Status", "200").split()[0]))
        for name, value in headers.items():
            if name not in ("Status", "Content-Length"):
                self.send_header(name, value)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        while chunk := reply.read1(1 << 16):
            with self.server.lock:
                self.server.bytes_sent += len(chunk)
                if b"packfile\n" in chunk:
                    self.server.last_pack = time.monotonic()
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")
