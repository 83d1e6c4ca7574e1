"""Making commits as the user, signed when their settings say so."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

from skillsync.git import local, process
from skillsync.support.errors import Error
from skillsync.support.person import Person

_SETTINGS = r"^(user\.|author\.|committer\.|gpg\.|commit\.gpgsign$)"
_NO_GUESSING = ("user.useConfigOnly", "true")


class Authorship(NamedTuple):
    """Who wrote a change, and when."""

    person: str
    time: int
    zone: int
    """In minutes east of UTC."""


_acting_for: ContextVar[str | None] = ContextVar("acting_for", default=None)


@contextmanager
def acting_for(person: str | None) -> Iterator[None]:
    """Make `person` the author, and the subject of the roles. The user stays the committer."""
    token = _acting_for.set(person or "")
    try:
        yield
    finally:
        _acting_for.reset(token)


def is_serving() -> bool:
    """Return whether a server is writing for a client, even one that it cannot name."""
    return _acting_for.get() is not None


def authenticated() -> str | None:
    """Return the email of the person for whom a server is acting, if it is."""
    person = _acting_for.get()
    return Person.email_of(person) if person else None


def identity() -> str:
    """Return the user as `Name <email>`. Git's guess from the host name is refused."""
    if person := _acting_for.get():
        return person
    try:
        line = process.run("var", "GIT_AUTHOR_IDENT", settings=[_NO_GUESSING])
    except process.GitFailed:
        raise Error(
            "Git does not know who you are, and every revision records its author",
            'Run `git config --global user.name "Your Name"` and '
            "`git config --global user.email you@example.com`.",
        ) from None
    return re.sub(r" -?\d+ [-+]\d+\s*$", "", line)


def create(
    git_dir: Path,
    tree: str,
    parents: Iterable[str | None],
    message: str,
    author: Authorship | None = None,
) -> str:
    """Make a commit. The user is its committer, and without `author` its author too."""
    settings = process.user_settings(_SETTINGS)
    signed = _signs(settings)
    try:
        options = [word for one in parents if one for word in ("-p", one)]
        return process.run(
            *("commit-tree", "--gpg-sign" if signed else "--no-gpg-sign", *options, tree),
            git_dir=git_dir,
            settings=[*settings, ("i18n.commitEncoding", "UTF-8")],
            env=_on_behalf(settings) | (_as_author(author) if author else {}),
            stdin=message.replace("\0", "").encode(errors="replace"),
        ).strip()
    except process.GitFailed as error:
        if not signed:
            raise
        raise Error(
            f"Git could not sign the commit ({error.stderr})",
            "Check user.signingkey, or that your key is unlocked.",
        ) from None


def unattended(git_dir: Path, tree: str, message: str, author: str) -> str:
    """Make a commit with no parent, and no signature, since nobody is there to unlock a key."""
    env = _as("AUTHOR", author) | _as("COMMITTER", author)
    return process.run(
        "commit-tree", tree, git_dir=git_dir, env=env, stdin=message.encode()
    ).strip()


def try_signing() -> str:
    """Sign a throwaway commit, if commits are to be signed, and say how it went."""
    if not _signs(process.user_settings(_SETTINGS)):
        return "commits are not signed"
    with tempfile.TemporaryDirectory() as scratch:
        local.create_bare(Path(scratch))
        create(Path(scratch), local.EMPTY_TREE, [], "Test\n")
    return "a test commit was signed"


def _on_behalf(settings: list[tuple[str, str]]) -> dict[str, str]:
    person = _acting_for.get()
    if not person:
        return {}
    known = "GIT_COMMITTER_EMAIL" in os.environ or any(k.endswith(".email") for k, _ in settings)
    return _as("AUTHOR", person) | ({} if known else _as("COMMITTER", person))


def _as_author(author: Authorship) -> dict[str, str]:
    hours, minutes = divmod(abs(author.zone), 60)
    date = f"@{max(author.time, 0)} {'-' if author.zone < 0 else '+'}{hours:02}{minutes:02}"
    return _as("AUTHOR", author.person) | {"GIT_AUTHOR_DATE": date}


def _as(role: str, person: str) -> dict[str, str]:
    name, email = Person.parse(person)
    return {f"GIT_{role}_NAME": name or email, f"GIT_{role}_EMAIL": email}


def _signs(settings: list[tuple[str, str]]) -> bool:
    """Whether commit.gpgsign is on, which `commit-tree` ignores."""
    return dict(settings).get("commit.gpgsign", "").lower() in ("true", "yes", "on", "1")
