"""The Agent Skills discovery index (draft 0.2.0), which other installers read."""

import hashlib
import json
import re
import time
from collections import Counter
from weakref import WeakKeyDictionary

from skillsync.hosting import archives
from skillsync.hosting.server_backend import ServerBackend
from skillsync.hosting.view import ReaderView
from skillsync.registry.revision import Revision
from skillsync.support.errors import BadSkill, NotFound

SCHEMA = "https://schemas.agentskills.io/discovery/0.2.0/schema.json"
_NAME = re.compile(r"(?=.{1,64}\Z)[a-z0-9]+(-[a-z0-9]+)*")
_DESCRIPTION_UNITS = 1024
_STEP_SECONDS = 0.02

_digests: dict[str | None, str | None] = {}
"""The digest of each tree's archive. None is for one whose files cannot be installed."""
_full_indexes: WeakKeyDictionary[ReaderView, bytes] = WeakKeyDictionary()


class DiscoveryIndex:
    """One reader's index, or the part that is one skill. `advance` builds it in short steps."""

    def __init__(self, backend: ServerBackend, only: str | None = None) -> None:
        self._view = backend.view
        self._is_whole = only is None
        self._text = _full_indexes.get(backend.view) if only is None else None
        self._skills = [] if self._text else _offered(backend, only)
        self._waiting = [skill for skill in self._skills if skill.tree not in _digests]

    @property
    def is_ready(self) -> bool:
        return not self._waiting

    def advance(self) -> None:
        until = time.monotonic() + _STEP_SECONDS
        while self._waiting and time.monotonic() < until:
            if (skill := self._waiting.pop()).tree not in _digests:
                _digests[skill.tree] = _digest(self._view, skill)

    def text(self) -> bytes:
        if self._text is None:
            entries = [_entry(s, digest) for s in self._skills if (digest := _digests[s.tree])]
            self._text = json.dumps({"$schema": SCHEMA, "skills": entries}).encode()
            if self._is_whole:
                _full_indexes[self._view] = self._text
        return self._text


def can_list(view: ReaderView, name: str) -> bool:
    """Return whether the index can hold a skill. It has stricter names, and no namesakes."""
    return bool(_NAME.fullmatch(name)) and sum(not s.problem for s in view.skills(name)) == 1


def archive(view: ReaderView, name: str, tree: str) -> bytes:
    """Return the zip of any revision, since the client's index may be out of date."""
    for skill in view.skills(name):
        for revision in view.history(skill):
            if revision.tree == tree and not view.yank_of(revision):
                return archives.reproducible(view.package(revision))
    raise NotFound(f"there is no such archive of {name}", "Fetch the index again.")


def _offered(backend: ServerBackend, only: str | None) -> list[Revision]:
    if only is not None:
        if not can_list(backend.view, only):
            raise NotFound(f"the index has no skill {only}", "Check its name in the catalogue.")
        return [backend.open(only).skill.revision]
    skills = [one.revision for one in backend.skills()]
    counts = Counter(skill.name for skill in backend.view.skills() if not skill.problem)
    return [skill for skill in skills if counts[skill.name] == 1 and _NAME.fullmatch(skill.name)]


def _digest(view: ReaderView, skill: Revision) -> str | None:
    placed = view.index.at(skill.location)
    if placed is None or placed.tree != skill.tree:
        # It replaces a yanked revision, so it is checked where it was committed.
        skill = skill._replace(locations=())
    try:
        files = view.package(skill)
    except BadSkill:
        return None
    return hashlib.sha256(archives.reproducible(files)).hexdigest()


def _entry(skill: Revision, digest: str) -> dict[str, str]:
    # `skills` drops an entry whose description is too long, counted as JavaScript counts.
    units = skill.description.encode("utf-16-le", "replace")[: 2 * _DESCRIPTION_UNITS]
    return {
        "name": skill.name,
        "type": "archive",
        "description": units.decode("utf-16-le", "ignore"),
        "url": f"{skill.name}/{skill.tree}.zip",
        "digest": f"sha256:{digest}",
    }
