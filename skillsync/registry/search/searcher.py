"""Searching one registry."""

import threading
from collections.abc import Callable, Mapping, Sequence
from functools import cache as memoized
from functools import lru_cache, partial
from typing import NamedTuple, TypeVar

from skillsync.registry import cache
from skillsync.registry.outcomes.scores import Scores
from skillsync.registry.read.lookup import in_folder
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.registry.search import corpus, ranking, relevance, terms
from skillsync.registry.search.postings import AllPostings, Postings, ViewPostings
from skillsync.registry.search.ranking import Hit
from skillsync.registry.search.relevance import Rarity
from skillsync.registry.search.store import VERSION, Key, SearchIndex
from skillsync.support import events, folders
from skillsync.support.errors import CacheDamaged

T = TypeVar("T")
Skills = Mapping[int, Revision]
"""By their ids in the store."""
Admitting = Callable[[int], Revision | None]
"""Gives the skill of an id, if it may be a hit."""

_MOST_PARTS = 64


class Query(NamedTuple):
    text: str
    tags: Sequence[str] = ()
    category: str | None = None
    folder: str | None = None
    limit: int = 10


class Searcher:
    """Searches one registry. Open it once and share it between threads, which take turns.

    Each query first catches up with the registry as last refreshed. A plain folder has no tip to
    tell that by, so call `update` after refreshing one.
    """

    def __init__(self, registry: Registry) -> None:
        self.registry = registry
        view = folders.key(registry.source.branch, registry.source.folder)
        self.path = registry.cache / f"search-{VERSION}-{view}.sqlite"
        self._lock = threading.Lock()
        self._store: SearchIndex | None = None
        self._postings: AllPostings
        self._part: Callable[[Registry], tuple[ViewPostings, Skills]]
        self._seen: object = None
        self._usable: tuple[object, Mapping[Key, Revision]] = (None, {})
        self._skills: dict[int, Revision] = {}
        self._named: dict[str, list[int]] = {}

    def update(self) -> None:
        """Catch up now, so that no query has to."""
        if not self.registry.has_history:
            with self._lock:
                self._seen = None
        self._read(lambda postings: None)

    def move_to(self, registry: Registry, skills: Mapping[Key, Revision]) -> None:
        """Catch up with a later state of the registry, whose `corpus.usable` is `skills`."""
        with self._lock:
            self.registry, self._usable = registry, ((registry.tip, registry.known.yanks), skills)
        self.update()

    def close(self) -> None:
        with self._lock:
            self._close()

    def rarity(self, text: str) -> Rarity:
        said = terms.of_query(text)
        return self._read(lambda postings: relevance.rarity(postings, said))

    def search(
        self,
        query: Query,
        scores: Scores,
        *,
        view: Registry | None = None,
        rarity: Rarity | None = None,
    ) -> list[Hit]:
        """Return the best hits, best first.

        `view` is the part of this registry that one reader may see. Only the revisions that it
        lists are matched, weighed and returned.

        Hits from several registries can be compared when each is given their pooled `rarity`.
        """
        said, name = terms.of_query(query.text), terms.as_name(query.text)

        registry = view or self.registry

        def matches(postings: Postings, admitted: Admitting, limit: int) -> list[Hit]:
            own = relevance.rarity(postings, said)
            found = relevance.scores(postings, said, own, rarity or own, admitted, limit)
            exact = self._named.get(name, [])
            others = sorted(found.keys() - exact, key=found.__getitem__, reverse=True)
            hits: list[Hit] = []
            for id in (*exact, *others):
                value = found.get(id, 0.0)
                at_best = value * (1 + ranking.LIFT)
                out_of_reach = len(hits) >= limit and at_best < hits[limit - 1].relevance
                if out_of_reach and id not in exact:
                    break
                if skill := admitted(id):
                    facts = scores.skill(skill), value, id in exact, is_deprecated(skill)
                    hits.append(Hit(self.registry, skill, *facts))
            return ranking.best(hits, limit)

        def is_deprecated(skill: Revision) -> bool:
            return registry.deprecation_of(skill) is not None

        def run(postings: Postings) -> list[Hit]:
            skills: Skills = self._skills
            if view:
                postings, skills = self._part(view)
            admitted, limit = _admitting(query, skills), min(query.limit, len(skills))
            hits: list[Hit] = []
            # Deprecated skills get only the places that the others leave.
            for tier in _tiers(admitted, is_deprecated) if registry.deprecated else [admitted]:
                if len(hits) < limit:
                    hits += matches(postings, tier, limit - len(hits))
            return hits

        return self._read(run)

    def _read(self, action: Callable[[Postings], T]) -> T:
        with self._lock:
            try:
                return self._attempt(action)
            except CacheDamaged as error:
                # Trying without this one file first spares the mirror, which may be all that
                # someone offline has. Damage elsewhere is raised again, for `self_mending`.
                events.warn(f"{error.message}; rebuilding its search index")
                self._close()
                with cache.locked(self.registry.cache):
                    self.path.unlink(missing_ok=True)
                return self._attempt(action)

    def _attempt(self, action: Callable[[Postings], T]) -> T:
        state = self.registry.tip, self.registry.known.yanks
        if self._store and self._store.is_current():
            with self._store.reading() as version:
                if self._seen == (state, version):
                    return action(self._postings)
        with cache.sealed(self.path):
            return self._after_catching_up(action)

    def _after_catching_up(self, action: Callable[[Postings], T]) -> T:
        if self._store is None or not self._store.is_current():
            self._close()
            if not self.path.parent.is_dir() and self.registry.tip:
                raise CacheDamaged(str(self.registry.cache), "it was deleted")
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._store = SearchIndex(self.path)
        store, state = self._store, (self.registry.tip, self.registry.known.yanks)
        with store.reading() as version:
            self._seen = None
            skills = self._usable[1] if self._usable[0] == state else corpus.usable(self.registry)
            ids = store.ids()
            if ids.keys() == skills.keys():
                self._remember(store, {ids[key]: skill for key, skill in skills.items()})
                self._seen = state, version
                return action(self._postings)
        # The query shares the transaction, or another process could write in between.
        read = version
        with store.writing() as version:
            ids = ids if version == read else store.ids()
            corpus.update_store(store, self.registry, skills, ids)
            self._remember(store, {id: skills[key] for key, id in ids.items()})
            result = action(self._postings)
        self._seen = state, version
        return result

    def _remember(self, store: SearchIndex, skills: dict[int, Revision]) -> None:
        self._postings = AllPostings(store, len(skills))
        self._part = lru_cache(_MOST_PARTS)(partial(_part, self._postings, skills))
        self._skills, self._named = skills, {}
        for id, skill in skills.items():
            self._named.setdefault(skill.name, []).append(id)

    def _close(self) -> None:
        if self._store:
            self._store.close()
        self._store = self._seen = None


def _admitting(query: Query, skills: Skills) -> Admitting:
    """Return a function that gives the skill of an id, if it passes the query's filters."""
    if not (query.folder or query.tags) and query.category is None:
        return skills.get
    inside = None
    if query.folder:
        inside = {one.locations for one in in_folder([*skills.values()], query.folder)}

    @memoized
    def admitted(id: int) -> Revision | None:
        skill = skills.get(id)
        if skill is None or (inside is not None and skill.locations not in inside):
            return None
        return skill if skill.traits.fits(query.tags, query.category) else None

    return admitted


def _tiers(admitted: Admitting, is_last: Callable[[Revision], bool]) -> list[Admitting]:
    """Split the admitted skills in two, with those that are to come last in the second part."""

    def in_tier(last: bool, id: int) -> Revision | None:
        skill = admitted(id)
        return skill if skill and is_last(skill) == last else None

    return [partial(in_tier, False), partial(in_tier, True)]


def _part(whole: AllPostings, every: Skills, view: Registry) -> tuple[ViewPostings, Skills]:
    """Return the postings and the skills of one view, each skill as that view describes it."""
    listed = corpus.usable(view)
    keys = ((id, (skill.name, skill.tree)) for id, skill in every.items())
    skills = {id: listed[key] for id, key in keys if key in listed}
    return ViewPostings(whole, skills.keys()), skills
