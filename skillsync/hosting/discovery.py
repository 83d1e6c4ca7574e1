"""The Agent Skills discovery index (draft 0.2.0), which other installers read."""

import hashlib
import json
import time
from collections import Counter
from collections.abc import Iterator
from weakref import WeakKeyDictionary

from skillsync.git.downloads.site import SCHEMA
from skillsync.hosting import archives
from skillsync.hosting.server_backend import ServerBackend
from skillsync.hosting.view import ReaderView
from skillsync.registry.revision import Revision
from skillsync.skill import names
from skillsync.support.errors import BadSkill, NotFound

_DESCRIPTION_UNITS = 1024
_STEP_SECONDS = 0.02

_digests: dict[str | None, str | None] = {}
"""The digest of each tree's archive. None is for one whose files cannot be installed."""
_full_indexes: WeakKeyDictionary[ReaderView, bytes] = WeakKeyDictionary()


def index_in_steps(backend: ServerBackend, only: str | None) -> Iterator[bytes | None]:
    """Yield None after each short step, and then one reader's index, or one skill's part of it."""
    view = backend.view
    if only is None and view in _full_indexes:
        yield _full_indexes[view]
        return
    skills, until = _offered(backend, only), 0.0
    for skill in skills:
        if skill.tree not in _digests and time.monotonic() > until:
            yield None
            until = time.monotonic() + _STEP_SECONDS
        if skill.tree not in _digests:  # another request may have made it meanwhile
            _digests[skill.tree] = _digest(view, skill)
    entries = [_entry(skill, digest) for skill in skills if (digest := _digests[skill.tree])]
    text = json.dumps({"$schema": SCHEMA, "skills": entries}).encode()
    if only is None and not view.rollouts.has_stages:  # stages change with the time and the reader
        _full_indexes[view] = text
    yield text


def can_list(view: ReaderView, name: str) -> bool:
    """Return whether the index can hold a skill. It has stricter names, and no namesakes."""
    return names.is_portable(name) and sum(not s.problem for s in view.skills(name)) == 1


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
        return [backend.open(only, to_use=True).skill.revision]
    skills = [one.revision for one in backend.skills_to_use()]
    counts = Counter(skill.name for skill in backend.view.skills() if not skill.problem)
    return [one for one in skills if counts[one.name] == 1 and names.is_portable(one.name)]


def _digest(view: ReaderView, skill: Revision) -> str | None:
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
