"""Sources: the repositories, folders, archives and sites that skills come from."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from urllib.parse import urlsplit

from skillsync.support import folders

SITE_INDEX = "/.well-known/agent-skills/index.json"
PUBLIC_FORGES = ("github.com", "gitlab.com", "bitbucket.org", "codeberg.org")
SCHEMES = {"ssh": 22, "http": 80, "https": 443, "git": 9418}
SCP = re.compile(r"(?P<user>[\w.~+-]+@)?(?P<host>\w[\w.-]*|\[[0-9a-fA-F:]+\]):(?P<path>[^:-].*)")
ARCHIVES = (".zip", ".tar.gz", ".tgz")
PACKED_SKILL = ".skill"  # which many repositories are named after, too
_USER_INFO = re.compile(r"(://)[^\s]*@|(?<=\?)[^\s'\"]*=[^\s'\"]*")
_alias = ContextVar[tuple[str, str]]("alias", default=("", ""))


@dataclass(frozen=True)
class Source:
    """A repository, folder, archive or site, written as `LOCATION[#BRANCH[:FOLDER]]`."""

    location: str
    """A URL without credentials, or an absolute path."""
    branch: str = ""
    folder: str = ""
    tree: str = ""
    """What follows `/tree/` in a forge's URL: only the host can say where the branch name ends."""
    user_info: str = field(default="", repr=False, compare=False)
    signature: str = field(default="", repr=False, compare=False)
    """An archive's whole query, when some of it may be a credential."""
    server: str = ""
    """The URL of the team server through which this user reaches it, in place of Git."""

    def __str__(self) -> str:
        if self.tree:
            return f"{self.location.removesuffix('.git')}/-/tree/{self.tree}"
        view = f"{self.branch}:{self.folder}" if self.folder else self.branch
        return f"{self.location}#{view}" if view else self.location

    @property
    def as_reached(self) -> "Source":
        """The address that this user contacts, which for a team server is not the repository's."""
        return Source(self.server, folder=self.folder) if self.server else self

    @property
    def alias(self) -> str | None:
        """What messages must call this repository, inside `aliased`."""
        repository, name = _alias.get()
        return name if name and repository == self.repository else None

    @property
    def label(self) -> str:
        """The repository, for a message."""
        return self.alias or self.server or self.location

    @property
    def path(self) -> Path | None:
        """Where the source is, when it is on this machine."""
        return Path(self.location) if os.path.isabs(self.location) and not self.server else None

    @property
    def is_plain_folder(self) -> bool:
        path = self.path
        # An empty folder may be where a repository's disk is not mounted.
        if path is None or not path.is_dir() or _is_empty(path):
            return False
        bare = (path / "HEAD").is_file() and (path / "objects").is_dir()
        return not bare and not (path / ".git").exists()

    @property
    def has_history(self) -> bool:
        """Whether it is a Git repository, and so has revisions and can be written to."""
        if self.server:
            return True
        if self.is_plain_folder or self.is_archive:
            return False
        return not (self.may_be_download and os.path.exists(self.not_git_marker))

    @property
    def has_archive_name(self) -> bool:
        return self._file_name.lower().endswith((*ARCHIVES, PACKED_SKILL))

    @property
    def is_archive(self) -> bool:
        """Whether it is an archive, as far as that is plain without asking a host."""
        if self.path:
            return self.has_archive_name and not os.path.isdir(self.path)
        if not (self.has_archive_name and self._is_on_web) or self._is_forge_repository:
            return False
        has_query = bool(self.signature) or "?" in self.location
        return has_query or not self._file_name.lower().endswith(PACKED_SKILL)

    @property
    def is_site(self) -> bool:
        """Whether it has turned out to be a site with a discovery index."""
        return not (self.path or self.has_history or self.has_archive_name)

    @property
    def may_be_download(self) -> bool:
        """Whether it may turn out to be a team server, a site or a `.skill` file, and not Git."""
        if not self._is_on_web or self.branch or self.tree or self.server:
            return False
        if self._is_forge_repository:
            return False
        is_git = self.location.endswith(".git") or "/_git/" in self.location
        on_forge = urlsplit(self.location).hostname in PUBLIC_FORGES
        return self.has_archive_name or not (is_git or on_forge)

    @property
    def not_git_marker(self) -> Path:
        """The file in the cache that remembers that it did turn out so."""
        return folders.cache() / "not-git" / folders.key(self.repository)

    @property
    def server_marker(self) -> Path:
        """The file in the cache that remembers that it turned out to be a team server."""
        return folders.cache() / "team-servers" / folders.key(self.repository)

    @property
    def _is_on_web(self) -> bool:
        return self.location.startswith(("http://", "https://"))

    @property
    def _is_forge_repository(self) -> bool:
        host, *path = self.repository.split("/")
        return host in PUBLIC_FORGES and len(path) == 2

    @property
    def _file_name(self) -> str:
        path = urlsplit(self.location).path if self._is_on_web else self.location
        return path.rpartition("/")[2]

    @cached_property
    def repository(self) -> str:
        """A key that is the same for every transport to one repository."""
        if os.path.isabs(self.location):
            return os.path.realpath(self.location).removesuffix("/.git")
        if "://" in self.location:
            url = urlsplit(self.location)
            port = "" if url.port in (None, SCHEMES[url.scheme]) else f":{url.port}"
            # An SSH port says nothing about which web address is the same host.
            host, path = f"{url.hostname}{'' if url.scheme == 'ssh' else port}", url.path
            if url.query:
                return f"{host}{path}?{url.query}"
        else:
            scp = SCP.fullmatch(self.location)
            assert scp is not None
            host, path = scp["host"].lower(), scp["path"]
        path = path.strip("/").removesuffix(".git")
        return f"{host}/{path.lower() if host in ('github.com', 'gitlab.com') else path}"

    @property
    def identity(self) -> str:
        return f"{self.repository}#{self.branch}:{self.folder}{self.tree}".removesuffix("#:")

    @property
    def whole(self) -> "Source":
        """The same repository, at its default branch and root."""
        return replace(self, branch="", folder="", tree="")

    @property
    def name(self) -> str:
        if self.is_archive:
            return self.stem
        return self.repository.rstrip("/").rpartition("/")[2].removesuffix(".git")

    @property
    def stem(self) -> str:
        """An archive's file name, without its extension."""
        return re.sub(r"(?i)(\.tar)?\.\w+$", "", self._file_name)

    @property
    def download_url(self) -> str:
        """The URL with any signed query that was typed in it, for the request alone."""
        if self.signature:
            return f"{self.location.partition('?')[0]}?{self.signature}"
        return self.location

    @property
    def transport_url(self) -> str:
        """The URL with any credential that was typed in it, for the git program alone."""
        if self.user_info:
            return self.location.replace("://", f"://{self.user_info}@", 1)
        return self.location


@contextmanager
def aliased(source: Source, name: str) -> Iterator[None]:
    """Call a repository `name` in messages, for readers who may not learn its address."""
    token = _alias.set((source.repository, name))
    try:
        yield
    finally:
        _alias.reset(token)


def redact(text: str) -> str:
    """Return `text` without the user, password or query of any URL in it."""
    return _USER_INFO.sub(lambda found: found[1] or "...", text) if "://" in text else text


def _is_empty(folder: Path) -> bool:
    with os.scandir(folder) as entries:
        return next(entries, None) is None
