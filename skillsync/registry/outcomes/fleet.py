"""How many machines share a registry's host."""

from skillsync.git.source import Source
from skillsync.registry.outcomes import sheet, team
from skillsync.registry.read.pool import Pool
from skillsync.support.errors import RemoteError

_MOST_ESTIMATED = 2000


def size(source: Source) -> int:
    """Return what `machines` in `registry.toml` says, or else an estimate. It reads the cache."""
    if source.path or not source.has_history:  # there is no Git host to spare
        return 1
    try:
        stated = Pool(cached=True).open(source if source.server else source.whole).policy().machines
    except RemoteError:  # it has not been fetched yet
        return 1
    if stated:
        return stated
    # One server writes for many people, and one CI account from many short-lived machines.
    refs = team.seen(source)
    machines = {sheet.machine(ref) for ref in refs}
    people = {sheet.owner(ref) for ref in refs}
    return estimate(min(len(machines), len(people)))


def estimate(writers: int) -> int:
    """Return the machines to assume, in whole hundreds, when that many have shared outcomes."""
    return min(writers // 100 * 100, _MOST_ESTIMATED) or 1
