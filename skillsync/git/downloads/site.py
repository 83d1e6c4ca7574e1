"""Fetching the skills that a site lists in its Agent Skills discovery index (draft 0.2.0)."""

import hashlib
import json
import re
import threading
from collections import Counter
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import urljoin, urlsplit

from skillsync.git.downloads import unpack, web
from skillsync.git.downloads.store import Contents, Store
from skillsync.git.source import SITE_INDEX, Source
from skillsync.skill import limits, names, paths
from skillsync.skill.package import File
from skillsync.support import events
from skillsync.support.errors import AccessDenied, BadSkill, Error, RemoteError

SCHEMA = "https://schemas.agentskills.io/discovery/0.2.0/schema.json"
_EARLIER_INDEX = "/.well-known/skills/index.json"
_INDEX_BYTES = 32 << 20
_MOST_SKILLS = 20_000
_SITE_BYTES = 1 << 30
_ENTRY_BYTES = {"skill-md": limits.SKILL_FILE_BYTES, "archive": limits.BYTES}
_AT_ONCE = 4
_OWNERS = "Tell the site's owners."


class _Entry(NamedTuple):
    name: str
    type: str
    url: str
    digest: str

    @property
    def key(self) -> str:
        return f"{self.type}:{self.digest}"


def check(source: Source) -> None:
    """Raise RemoteError unless an address has an index."""
    client = web.Client(source)
    try:
        _read_index(source, client)
    except web.Missing:
        with suppress(RemoteError):
            if client.peek(source.location + _EARLIER_INDEX).lstrip().startswith(b"{"):
                raise Error(
                    f"{source.label} has only the earlier kind of index, {_EARLIER_INDEX}, which "
                    "gives no digests",
                    f"Install from its Git repository, or ask its owners for {SITE_INDEX}.",
                ) from None
        raise


def fetch(source: Source, kept: Store, before: Contents | None) -> Contents:
    """Return a tree with a folder for each skill. Only digests that are new are downloaded."""
    client = web.Client(source)
    entries, refused = _read_index(source, client)
    trees = {one.name: known.root for one in entries if (known := kept.recall(one.key))}
    missing, room = [one for one in entries if one.name not in trees], _SITE_BYTES
    batches = [missing[at : at + _AT_ONCE] for at in range(0, len(missing), _AT_ONCE)]
    for batch in events.track("Downloading skills", batches):
        downloads = {entry: _start_download(client, entry) for entry in batch}
        for entry, download in downloads.items():
            try:
                trees[entry.name] = tree = _store(kept, entry, download.result())
                room -= sum(kept.size(node.handle) for node in kept.leaves(tree).values())
            except (BadSkill, web.Missing, AccessDenied) as error:
                refused[entry.name] = error.message
        if room < 0:
            raise RemoteError(
                f"the skills of {source.label} are over the limit of {_SITE_BYTES >> 30} GiB",
                "Install one of them by the address of its archive.",
            )
    # The last good folder still says which skill a refused entry is: its name may be another.
    earlier = kept.children(before.root) if before and refused else []
    trees |= {name: node.handle for name, node in earlier if name in refused}
    return Contents(kept.graft(None, trees), refused=refused)


def _read_index(source: Source, client: web.Client) -> tuple[list[_Entry], dict[str, str]]:
    """Return the entries that can be downloaded, and why each of the others cannot."""
    address = source.location + SITE_INDEX
    try:
        answer = client.get(address, _INDEX_BYTES)
        listed = _listed(answer.data or b"")
    except BadSkill as error:
        raise web.Missing(f"{address} cannot be used: {error.message}", error.hint) from None
    entries, refused = [], {}
    counts = Counter(map(_name, listed))
    for item in listed:
        name = _name(item)
        try:
            if counts[name] > 1:
                raise BadSkill("the site's index lists it more than once")
            entries.append(_entry(item, answer.url))
        except BadSkill as error:
            refused[name] = error.message
    return entries, refused


def _listed(data: bytes) -> list[dict[str, Any]]:
    try:
        index = json.loads(data)
    except (ValueError, RecursionError):
        what = "a web page" if unpack.is_web_page(data) else "not valid JSON"
        raise BadSkill(f"it is {what}", "Check the address and any proxy.") from None
    listed = index.get("skills") if isinstance(index, dict) else None
    if not (isinstance(listed, list) and all(isinstance(item, dict) for item in listed)):
        raise BadSkill("it has no list of skills", _OWNERS)
    if index.get("$schema", SCHEMA) != SCHEMA:
        raise BadSkill(
            f"its $schema is {str(index['$schema'])[:200]!r}, and skillsync reads draft 0.2.0",
            "If that is a later one, upgrade skillsync.",
        )
    if len(listed) > _MOST_SKILLS:
        raise BadSkill(f"it is over the limit of {_MOST_SKILLS:,} skills", _OWNERS)
    return listed


def _name(item: dict[str, Any]) -> str:
    """Return an entry's name, in a form that is safe as a folder's."""
    name = names.normalize(str(item.get("name") or ""))
    return name if names.is_valid(name) else "unnamed"


def _entry(item: dict[str, Any], index_url: str) -> _Entry:
    kind, url, digest = (str(item.get(key) or "") for key in ("type", "url", "digest"))
    if not re.fullmatch("sha256:[0-9a-fA-F]{64}", digest):
        raise BadSkill("the site's index gives no SHA-256 digest for it")
    if kind not in _ENTRY_BYTES:
        raise BadSkill(f"the site's index gives it the unknown type {kind[:50]!r}")
    with suppress(ValueError):
        parts = urlsplit(urljoin(index_url, url))
        if url and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return _Entry(_name(item), kind, parts.geturl(), digest.lower())
    raise BadSkill("the site's index gives no web address for it")


def _start_download(client: web.Client, entry: _Entry) -> Future[bytes]:
    """Download in a thread that, unlike an executor's, does not hold up the program's end."""
    future = Future[bytes]()

    def run() -> None:
        try:
            future.set_result(_download(client, entry))
        except Exception as error:  # noqa: BLE001 - it is raised again in the waiting thread
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def _download(client: web.Client, entry: _Entry) -> bytes:
    data = client.get(entry.url, _ENTRY_BYTES[entry.type]).data or b""
    if f"sha256:{hashlib.sha256(data).hexdigest()}" != entry.digest:
        raise BadSkill("its download does not have the digest that the site's index gives")
    return data


def _store(kept: Store, entry: _Entry, data: bytes) -> str:
    """Store a verified download as a skill's tree, and return that."""
    if entry.type == "archive":
        tree = kept.write_archive(data).root
    else:
        tree = kept.write_package({paths.SKILL_FILE: File(data)})
    if not any(paths.is_skill_file(name) for name, _ in kept.children(tree)):
        raise BadSkill("its archive has no SKILL.md at its root")
    return kept.keep(entry.key, Contents(tree)).root
