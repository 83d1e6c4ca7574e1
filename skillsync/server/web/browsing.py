"""The front page: search, folders and tags."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple
from weakref import WeakKeyDictionary

from starlette.requests import Request

from skillsync.hosting.server_backend import ServerBackend
from skillsync.hosting.view import ReaderView
from skillsync.registry.search.searcher import Query
from skillsync.server.web import links
from skillsync.server.web.pages import Page, Pager
from skillsync.skill import paths
from skillsync.support.errors import UsageError

_ORDERS = {"name": "Name", "updated": "Newest", "uses": "Most used", "reliability": "Most reliable"}
_MAX_HITS = 300
_MAX_FOLDERS = 100
_FEW_FOLDERS = 20
_MAX_LABELS = 20


class _Facets(NamedTuple):
    total: int
    folders: dict[str, int]
    tags: list[tuple[str, int]]
    categories: list[tuple[str, int]]


_facets: WeakKeyDictionary[ReaderView, _Facets] = WeakKeyDictionary()


def front_page(request: Request, backend: ServerBackend) -> Page:
    given, pager = request.query_params, Pager(request)
    text, tags = given.get("q", "").strip(), given.getlist("tag")[:_MAX_LABELS]
    folder, category = given.get("folder") or None, given.get("category") or None
    if (order := given.get("order") or "name") not in _ORDERS:
        raise UsageError(f"there is no order {order}", f"Choose from {', '.join(_ORDERS)}.")
    if text:
        found = backend.search(Query(text, tags, category, folder, min(pager.end + 1, _MAX_HITS)))
    else:
        found = backend.skills(folder, tags, category, order)
    facets = _facets.get(backend.view) or _facets.setdefault(backend.view, _count_facets(backend))
    return Page(
        "front",
        skills=[(one, links.address_of(backend.view, one.revision)) for one in pager.take(found)],
        fork_of=request.scope["site"].forks.known,
        total=len(found),
        pager=pager,
        last=None if text else math.ceil(len(found) / pager.size),
        text=text,
        folder=folder,
        tags=tags,
        category=category,
        order=order,
        orders=_ORDERS,
        facets=facets,
        folders=_folders_to_show(facets.folders, folder or ""),
        notes=[],  # broken skills are skipped, which is no news to someone browsing
    )


def _count_facets(backend: ServerBackend) -> _Facets:
    skills = [one.revision for one in backend.skills()]
    folders = Counter(folder for skill in skills for folder in paths.folders_of(skill.locations))
    return _Facets(
        len(skills),
        dict(sorted(folders.items(), key=lambda pair: pair[0].split("/"))),
        _most_common(tag for skill in skills for tag in skill.traits.tags),
        _most_common(skill.traits.category for skill in skills if skill.traits.category),
    )


def _most_common(labels: Iterable[str]) -> list[tuple[str, int]]:
    """Count the commonest labels, ignoring case. Each is shown as it was first written."""
    spelling: dict[str, str] = {}
    counts = Counter(spelling.setdefault(label.lower(), label) for label in labels)
    return sorted(counts.most_common(_MAX_LABELS), key=lambda pair: pair[0].lower())


def _folders_to_show(folders: dict[str, int], current: str) -> list[tuple[str, int]]:
    """Return all of a small tree. Of a large one, the way to `current` and what fits beside it."""
    if len(folders) <= _FEW_FOLDERS:
        return list(folders.items())
    near = [folder for folder in folders if paths.within(current, paths.parent(folder))]
    nearest = sorted(near, key=lambda f: (not paths.within(current, f), -f.count("/"), -folders[f]))
    kept = set(nearest[:_MAX_FOLDERS])
    return [(folder, folders[folder]) for folder in near if folder in kept]
