"""Fetching the first group's outcomes before a revision is taken because its delay is over.

Sync's passes, and commands without the network, read only the cache. For them, time stands at the
last such check, so a machine that cannot hear of a halt takes nothing that might have been halted.
"""

import math
import time
from contextlib import suppress
from pathlib import Path
from weakref import WeakKeyDictionary, proxy

from skillsync.git.source import Source
from skillsync.registry import cache, pace
from skillsync.registry.outcomes import fleet, sharing, team
from skillsync.registry.read.registry import Registry
from skillsync.registry.rollouts.stages import Stages
from skillsync.support import formats
from skillsync.support.errors import DamagedFile

_kept: WeakKeyDictionary[Registry, dict[str | None, Stages]] = WeakKeyDictionary()


def stages_for_resolving(registry: Registry) -> Stages:
    """Return the stages by which to choose revisions, which stay the same for a whole command."""
    known = _kept.setdefault(registry, {})
    if registry.tip not in known:
        now = last_check(registry.source) if registry.offline else check(registry.source)
        known[registry.tip] = Stages(proxy(registry), now)
    return known[registry.tip]


def check(source: Source) -> int:
    """Fetch the outcomes, so that passes may take what is due by now. Return that time."""
    now = int(time.time())
    refs = sharing.pull(source).refs
    with cache.locked(_path(source)):
        formats.write_cache(_path(source), {"checked": now, "refs": len(refs)})
    return now


def is_due(registry: Registry) -> bool:
    """Return whether a delay has ended since the last check, and the host can spare another."""
    last, now = last_check(registry.source), time.time()
    if next_due(registry, last) > now:
        return False
    return now - last >= pace.release_spread(fleet.size(registry.source))


def last_check(source: Source) -> int:
    """Return when the outcomes were last fetched for a pass, or 0 if that is not known."""
    with suppress(DamagedFile):  # the next check writes it again
        table = formats.read(_path(source), "")
        # Counts that have rotted are dropped from the cache, and any halt with them.
        if table and (not table.need("refs", int) or team.seen(source)):
            checked = table.need("checked", int)
            return checked if checked <= time.time() else 0
    return 0


def next_due(registry: Registry, since: int) -> float:
    """Return when the first delay ends that had not ended at `since`, or else infinity."""
    dues = [math.inf]
    for seconds in {rule.seconds for rule in registry.rollouts.rules if rule.delay}:
        if (landed := registry.index.first_landing_after(since - seconds)) is not None:
            dues.append(landed + seconds)
    return min(dues)


def _path(source: Source) -> Path:
    return team.path(source).with_name("outcomes-checked.json")
