"""The command line's questions about skills: files, large files, and what commits tell."""

from typing import Any

from skillsync.git import commits
from skillsync.hosting.remote import offers
from skillsync.hosting.server_backend import ServerBackend
from skillsync.registry import pushers
from skillsync.registry.revision import Revision
from skillsync.registry.write import restoring
from skillsync.skill.lfs_pointers import Pointer
from skillsync.skill.package import File
from skillsync.support.errors import NotFound
from skillsync.support.formats import Table


def account(backend: ServerBackend) -> dict[str, Any]:
    """Return who the server takes the caller for, and which repository it serves."""
    return {"person": backend.person or commits.identity(), "repository": str(backend.view.source)}


def trees(backend: ServerBackend, asked: Table) -> bytes | dict[str, Any]:
    """Return a pack. If its trees are from an earlier listing, return the tip to list again at."""
    try:
        return offers.to(backend.view).pack(asked.strings("want"), asked.strings("have"))
    except NotFound:
        if asked.get("after", str) in (None, backend.view.tip):
            raise
        return {"moved_to": backend.view.tip}


def large_file(backend: ServerBackend, asked: Table) -> bytes:
    view, pointer = backend.view, Pointer(asked.need("sha256", str), asked.need("size", int))
    if pointer not in offers.to(view).pointers:
        raise NotFound("the registry has no such large file", "Run `skillsync update`.")
    name = "a large file"
    return view.large_files.resolve({name: File(pointer.render())}, view.lfs_settings)[name].data


def is_restoration(backend: ServerBackend, asked: Table) -> dict[str, bool]:
    return {"answer": restoring.is_restoration(backend.view, _revision(backend, asked))}


def has_stayed(backend: ServerBackend, asked: Table) -> dict[str, bool]:
    view, places, since = backend.view, asked.strings("places"), _revision(backend, asked)
    are_skills = all(view.index.at(place) for place in places)
    return {"answer": are_skills and restoring.has_stayed(view, places, since)}


def recorded_pushers(backend: ServerBackend, asked: Table) -> dict[str, Any]:
    """Return the guard's notes on the commits of the revisions that this reader can see."""
    pushers.fetch(backend.unmasked)
    notes, shown = pushers.recorded(backend.view), offers.to(backend.view).commits
    return {"pushers": {commit: notes[commit] for commit in shown if commit in notes}}


def _revision(backend: ServerBackend, asked: Table) -> Revision:
    wanted = asked.need("position", int), asked.get("tree", str)
    for revision in backend.view.index.revisions(asked.need("name", str)):
        if (revision.position, revision.tree) == wanted:
            return revision
    raise NotFound("the registry has no such revision now", "Run the command again.")
