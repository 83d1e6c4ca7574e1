"""Who the user is to a registry."""

from contextlib import suppress
from pathlib import Path

from skillsync.git import commits
from skillsync.git.source import Source
from skillsync.registry import cache
from skillsync.support import files
from skillsync.support.errors import Error
from skillsync.support.person import Person


def person_for(source: Source) -> str:
    """Return the user as `Name <email>`: by their token on a team server, and else by Git."""
    if not source.server:
        return commits.identity()
    from skillsync.registry.remote import sign_in

    return sign_in.account(source).person


def known_email(source: Source) -> str | None:
    """Return the user's email without asking a server, or None if it is not known."""
    with suppress(Error, FileNotFoundError):
        if source.server:
            return _path(source).read_text(errors="replace") or None
        return Person.email_of(commits.identity())
    return None


def remember(source: Source, email: str) -> None:
    """Store whom a team server has just taken the user for."""
    if known_email(source) != email:
        files.replace(_path(source), email.encode(), durable=False)


def _path(source: Source) -> Path:
    return cache.folder(source) / "person"
