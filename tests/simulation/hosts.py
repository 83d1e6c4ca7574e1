"""Where people reach the registry, and the ways in which that can fail."""

import shutil

import pygit2

from tests.servers import GitServer

_PUSH = "/git-receive-pack"


class LocalHost:
    """The registry is a path. During an outage, the repository is moved aside."""

    OUTAGES = ("missing", "unmounted", "emptied")

    def __init__(self, root):
        self.path, self._aside = root / "host" / "team.git", root / "aside.git"
        self.url = str(self.path)
        self.outage = None
        self.loses_answers = False

    def repository(self):
        return pygit2.Repository(self._aside if self.outage else self.path)

    def fail(self, how):
        self.outage = how
        self.path.rename(self._aside)
        if how == "unmounted":
            self.path.mkdir()
        elif how == "emptied":
            pygit2.init_repository(self.path, bare=True, initial_head="main")

    def recover(self):
        self.outage = None
        shutil.rmtree(self.path, ignore_errors=True)
        self._aside.rename(self.path)


class HttpHost(LocalHost):
    """The same folder, behind a Git server on loopback and a proxy that may lie."""

    OUTAGES = ("html", "html", "missing", "emptied")

    def __init__(self, root):
        super().__init__(root)
        self.server = GitServer(self.path.parent)
        self.server.loses = lambda request: self.loses_answers and request.endswith(_PUSH)
        self.server._http.handle_error = lambda *_: None  # a killed command hangs up
        self.url = self.server.url(self.path.name)

    def fail(self, how):
        super().fail(how)
        self.server.page = b"<html><body>Down</body></html>" if how == "html" else None

    def recover(self):
        super().recover()
        self.server.page = None
