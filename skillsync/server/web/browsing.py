"""The front page: search, folders and tags."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

from starlette.requests import Request

from skillsync.hosting.server_backend import ServerBackend
from skillsync.hosting.view import ReaderView
from skillsync.registry.outcomes import trend
from skillsync.registry.outcomes.trend import Point
from skillsync.registry.rollouts.stages import Stages
from skillsync.registry.search import ranking
from skillsync.registry.search.ranking import Hit
from skillsync.registry.search.searcher import Query
from skillsync.server.web import links
from skillsync.server.web.pages import Page, Pager
from skillsync.skill import paths
from skillsync.support import events
from skillsync.support.errors import UsageError
from skillsync.workspace.browse.browse import Rated

_ORDERS = {"name": "Name", "updated": "Newest", "uses": "Most used", "reliability": "Most reliable"}
_MAX_HITS = 300
_MAX_FOLDERS = 100
_FEW_FOLDERS = 20
_MAX_LABELS = 20
_EVERYTHING = Query("", limit=_MAX_HITS)


class _Counts(NamedTuple):
    """How many of the skills that fit some filters are in each folder, or have each label."""

    total: int
    folders: dict[str, int]
    tags: list[tuple[str, int]]
    categories: list[tuple[str, int]]
    is_cut_off: bool
    """Whether these are only the best hits of a search, so that each may be higher."""


_unfiltered: WeakKeyDictionary[ReaderView, _Counts] = WeakKeyDictionary()


def front_page(request: Request, backend: ServerBackend) -> Page:
    given, pager = request.query_params, Pager(request)
    text, tags = given.get("q", "").strip(), tuple(given.getlist("tag")[:_MAX_LABELS])
    category, folder = given.get("category") or None, given.get("folder") or None
    chosen = Query(text, tags, category, folder, _MAX_HITS)
    if (order := given.get("order") or "name") not in _ORDERS:
        raise UsageError(f"there is no order {order}", f"Choose from {', '.join(_ORDERS)}.")

    search = cache(backend.search)

    @cache
    def find(filters: Query) -> Sequence[Rated | Hit]:
        if filters.text:
            return search(filters)
        return backend.skills(filters.folder, filters.tags, filters.category, order)

    @cache
    def count(filters: Query) -> _Counts:
        if filters != _EVERYTHING:
            return _count(find(filters), is_search=bool(filters.text))
        if backend.view not in _unfiltered:
            _unfiltered[backend.view] = _count(find(filters), is_search=False)
        return _unfiltered[backend.view]

    with events.listening(said := events.Collector()):
        all_weak = bool(text) and ranking.all_weak(search(chosen))
    # A link to a folder or a category takes the place of the chosen one, and a tag is added.
    found, by_folder = find(chosen), count(chosen._replace(folder=None))
    return Page(
        "front",
        skills=[(one, links.address_of(backend.view, one.revision)) for one in pager.take(found)],
        all_weak=all_weak,
        fall_of=partial(_fall, backend.view),
        stage_of=Stages(backend.view).of,
        fork_of=request.scope["site"].forks.known,
        total=len(found),
        pager=pager,
        last=math.ceil(len(found) / pager.size),
        **chosen._asdict(),
        order=order,
        orders=_ORDERS,
        has_skills=bool(count(_EVERYTHING).total),
        by_folder=by_folder,
        by_category=count(chosen._replace(category=None)),
        by_tag=count(chosen),
        folders=_folders_to_show(by_folder.folders, folder or ""),
        notes=said.notes,  # not that broken skills are skipped, which is no news here
    )


def _fall(view: ReaderView, skill: Rated | Hit) -> Point | None:
    """Return the revision at which a skill's success fell, if that still stands."""
    if skill.score.tally == skill.score.own:  # no other revision was used
        return None
    return trend.for_skill(view, skill.revision, view.scores()).regression


def _count(found: Sequence[Rated | Hit], *, is_search: bool) -> _Counts:
    skills = [one.revision for one in found]
    folders = Counter(folder for skill in skills for folder in paths.folders_of(skill.locations))
    return _Counts(
        len(skills),
        dict(sorted(folders.items(), key=lambda pair: pair[0].split("/"))),
        _most_common(tag for skill in skills for tag in skill.traits.tags),
        _most_common(skill.traits.category for skill in skills if skill.traits.category),
        is_search and len(skills) == _MAX_HITS,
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
