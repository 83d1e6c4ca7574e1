"""Servers on loopback, and a Git host among them: `git http-backend` behind HTTP or HTTPS."""

import base64
import functools
import os
import ssl
import subprocess
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class ServingInThread:
    """Runs the HTTP server in `_http` inside a `with` block."""

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        """From now on, connections are refused."""
        self._http.shutdown()
        self._http.server_close()


class GitServer(ServingInThread):
    """Serves the repositories under `root`, for reading and writing, inside a `with` block.

    `login` ("user:password"), `hang` and `filters` may change while it runs. `requests` lists each
    "METHOD path", and `sent` counts the bytes of the answers. With `tls`, Git trusts the server
    when GIT_SSL_CAINFO names `certificate`. With `users` (passwords by name), each of them may log
    in, and is Git's REMOTE_USER. While `page` is set, it is the answer to everything, as from a
    proxy. A request for which `loses` returns true is carried out, and answered with a 502.
    One for which `refuses` returns a status is answered with that, and not carried out.
    `listings` keeps the answers that list refs, for as long as the refs and settings are the same.
    """

    def __init__(self, root, *, login=None, tls=False, users=None):
        self.root = Path(root)
        self.login = login
        self.users = users or {}
        self.hang = False
        self.filters = True
        self.page = None
        self.loses = lambda request: False
        self.refuses = lambda request: None
        self.requests = []
        self.sent = 0
        self.listings = {}
        self.closing = threading.Event()
        self.root.mkdir(parents=True, exist_ok=True)
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.host = self
        self.address = f"{'https' if tls else 'http'}://127.0.0.1:{self._http.server_port}"
        if tls:
            self._use_tls()

    def close(self):
        self.closing.set()
        super().close()

    def url(self, name):
        return f"{self.address}/{name}"

    def _use_tls(self):
        self.certificate, key = self.root / "certificate.pem", self.root / "key.pem"
        request = "openssl req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256"
        names = ["-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1"]
        files = ["-keyout", key, "-out", self.certificate]
        subprocess.run([*request.split(), *names, *files], check=True, capture_output=True)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate, key)
        self._http.socket = context.wrap_socket(self._http.socket, server_side=True)


class _Handler(BaseHTTPRequestHandler):
    def handle(self):
        with suppress(ConnectionError):  # a client that is killed does not wait for its answer
            super().handle()

    def do_GET(self):
        host, body = self.server.host, self._body()
        host.requests.append(f"{self.command} {self.path}")
        expected = f"Basic {base64.b64encode((host.login or '').encode()).decode()}"
        if host.hang:
            host.closing.wait()
        elif host.page:
            self._answer({"Content-Type": "text/html"}, host.page)
        elif status := host.refuses(host.requests[-1]):
            self._answer({"Status": str(status), "Retry-After": "1"}, b"")
        elif host.loses(host.requests[-1]):
            self._backend(body)
            self._answer({"Status": "502"}, b"")
        elif (host.login and self.headers.get("Authorization") != expected) or (
            host.users and not self._user()
        ):
            self._answer({"Status": "401", "WWW-Authenticate": 'Basic realm="git"'}, b"")
        else:
            head, _, content = self._backend(body).partition(b"\r\n\r\n")
            host.sent += len(content)
            self._answer(dict(line.split(": ", 1) for line in head.decode().splitlines()), content)

    do_POST = do_GET

    def log_message(self, *_):
        pass

    def _user(self):
        given = self.headers.get("Authorization", "").removeprefix("Basic ")
        name, _, password = base64.b64decode(given).decode().partition(":")
        return name if self.server.host.users.get(name) == password else None

    def _body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def _backend(self, body):
        path, _, query = self.path.partition("?")
        env = {
            "PATH": os.environ["PATH"],
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_PROJECT_ROOT": str(self.server.host.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "REMOTE_USER": self._user() if self.server.host.users else "someone",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "CONTENT_LENGTH": str(len(body)),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
        }
        env |= {
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": "uploadpack.allowFilter",
            "GIT_CONFIG_VALUE_0": str(self.server.host.filters),
        }
        if not (repository := self._listed_repository(body)):
            return _run_backend(env, body).stdout
        # Polls are most of the suite's requests, so Git's answer is kept until it could differ.
        listings, question = self.server.host.listings, (body, *env.values())
        state = _refs_and_settings(repository)
        kept_for, answer = listings.get(question, (None, None))
        if state and state == kept_for:
            return answer
        done = _run_backend(env, body)
        if not (done.returncode or done.stderr) and state == _refs_and_settings(repository):
            listings[question] = state, done.stdout
        return done.stdout

    def _listed_repository(self, body):
        """Return the repository, if the request asks only what it can do or which refs it has."""
        name = self.path.removesuffix("/info/refs?service=git-upload-pack")
        if body.startswith(b"0014command=ls-refs"):
            name = self.path.removesuffix("/git-upload-pack")
        return self.server.host.root / name.lstrip("/") if name != self.path else None

    def _answer(self, headers, content):
        self.send_response(int(headers.pop("Status", "200")[:3]))
        for name, value in (headers | {"Content-Length": str(len(content))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)


def _run_backend(env, body):
    programs = _git_programs()
    env = env | {"PATH": os.pathsep.join([programs, env["PATH"]])}  # as `git http-backend` does
    return subprocess.run(["git-http-backend"], env=env, input=body, capture_output=True)


@functools.cache
def _git_programs():
    return subprocess.check_output(["git", "--exec-path"], text=True).strip()


def _refs_and_settings(bare):
    """Return a bare repository's refs and settings, or None if they cannot be read."""
    names = [name for name in ("HEAD", "config", "packed-refs") if (bare / name).exists()]
    paths = [bare / name for name in names]
    for kind in ("refs", "reftable"):
        paths += [Path(at, name) for at, _, found in os.walk(bare / kind) for name in found]
    try:
        return {path: (path.stat().st_ctime_ns, path.read_bytes()) for path in paths} or None
    except OSError:  # a push is under way
        return None
