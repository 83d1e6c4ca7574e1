"""Sources: the ways people name a repository or a folder of skills."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote, urlsplit

from skillsync.support.errors import UsageError

_SCHEMES = {"ssh": 22, "http": 80, "https": 443, "git": 9418}
_SCP = re.compile(r"(?P<user>[\w.~+-]+@)?(?P<host>\w[\w.-]*|\[[0-9a-fA-F:]+\]):(?P<path>[^:-].*)")
_SHORTHAND = re.compile(r"[A-Za-z0-9][A-Za-z0-9-]*/[\w.-]+")
_TREE = re.compile(r"(?P<repo>/.+?)/-/(?:tree|blob)/(?P<rest>.+)")
_GITHUB_TREE = re.compile(r"(?P<repo>/[^/]+/[^/]+)/(?:tree|blob)/(?P<rest>.+)")
_USER_INFO = re.compile(r"(://)[^\s]*@|(?<=\?)[^\s'\"]*=[^\s'\"]*")
# An unescaped `#`, `?` or `/` in a password would make its first half the host.
_CUT_PASSWORD = re.compile(r"://(?:[^/]*[#?]|[^/@]*:(?!\d+/)[^/@\]]*/).*@")
_alias = ContextVar[tuple[str, str]]("alias", default=("", ""))
_FORMS = "Use a Git URL (file, ssh, http or https), owner/repo, or a path such as ./skills."


@dataclass(frozen=True)
class Source:
    """A repository or a folder of skills, written as `LOCATION[#BRANCH[:FOLDER]]`."""

    location: str
    """A URL without credentials, or an absolute path."""
    branch: str = ""
    folder: str = ""
    tree: str = ""
    """What follows `/tree/` in a forge's URL: only the host can say where the branch name ends."""
    user_info: str = field(default="", repr=False, compare=False)

    def __str__(self) -> str:
        if self.tree:
            return f"{self.location.removesuffix('.git')}/-/tree/{self.tree}"
        view = f"{self.branch}:{self.folder}" if self.folder else self.branch
        return f"{self.location}#{view}" if view else self.location

    @property
    def alias(self) -> str | None:
        """What messages must call this repository, inside `aliased`."""
        repository, name = _alias.get()
        return name if name and repository == self.repository else None

    @property
    def label(self) -> str:
        """The repository, for a message."""
        return self.alias or self.location

    @property
    def path(self) -> Path | None:
        """Where the source is, when it is on this machine."""
        return Path(self.location) if os.path.isabs(self.location) else None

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
        return not self.is_plain_folder

    @cached_property
    def repository(self) -> str:
        """A key that is the same for every transport to one repository."""
        if self.path:
            return os.path.realpath(self.location).removesuffix("/.git")
        if "://" in self.location:
            url = urlsplit(self.location)
            port = "" if url.port in (None, _SCHEMES[url.scheme]) else f":{url.port}"
            # An SSH port says nothing about which web address is the same host.
            host, path = f"{url.hostname}{'' if url.scheme == 'ssh' else port}", url.path
        else:
            scp = _SCP.fullmatch(self.location)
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
        return self.repository.rpartition("/")[2].removesuffix(".git")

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


def parse(text: str, base: Path) -> Source:
    """Parse a source. Relative paths resolve from `base`."""
    text = text.strip().removeprefix("git+")
    if not text or text.startswith("-") or re.search(r"[\x00-\x1f]", text):
        raise _not_a_source(text)
    if "://" not in text and os.path.exists(base / os.path.expanduser(text)):
        return _local(text, base)
    if _CUT_PASSWORD.search(text):
        raise _not_a_source(text)
    where, _, view = text.partition("#")
    branch, _, folder = view.partition(":")
    if re.search(r"^[-+]|[\s~^*?\[\\]|\.\.", branch):
        raise _not_a_source(text)
    source = _locate(where, base)
    return source if source.tree else replace(source, branch=branch, folder=folder.strip("/"))


def looks_like_source(text: str) -> bool:
    """Whether an argument that could be a reference is a URL or a path."""
    if "://" in text or text in (".", "..") or text.startswith(("./", "../", "/", "~")):
        return True
    scp = _SCP.fullmatch(text)
    return bool(scp and scp["host"] != "ref" and (scp["user"] or text.endswith(".git")))


def redact(text: str) -> str:
    """Return `text` without the user, password or query of any URL in it."""
    return _USER_INFO.sub(lambda found: found[1] or "...", text) if "://" in text else text


def _is_empty(folder: Path) -> bool:
    with os.scandir(folder) as entries:
        return next(entries, None) is None


def _locate(where: str, base: Path) -> Source:
    if where.startswith("file://"):
        return _local(unquote(re.sub(r"^file://[^/]*", "", where)), base)
    if "://" in where:
        return _url(where)
    if os.path.exists(base / where):
        return _local(where, base)
    if _SHORTHAND.fullmatch(where):
        return Source(f"https://github.com/{where.removesuffix('.git')}.git")
    if where.startswith(("github.com/", "gitlab.com/")):
        return _url(f"https://{where}")
    if where.startswith(("./", "../", "/", "~")) or ":" not in where:
        return _local(where, base)
    if _SCP.fullmatch(where) and "@" not in where.partition(":")[2]:
        return Source(where)
    raise _not_a_source(where.rpartition("@")[2])


def _local(path: str, base: Path) -> Source:
    return Source(os.path.abspath(base / os.path.expanduser(path)))


def _url(text: str) -> Source:
    try:
        url = urlsplit(text)
        _ = url.port
    except ValueError:
        raise _not_a_source(text) from None
    if url.scheme not in _SCHEMES or not url.hostname or url.netloc.startswith("-"):
        raise _not_a_source(text)
    user_info, _, host = url.netloc.rpartition("@")
    if host.startswith("-") or "@" in url.path.partition("/tree/")[0].replace("/@", "/"):
        raise _not_a_source(text)
    if url.scheme == "ssh":
        user = user_info.partition(":")[0]
        return Source(f"ssh://{user}{'@' if user else ''}{host}{url.path}")
    path = url.path.rstrip("/")
    tree = _TREE.fullmatch(path) or _GITHUB_TREE.fullmatch(path)
    if tree is None:
        return Source(f"{url.scheme}://{host}{path}", user_info=user_info)
    rest = re.sub(r"(?i)/skill\.md$", "", unquote(tree["rest"]))
    repository = f"{url.scheme}://{host}{tree['repo'].removesuffix('.git')}.git"
    return Source(repository, tree=rest, user_info=user_info)


def _not_a_source(text: str) -> UsageError:
    shown = redact(re.sub(r"(?s)://.*@", "://", text))
    hint = _FORMS
    if "://" in text and "@" in text:
        hint += " In a password, write # ? / and @ as %23 %3F %2F and %40."
    return UsageError(f"{shown!r} is not a source of skills", hint)
