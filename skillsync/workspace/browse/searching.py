"""Searching the registries that the user can see from where they stand."""

from contextlib import ExitStack, closing

from skillsync.git.source import Source
from skillsync.registry import cache, config
from skillsync.registry.config import Config
from skillsync.registry.search import ranking, relevance, semantic, terms
from skillsync.registry.search.ranking import Hit
from skillsync.registry.search.searcher import Query, Searcher
from skillsync.support import events
from skillsync.support.errors import Error, UsageError
from skillsync.workspace.browse import browse


@cache.self_mending
def search(scope: browse.Scope, query: Query, *, wait: bool = True) -> list[Hit]:
    """Return the best matches: the company's, then those from registries added as public.

    A caller that cannot `wait` is answered by words until search by meaning is ready.
    """
    if query.limit < 1:
        raise UsageError(f"the limit is {query.limit}", "Ask for at least one skill.")
    if len(query.text) > terms.QUERY_CHARACTERS:
        events.warn(f"only the first {terms.QUERY_CHARACTERS:,} characters are searched for")
    if not scope.source and not scope.pool().known():
        raise Error(
            "no registry is set up",
            "Run `skillsync registry add NAME URL`, or `skillsync registry add --suggested` for "
            "well-known public ones.",
        )
    settings = config.load()
    company: list[Hit] = []
    public: list[Hit] = []
    with ExitStack() as stack:
        searchers = [stack.enter_context(closing(Searcher(r))) for r in browse.registries(scope)]
        rarity = relevance.pooled(searcher.rarity(query.text) for searcher in searchers)
        corpora = [(searcher.registry, searcher.listed()) for searcher in searchers]
        meanings = semantic.compare(query.text, corpora, offline=scope.offline, wait=wait)
        for searcher, similarities in zip(searchers, meanings, strict=True):
            scores = browse.scores(searcher.registry, ask=True)
            tier = public if _is_public(settings, searcher.registry.source) else company
            tier.extend(searcher.search(query, scores, rarity=rarity, similarities=similarities))
    return ranking.merge(company, public, query.limit, query.page_size)


def could_suggest() -> bool:
    """Return whether `registry add --suggested` would add anything."""
    added = {source.repository for source in config.load().registries.values()}
    return any(source.repository not in added for source in config.SUGGESTED.values())


def _is_public(settings: Config, source: Source) -> bool:
    added = any(one.repository == source.repository for one in settings.registries.values())
    return added and not settings.trusts(source)
