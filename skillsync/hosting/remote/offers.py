"""What a server offers each reader at one commit: a listing, and the trees that it names.

Every daemon asks for the same things at once after a change, so each is made once for each view.
"""

import gzip
import json
import threading
from array import array
from collections import OrderedDict
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from weakref import WeakKeyDictionary

from skillsync.git import packs
from skillsync.hosting.remote import listing
from skillsync.hosting.view import ReaderView
from skillsync.registry.read import large_files
from skillsync.registry.remote import listing as listings
from skillsync.registry.remote import protocol
from skillsync.skill.lfs_pointers import Pointer
from skillsync.support.errors import BadSkill, NotFound, UsageError

_REMEMBERED_LISTINGS = 128
_KEPT_ANSWERS = 16
_KEPT_PACK_BYTES = 1 << 20

_making = threading.Lock()
_offers: WeakKeyDictionary[ReaderView, "Offer"] = WeakKeyDictionary()
_earlier: OrderedDict[str, "array[int]"] = OrderedDict()
"""The hash of each line of recent listings, by version, which is enough to tell the difference."""


def to(view: ReaderView) -> "Offer":
    if view not in _offers:
        with _making:
            if view not in _offers:
                _offers[view] = Offer(view)
    return _offers[view]


class Offer:
    def __init__(self, view: ReaderView) -> None:
        made = listing.make(view)
        self._objects, self._git_dir = view.objects, view.mirror.path
        self._lines = listings.to_lines(made)
        self.version = listings.version(self._lines)
        self.revisions = {(name, one.tree) for one in made.revisions for name in one.names}
        """The name and tree of every revision that is listed."""
        self.commits = {one.commit for one in made.revisions if one.commit}
        self._root, self._trees = made.head.root, set(made.trees())
        placed = {place.revision for place in made.places}
        self._current = {one.tree for one in made.revisions if one.tree and one.id in placed}
        self._lock = threading.Lock()
        self._answers: dict[object, bytes] = {}
        _earlier[self.version] = array("q", map(hash, self._lines))
        while len(_earlier) > _REMEMBERED_LISTINGS:
            _earlier.popitem(last=False)

    def listing(self, since: str | None) -> bytes:
        """Return the listing, compressed: only its difference from `since`, if that is known."""
        old = _earlier.get(since or "")
        with self._lock:
            key = since if old else None
            return self._answers.get(key) or self._keep(key, self._difference(old))

    def pack(self, want: Collection[str], have: Collection[str]) -> bytes:
        """Return a pack of listed trees, less what the client has. The root implies its skills."""
        if len(want) > protocol.TREES_A_PACK:
            raise UsageError(f"ask for at most {protocol.TREES_A_PACK} trees at a time")
        if not all(one in self._trees or one == self._root for one in want):
            raise NotFound("the registry has no such files now", "Fetch it again.")
        key = frozenset(want), frozenset(self._trees.intersection(have))
        with self._lock:
            if key not in self._answers:
                held = key[1] | (self._current if self._root in want else set())
                self._objects.need_changes(None, *want)
                made = packs.make(self._git_dir, want, held.difference(want))
                return self._keep(key, made) if len(made) <= _KEPT_PACK_BYTES else made
            return self._answers[key]

    @cached_property
    def pointers(self) -> set[Pointer]:
        """The large files that the listed revisions keep in Git LFS."""
        found: set[Pointer] = set()
        for tree in self._trees:
            with suppress(BadSkill):
                found.update(large_files.pointers_in(self._objects, tree).values())
        return found

    def _difference(self, old: "array[int] | None") -> bytes:
        before, now = set(old or ()), set(map(hash, self._lines))
        told = {
            "version": self.version,
            "is_difference": bool(old),
            "removed": [at for at, line in enumerate(old or ()) if line not in now],
            "added": [line for line in self._lines if hash(line) not in before],
        }
        return gzip.compress(json.dumps(told).encode(), 6)

    def _keep(self, key: object, answer: bytes) -> bytes:
        if len(self._answers) >= _KEPT_ANSWERS:
            del self._answers[next(iter(self._answers))]
        self._answers[key] = answer
        return answer
