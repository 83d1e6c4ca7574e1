"""How many machines share a registry's host."""

import time
from functools import lru_cache

from skillsync.git.source import Source
from skillsync.registry import yanks
from skillsync.registry.outcomes import sheet, team
from skillsync.registry.read.pool import Pool
from skillsync.support.errors import RemoteError
from skillsync.support.formats import Table

_MOST_ESTIMATED = 2000
_REMEMBERED_SECONDS = 300


def size(source: Source) -> int:
    """Return what `machines` in `registry.toml` says, or else an estimate. No Git host is asked."""
    if source.path or not source.has_history:  # there is no Git host to spare
        return 1
    try:
        stated = Pool(cached=True).open(source if source.server else source.whole).policy().machines
    except RemoteError:  # it has not been fetched yet
        return 1
    if stated:
        return stated
    if source.server:
        return _from_server(source, "machines")
    # One server writes for many people, and one CI account from many short-lived machines.
    refs = team.seen(source)
    machines = {sheet.machine(ref) for ref in refs}
    people = {sheet.owner(ref) for ref in refs}
    return estimate(min(len(machines), len(people)))


def holding_yanked(source: Source) -> int:
    """Return how many machines last reported that they hold a yanked revision."""
    if source.server:
        return _from_server(source, "holding_yanked")
    return team.count_holding(source, yanks.applying(source).yanks)


def estimate(writers: int) -> int:
    """Return the machines to assume, in whole hundreds, when that many have shared outcomes."""
    return min(writers // 100 * 100, _MOST_ESTIMATED) or 1


def _from_server(source: Source, figure: str) -> int:
    """Ask a team server, which alone sees everyone's refs. Its answer lasts until the next yank."""
    occasion = len(yanks.load(source).yanks), time.time() // _REMEMBERED_SECONDS
    return _ask(source, occasion).need(figure, int)


@lru_cache(maxsize=16)
def _ask(source: Source, occasion: object) -> Table:
    from skillsync.registry.remote.client import Client

    return Client(source).ask("outcomes/fleet")
