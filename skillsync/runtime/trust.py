"""Whether a skill may run without being asked about, and the asking."""

from collections.abc import Iterable

from skillsync.git.source import Source
from skillsync.registry.read.pool import Pool
from skillsync.runtime.unit import Unit
from skillsync.support import events, words
from skillsync.support.errors import Error, RemoteError


class NeedsConsent(Error):
    """Nothing has run."""


def doubt(pool: Pool, source: Source, name: str, tree: str | None, *, seen: bool) -> str | None:
    """Why that content is not trusted. `seen` says that it was installed here as a revision."""
    mine = pool.config
    if not mine.trusts(source):
        return f"{source.location} is not a source that you trust"
    if source.is_plain_folder:
        return None
    own_branch = mine.chose_branch(source)
    try:
        registry = pool.open(source if own_branch else source.whole)
    except RemoteError:
        return None if seen and own_branch else "its registry cannot be asked to vouch for it"
    if any(revision.tree == tree for revision in registry.index.revisions(name)):
        return None
    return "its commit is not on the registry's branch"


def require_consent(units: Iterable[Unit]) -> None:
    """One question for all of them, and only where there is someone to answer."""
    doubted: dict[str, dict[str, None]] = {}
    for unit in units:
        if unit.doubt:
            doubted.setdefault(unit.doubt, {})[str(unit)] = None
    if not doubted:
        return
    reasons = "; ".join(f"{words.some(names)}: {why}" for why, names in doubted.items())
    listener = events.listener()
    if not (listener.interactive and listener.confirm(f"{reasons}. Run it as you, this once?")):
        raise NeedsConsent(
            f"nothing was run without your consent: {reasons}",
            "Review it with `skillsync show`, then pass --trust (trust=True in Python) "
            "to run it this once, or run `skillsync registry trust SOURCE`.",
        )
