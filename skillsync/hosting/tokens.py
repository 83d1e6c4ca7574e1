"""Bearer tokens. The file holds only their hashes, so reading it gives no access."""

import hashlib
import os
import re
import secrets
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from skillsync.agent import definition
from skillsync.git import commits
from skillsync.registry.roles import roles
from skillsync.support import clock, files, folders, formats, locks
from skillsync.support.errors import NotFound, UsageError
from skillsync.support.formats import Table
from skillsync.support.person import Person

PREFIX = "sksy_"
_FORMAT = 2
_HINT = "Restore that file, or move it aside and create the tokens again."
_LONGEST_LIFETIME = 100 * 365 * clock.DAY
_TIME = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}Z")


class Token(NamedTuple):
    id: str
    email: str
    name: str
    created: str
    expires: str | None
    agent: str | None
    label: str | None = None
    """What its owner called it, if they made it themselves."""
    session: bool = False
    """Whether a browser holds it, for a person whom the identity provider has signed in."""

    @property
    def author(self) -> str:
        return str(Person(self.name, self.email))

    @property
    def expired(self) -> bool:
        return self.expires is not None and self.expires <= clock.now()

    def as_json(self) -> dict[str, Any]:
        return self._asdict() | {"expired": self.expired}


def default_file() -> Path:
    return folders.data() / "tokens.json"


def create(
    path: Path,
    email: str | None,
    name: str | None = None,
    lifetime: str | None = None,
    agent: str | None = None,
) -> tuple[Token, str]:
    """Return a new token and its secret, which is not stored. `email` defaults to the user's."""
    if email is None:
        own_name, email = Person.parse(commits.identity())
        name = name or own_name
    token, secret = generate(email, name, lifetime, agent)
    with editing(path) as file:
        file.add(token, secret)
    return token, secret


def generate(
    email: str, name: str | None, lifetime: str | None, agent: str | None = None
) -> tuple[Token, str]:
    """Return a new token and its secret, without adding the token to any file."""
    agent = None if agent is None else definition.checked_id(agent)
    if not roles.is_email(email):
        raise UsageError(f"{email!r} is not an email address", "Give the one that roles name.")
    name = (name or email.partition("@")[0]).strip()
    if name != as_author_name(name) or not name:
        raise UsageError(f"{name!r} cannot be an author's name", "Give a plain one with --name.")
    expires = clock.format_time(time.time() + _seconds(lifetime)) if lifetime is not None else None
    token = Token(secrets.token_hex(4), email.lower(), name, clock.now(), expires, agent)
    return token, PREFIX + secrets.token_hex(32)


def as_author_name(text: str) -> str:
    """Return what Git can record of a name. It is empty if no letter or digit is left."""
    name = "".join(c if c.isprintable() and c not in "<>" else " " for c in text).strip()
    return name if any(map(str.isalnum, name)) else ""


def list_all(path: Path) -> list[Token]:
    return [token for _, token in _with_hashes(_read(path))]


def revoke(path: Path, which: str) -> list[Token]:
    """Remove and return the tokens that have this id, secret or email."""
    with editing(path) as file:
        revoked = [
            token
            for digest, token in _with_hashes(file.table)
            if which.lower() in (token.id, token.email.lower()) or digest == _hash(which)
        ]
        if not revoked:
            raise NotFound(f"{path} has no such token", "See `skillsync token list`.")
        file.remove(revoked)
    return revoked


class Keyring:
    """The tokens, read again as the file changes. Once required, losing them admits nobody."""

    def __init__(self, path: Path, *, required: bool) -> None:
        self.path = path
        self._required = required
        self._stamp: object = None
        self._known: dict[str, Token] = {}

    @property
    def required(self) -> bool:
        self._required = self._required or os.path.lexists(self.path)
        return self._required

    def holder(self, secret: str) -> Token | None:
        """Return the token with this secret, unless it has expired. Raises for a damaged file."""
        try:
            found = os.stat(self.path)
        except FileNotFoundError:
            return None
        if (stamp := (found.st_ino, found.st_ctime_ns, found.st_size)) != self._stamp:
            self._known = dict(_with_hashes(_read(self.path)))
            self._stamp = stamp
        token = self._known.get(_hash(secret))
        return None if token is None or token.expired else token


class TokenFile:
    """The contents of a tokens file that is being edited. Keys that are unknown here are kept."""

    def __init__(self, table: Table | None) -> None:
        self.table = table
        self.tokens = [token for _, token in _with_hashes(table)]
        self.entries = [entry.data for entry in table.tables("tokens")] if table else []
        """Each of `tokens`, as it is stored."""

    def add(self, token: Token, secret: str) -> None:
        self.tokens.append(token)
        self.entries.append(token._asdict() | {"sha256": _hash(secret)})

    def remove(self, tokens: Collection[Token]) -> None:
        pairs = zip(self.tokens, self.entries, strict=True)
        self.entries = [entry for token, entry in pairs if token not in tokens]
        self.tokens = [token for token in self.tokens if token not in tokens]


@contextmanager
def editing(path: Path) -> Iterator[TokenFile]:
    """Lock and read the file, and write it back without the sessions that have expired."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    # The folder's lock binds administrators on other machines that share it, where it can.
    with locks.holding_folder(path.parent):
        table = _read(path)
        yield (file := TokenFile(table))
        file.remove({token for token in file.tokens if token.session and token.expired})
        kept, entries = table.data if table else {}, file.entries
        # A reader of format 1 would take an entry without this unused key for damage.
        number = 1 if all("link_sha256" in entry for entry in entries) else _FORMAT
        formats.write_json(path, kept | {"format": number, "tokens": entries})
        if table is None:
            path.chmod(0o600)
            files.flush(path)


def _read(path: Path) -> Table | None:
    return formats.read(path, _HINT, newest=_FORMAT)


def _with_hashes(table: Table | None) -> list[tuple[str, Token]]:
    entries = table.tables("tokens") if table else []
    return [(entry.need("sha256", str), _token(entry)) for entry in entries]


def _token(entry: Table) -> Token:
    expires = entry.get("expires", str)
    if expires is not None and not _TIME.fullmatch(expires):
        raise entry.wrong("expires", "must be a time such as 2030-01-31T00:00:00Z")
    id, email, name, created = (entry.need(key, str) for key in ("id", "email", "name", "created"))
    agent, label = entry.get("agent", str), entry.get("label", str)
    return Token(id, email, name, created, expires, agent, label, bool(entry.get("session", bool)))


def _seconds(lifetime: str) -> int:
    seconds = clock.parse_duration(lifetime)
    if seconds is None or seconds > _LONGEST_LIFETIME:
        raise UsageError(
            f"{lifetime!r} is not a lifetime", "Give one such as 12h, 30d or 1y, up to 100y."
        )
    return seconds


def _hash(secret: str) -> str:
    """Return the SHA-256. The secrets are random and long, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
