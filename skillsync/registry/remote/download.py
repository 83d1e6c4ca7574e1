"""Bringing the cache of a registry on a team server up to date: its listing, and then its trees."""

import gzip
import io
import json
import zlib
from collections.abc import Collection
from typing import NamedTuple
from urllib.parse import unquote

from skillsync.git import packs
from skillsync.git.mirror import Mirror
from skillsync.git.objects import Objects
from skillsync.registry.remote import listing as listings
from skillsync.registry.remote import protocol
from skillsync.registry.remote.client import Client, NotAServer
from skillsync.registry.remote.listed_index import ListedIndex
from skillsync.registry.remote.listing import Listing
from skillsync.support import events
from skillsync.support.errors import CacheDamaged, RemoteError

_LISTING_BYTES = 1 << 28
_ATTEMPTS = 5
_MOST_AWAITED = 20


class News(NamedTuple):
    listing: Listing | None
    """None if nothing has changed."""
    lines: list[str]
    stale_since: str | None
    """Since when the server itself has not reached the repository."""
    person: str
    """The email of whoever it takes the user for, if it says."""


def fetch(
    client: Client, mirror: Mirror, index: ListedIndex, awaited: Collection[str] = ()
) -> News:
    """Return the newest listing, once the mirror holds all its trees.

    A replica that has yet to hear of the index's tip, or of a commit in `awaited`, first catches
    up. So the registry never seems to go back, whichever replica answers.
    """
    known = [commit for commit in (index.tip()[1], *awaited) if commit]
    for _ in range(_ATTEMPTS):
        news = _listing(client, index, known[:_MOST_AWAITED])
        moved_to = news.listing and _fetch_trees(client, mirror, news.listing)
        if not moved_to:
            return news
        known.insert(0, moved_to)
    raise RemoteError(f"the registry at {client.url} keeps changing", "Try again.")


def _listing(client: Client, index: ListedIndex, awaited: list[str]) -> News:
    answer = client.get("listing", (("after", one) for one in awaited), unless=index.version())
    stale_since = answer.headers.get(protocol.STALE_HEADER)
    person = unquote(answer.headers.get(protocol.PERSON_HEADER, ""))
    if answer.status == 304:
        return News(None, [], stale_since, person)
    try:
        with gzip.open(io.BytesIO(answer.body)) as packed:
            sent = json.loads(packed.read(_LISTING_BYTES))
        # The server says which lines to keep by number, so that it repeats none that is now hidden.
        held, removed = index.lines() if sent["is_difference"] else [], set(sent["removed"])
        lines = sorted([*(one for at, one in enumerate(held) if at not in removed), *sent["added"]])
        if listings.version(lines) != sent["version"]:
            raise ValueError("it is not what its version says")
        return News(listings.from_lines(lines), lines, stale_since, person)
    except (ValueError, OSError, EOFError, zlib.error, LookupError, TypeError, RecursionError):
        raise NotAServer(
            f"{client.url} sent a list of skills that cannot be read",
            "Check any proxy in front of it, or upgrade skillsync.",
        ) from None


def _fetch_trees(client: Client, mirror: Mirror, listing: Listing) -> str | None:
    """Fetch the trees that the mirror lacks. The root is last, as it comes without its skills.

    If the registry has moved on and no longer offers them, return its new tip.
    """
    objects, root = Objects(mirror.path), listing.head.root
    trees = {one.id: one.tree for one in listing.revisions}
    earlier = {one.tree: trees.get(one.previous or 0) for one in listing.revisions}
    wanted = [
        one for one in dict.fromkeys((*listing.trees(), root)) if one and not objects.has(one)
    ]
    size = protocol.TREES_A_PACK
    batches = [wanted[start : start + size] for start in range(0, len(wanted), size)]
    for batch in events.track("Downloading skills", batches):
        have = {one for one in map(earlier.get, batch) if one and objects.has(one)}
        question = {"want": batch, "have": sorted(have), "after": listing.head.tip}
        answer = client.read("trees", question)
        if answer.headers.get_content_type() == "application/json":
            return client.table(answer).need("moved_to", str)
        pack = answer.body
        if not packs.is_whole(pack):
            raise RemoteError(f"{client.url} did not send the files that it lists", "Try again.")
        packs.add(mirror.path, pack)
        if not all(map(objects.has, batch)):
            raise CacheDamaged(str(mirror.path.parent), "what was downloaded cannot be read")
    return None
