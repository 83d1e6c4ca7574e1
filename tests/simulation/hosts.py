"""Where people reach the registry, and the ways in which that can fail."""

import shutil

import pygit2

from tests.servers import GitServer, _Handler


class Folder:
    """The registry is a path. That path is a link, so the real repository is never disturbed."""

    OUTAGES = ("missing", "unmounted", "emptied")

    def __init__(self, root):
        self.path, self._real = root / "host" / "team.git", root / "real.git"
        self.url = str(self.path)
        self.outage = None
        self.loses_answers = False

    def fail(self, how):
        self.outage = how
        self.path.unlink()
        if how == "unmounted":
            self.path.mkdir()
        elif how == "emptied":
            pygit2.init_repository(self.path, bare=True, initial_head="main")

    def recover(self):
        self.outage = None
        if self.path.is_symlink():
            self.path.unlink()
        shutil.rmtree(self.path, ignore_errors=True)
        self.path.parent.mkdir(exist_ok=True)
        self.path.symlink_to(self._real)


class Web(Folder):
    """The same folder, behind a Git server on loopback and a proxy that may lie."""

    OUTAGES = ("html", "html", "missing", "emptied")

    def __init__(self, root):
        super().__init__(root)
        self.server = GitServer(self.path.parent)
        self.server.proxy = self
        self.server._http.RequestHandlerClass = _Proxy
        self.url = self.server.url(self.path.name)


class _Proxy(_Handler):
    def _answer(self, headers, content):
        proxy = self.server.host.proxy
        if proxy.outage == "html":
            headers, content = {"Content-Type": "text/html"}, b"<html><body>Down</body></html>"
        elif proxy.loses_answers and self.path.endswith("/git-receive-pack"):
            headers, content = {"Status": "502"}, b""
        super()._answer(headers, content)
