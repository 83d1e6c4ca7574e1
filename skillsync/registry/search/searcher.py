"""Searching one registry."""

import threading
from collections.abc import Callable, Mapping, Sequence
from functools import cache as memoized
from functools import lru_cache, partial
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from skillsync.registry import cache
from skillsync.registry.outcomes.scores import Scores
from skillsync.registry.read.lookup import in_folder
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.registry.search import corpus, ranking, relevance, terms
from skillsync.registry.search.corpus import Listed
from skillsync.registry.search.matcher import Admitting, Corpus, Matcher
from skillsync.registry.search.postings import AllPostings, ViewPostings
from skillsync.registry.search.ranking import Hit
from skillsync.registry.search.relevance import Rarity
from skillsync.registry.search.store import VERSION, Key, SearchIndex
from skillsync.support import events, folders
from skillsync.support.errors import CacheDamaged

if TYPE_CHECKING:
    from skillsync.embedding.vectors import Similarities

T = TypeVar("T")

_MOST_PARTS = 64


class Query(NamedTuple):
    text: str
    tags: Sequence[str] = ()
    category: str | None = None
    folder: str | None = None
    limit: int = 10
    page_size: int | None = None
    """For a caller that shows the hits a page at a time, and asks again for each."""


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
        self._whole: Corpus
        self._part: Callable[[Registry], Corpus]
        self._seen: object = None
        self._usable: tuple[object, Listed] = (None, {})

    def update(self) -> None:
        """Catch up now, so that no query has to."""
        if not self.registry.has_history:
            with self._lock:
                self._seen = None
        self._read(lambda: None)

    def move_to(self, registry: Registry, skills: Listed) -> None:
        """Catch up with a later state of the registry, whose `corpus.usable` is `skills`."""
        with self._lock:
            self.registry, self._usable = registry, ((registry.tip, registry.known.yanks), skills)
        self.update()

    def close(self) -> None:
        with self._lock:
            self._close()

    def rarity(self, text: str) -> Rarity:
        said = terms.of_query(text)
        return self._read(lambda: relevance.rarity(self._whole.postings, said))

    def listed(self, view: Registry | None = None) -> Listed:
        """Return the skills that can be found, in the whole registry or in one view of it."""
        return self._read(lambda: self._corpus(view).listed)

    def search(
        self,
        query: Query,
        scores: Scores,
        *,
        view: Registry | None = None,
        rarity: Rarity | None = None,
        similarities: "Similarities | None" = None,
    ) -> list[Hit]:
        """Return the best hits, best first. Without `similarities`, only words count.

        `view` is the part of this registry that one reader may see. Only the revisions that it
        lists are matched, weighed and returned.

        Hits from several registries can be compared when each is given their pooled `rarity`.
        """
        registry = view or self.registry

        def run() -> list[Hit]:
            part = self._corpus(view)
            matcher = Matcher(query.text, registry, part, scores, rarity, similarities)
            admitted, limit = _admitting(query, part.skills), min(query.limit, len(part.skills))
            hits: list[Hit] = []
            # Deprecated skills get only the places that the others leave.
            for tier in _tiers(admitted, registry) if registry.deprecated else [admitted]:
                if places := limit - sum(not hit.is_filler for hit in hits):
                    hits += matcher.best(tier, places)
            return ranking.best(hits, limit)

        return self._read(run)

    def _corpus(self, view: Registry | None) -> Corpus:
        return self._part(view) if view else self._whole

    def _read(self, action: Callable[[], T]) -> T:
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

    def _attempt(self, action: Callable[[], T]) -> T:
        state = self.registry.tip, self.registry.known.yanks
        if self._store and self._store.is_current():
            with self._store.reading() as version:
                if self._seen == (state, version):
                    return action()
        with cache.sealed(self.path):
            return self._after_catching_up(action)

    def _after_catching_up(self, action: Callable[[], T]) -> T:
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
                self._remember(store, skills, ids)
                self._seen = state, version
                return action()
        # The query shares the transaction, or another process could write in between.
        read = version
        with store.writing() as version:
            ids = ids if version == read else store.ids()
            corpus.update_store(store, self.registry, skills, ids)
            self._remember(store, skills, ids)
            result = action()
        self._seen = state, version
        return result

    def _remember(self, store: SearchIndex, listed: Listed, ids: Mapping[Key, int]) -> None:
        named: dict[str, list[int]] = {}
        for (name, _), id in ids.items():
            named.setdefault(name, []).append(id)
        postings = AllPostings(store, len(ids))
        skills = {id: listed[key] for key, id in ids.items()}
        self._whole = Corpus(postings, skills, listed, ids, named)
        self._part = lru_cache(_MOST_PARTS)(partial(_part, self._whole, postings))

    def _close(self) -> None:
        if self._store:
            self._store.close()
        self._store = self._seen = None


def _admitting(query: Query, skills: Mapping[int, Revision]) -> Admitting:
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


def _tiers(admitted: Admitting, registry: Registry) -> list[Admitting]:
    """Split the admitted skills in two, with the deprecated ones in the second part."""

    def in_tier(last: bool, id: int) -> Revision | None:
        skill = admitted(id)
        return skill if skill and (registry.deprecation_of(skill) is not None) == last else None

    return [partial(in_tier, False), partial(in_tier, True)]


def _part(whole: Corpus, postings: AllPostings, view: Registry) -> Corpus:
    """Return the corpus of one view, each skill as that view describes it."""
    listed = {key: skill for key, skill in corpus.usable(view).items() if key in whole.ids}
    skills = {whole.ids[key]: skill for key, skill in listed.items()}
    return Corpus(ViewPostings(postings, skills.keys()), skills, listed, whole.ids, whole.named)
