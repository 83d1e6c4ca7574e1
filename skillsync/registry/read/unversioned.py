"""Sources that are not Git repositories, and so have no history: folders, archives and sites.

The code that downloads is imported on first use, so a Git source loads none of it.
"""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from skillsync.git import transport
from skillsync.git.failures import IsTeamServer, Overloaded, TimedOut, Unreachable
from skillsync.git.mirror import Mirror
from skillsync.git.source import Source
from skillsync.registry.revision import Revision
from skillsync.support import once
from skillsync.support.errors import RemoteError, UsageError

if TYPE_CHECKING:
    from skillsync.git.downloads.store import Contents, Store
    from skillsync.git.objects import Objects
    from skillsync.registry.read.index import Index

# No branch has a colon in its name, so this key of `Mirror.tip` is free.
_LATEST = "download:latest"
_NO_ANSWER = (Overloaded, TimedOut, Unreachable)


def read(mirror: Mirror, index: "Index", objects: "Objects", offline: bool) -> str | None:
    """Index the skills that a mirror's source holds now, and return its root tree if it has one."""
    source = mirror.source
    if source.path and source.is_plain_folder:
        from skillsync.registry.read import plain_folder

        plain_folder.index_folder(source.path, index, objects)
        return None
    from skillsync.git.downloads.store import Store
    from skillsync.registry.read import history

    if source.branch:
        raise UsageError(
            f"{source.label} is not a Git repository, so it has no branch {source.branch}",
            f"Leave that out, or name a folder with #:{source.branch}.",
        )
    kept = Store(mirror)
    contents = kept.recall(_LATEST)
    if contents is None or not offline:
        contents = kept.keep(_LATEST, _download(source, kept, contents))
        _remember_not_git(source)  # without its signed query, a `.skill` could be a repository
    history.index_tree(index, objects, contents.root, contents.name or source.stem)
    with index.writing():
        for place, why in contents.refused.items():
            name = known.name if (known := index.at(place)) else place
            refused = Revision(name, place, objects.graft(None, {}), problem=why)
            index.place(refused, index.add_revision(refused))
    return contents.root


def is_cached(mirror: Mirror) -> bool:
    """Return whether its source has been downloaded before."""
    return mirror.tip(_LATEST) is not None


def finds_site(source: Source, failure: RemoteError | None) -> bool:
    """Return whether an address at which Git failed, or saw no commit, is a site or an archive.

    If it is, that is remembered, and Git is not asked again. If not, `failure` gets to say why.
    Raises IsTeamServer for one of those, which has a discovery index too, and so is tried first.
    """
    if not source.may_be_download or isinstance(failure, _NO_ANSWER):
        return False
    from skillsync.git.downloads import archive, site, web

    if web.is_rerouted(source):
        return False
    if not source.has_archive_name and _is_team_server(source):
        remember_server(source)
        raise IsTeamServer(source)
    try:
        (archive if source.has_archive_name else site).check(source)
    except RemoteError as error:
        if failure and not source.alias:
            kind = "an archive" if source.has_archive_name else "a site"
            failure.hint += f" It was tried as {kind} too, but {error.message}."
        return False
    _remember_not_git(source)
    return True


def remember_server(source: Source) -> None:
    """Remember that an address is a team server, so that Git is not asked again."""
    _touch(source.server_marker)
    source.not_git_marker.unlink(missing_ok=True)


def _remember_not_git(source: Source) -> None:
    if source.may_be_download:
        _touch(source.not_git_marker)


def _touch(marker: Path) -> None:
    marker.parent.mkdir(parents=True, exist_ok=True)
    marker.touch()


def _is_team_server(source: Source) -> bool:
    from skillsync.registry.remote.client import Client

    with suppress(RemoteError):
        Client(source).check_is_server()
        return True
    return False


@once.per(lambda source, kept, before: source.repository)
def _download(source: Source, kept: "Store", before: "Contents | None") -> "Contents":
    from skillsync.git.downloads import archive, site

    try:
        if source.has_archive_name:
            return archive.fetch(source, kept, before)
        return site.fetch(source, kept, before)
    except RemoteError as error:
        has_answered = not isinstance(error, _NO_ANSWER)
        if has_answered and not source.is_archive and _has_become_git(source):
            source.not_git_marker.unlink(missing_ok=True)
            error.hint = "It is a Git repository now. Run the command again to read it as one."
        raise


def _has_become_git(source: Source) -> bool:
    with suppress(RemoteError):
        return bool(transport.probe(source))
    return False
