"""The user's tokens for team servers. Each is kept for one origin, and given out for no other.

A token is in the system's keyring if there is one, and otherwise in a file that only the user can
read. That file also says which servers have their token in the keyring or in the variable.
"""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from skillsync.git.downloads.connection import origin
from skillsync.git.failures import TokenRefused
from skillsync.support import files, folders, formats, locks
from skillsync.support.formats import Table

VARIABLE = "SKILLSYNC_TOKEN"
_SERVICE = "skillsync"
_HINT = "Delete that file, and add each team server again with its token."

_lent: dict[str, "Credential"] = {}


class Credential(NamedTuple):
    token: str
    expires: str | None = None
    in_variable: bool = False
    """Whether it is read from the environment each time, and never stored."""


def find(url: str) -> Credential | None:
    """Return the token that was given for a server. Raises if it is kept out of reach."""
    key = origin(url)
    if key in _lent:
        return _lent[key]
    entry = _entries().table(key)
    if not entry.data:
        return None
    kept_in, expires = entry.need("kept_in", str), entry.get("expires", str)
    if kept_in == "file":
        return Credential(entry.need("token", str), expires)
    if kept_in == "keyring":
        return Credential(_from_keyring(url), expires)
    return Credential(token, None, True) if (token := _variable()) else None


def from_variable(url: str) -> Credential | None:
    """Return the token in the environment, unless it was given for another server."""
    entries = _entries()
    others = (entries.table(key) for key in entries.data if key != origin(url))
    is_taken = any(one.get("kept_in", str) == "variable" for one in others)
    return Credential(token, None, True) if (token := _variable()) and not is_taken else None


def lend(url: str, credential: Credential) -> None:
    """Use a token in this process alone, as before it is known to be good."""
    _lent[origin(url)] = credential


def save(url: str, credential: Credential) -> None:
    with _editing() as entries:
        _drop(entries, url)
        expiry = {"expires": credential.expires} if credential.expires else {}
        if credential.in_variable:
            entry = {"kept_in": "variable"}
        elif _to_keyring(url, credential.token):
            entry = {"kept_in": "keyring", **expiry}
        else:
            entry = {"kept_in": "file", "token": credential.token, **expiry}
        entries[origin(url)] = entry
    _lent.pop(origin(url), None)


def forget(url: str) -> None:
    if path().exists():
        with _editing() as entries:
            _drop(entries, url)


def path() -> Path:
    return folders.data() / "credentials.json"


def _variable() -> str:
    return os.environ.get(VARIABLE, "").strip()


def _entries() -> Table:
    return (formats.read(path(), _HINT) or Table({}, path(), _HINT)).table("servers")


@contextmanager
def _editing() -> Iterator[dict[str, Any]]:
    with locks.holding(locks.path_for(path()), str(path())):
        table = formats.read(path(), _HINT) or Table({"format": formats.FORMAT}, path(), _HINT)
        entries = table.table("servers").data
        yield entries
        content = json.dumps(table.data | {"servers": entries}, indent=2) + "\n"
        files.replace(path(), content.encode(), private=True)


def _drop(entries: dict[str, Any], url: str) -> None:
    entry = entries.pop(origin(url), None)
    if isinstance(entry, dict) and entry.get("kept_in") == "keyring":
        import keyring

        with suppress(Exception):  # it is locked or gone, and each backend says so in its own way
            keyring.delete_password(_SERVICE, origin(url))


def _to_keyring(url: str, token: str) -> bool:
    """Put a token in the system's keyring, and return whether there is one that took it."""
    import keyring

    with suppress(Exception):
        keyring.set_password(_SERVICE, origin(url), token)
        return keyring.get_password(_SERVICE, origin(url)) == token
    return False


def _from_keyring(url: str) -> str:
    import keyring

    with suppress(Exception):
        if token := keyring.get_password(_SERVICE, origin(url)):
            return token
    raise TokenRefused(
        f"your token for {url} is in the system's keyring, which cannot be read here",
        f"Unlock the keyring, or give the token again with `skillsync registry add NAME {url} "
        "--token-stdin`.",
    )
