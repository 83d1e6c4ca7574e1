"""Bringing this machine's report for each registry up to date. `sharing.py` sends it."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

from skillsync.git.hosts import source_syntax
from skillsync.git.source import Source
from skillsync.registry.outcomes import ledger, sharing, spool
from skillsync.registry.outcomes.report import Inventory, Loads, Report
from skillsync.registry.outcomes.spool import Load
from skillsync.registry.read.pool import Pool
from skillsync.registry.read.registry import Registry
from skillsync.support import clock, events, locks
from skillsync.support.errors import Error

_RENEWAL_SECONDS = clock.DAY


def add_loads() -> None:
    """Move the loads that hooks have spooled into their registries' ledgers."""
    if not any(spool.folder().glob("[!.]*")):
        return
    pool = Pool(cached=True)
    with locks.holding(locks.path_for(spool.folder()), "the loads of skills"):
        by_origin: dict[tuple[str, str], dict[Path, Load]] = defaultdict(dict)
        for path, load in spool.waiting():
            by_origin[load.registry, load.root][path] = load
        for (address, root), loads in by_origin.items():
            try:
                _add(pool, pool.reachable(source_syntax.parse(address, Path(root))), loads.values())
            except Error as error:
                events.warn(f"some loads are not counted yet: {error}")
                continue
            for path in loads:
                path.unlink()


def needs_inventory(pool: Pool, source: Source) -> bool:
    """Return whether a registry takes an inventory, or has one that is to be taken back."""
    registry, old = pool.open_default_branch(source), ledger.load(source).report
    if registry.known.damage or registry.rollouts.damage:
        return False
    return registry.rollouts.takes_inventory or bool(old and old.inventory is not None)


def set_inventory(pool: Pool, source: Source, held: Inventory, unsure: Collection[str]) -> None:
    """Put what this machine holds in its report, as far as the registry asks and the user allows.

    The trees that are `unsure` stay in it, since they may be in a workspace that cannot be read.
    """
    registry, old = pool.open_default_branch(source), ledger.load(source).report
    before, inventory = old.inventory if old else None, None
    is_wanted = sharing.is_wanted(pool, source)
    if is_wanted and registry.rollouts.takes_inventory:
        held = held.union(key for key in before or () if key[1] in unsure)
        inventory = frozenset(_asked_for(registry, held)) or None
    if inventory != before or (old and inventory and _is_outdated(registry, old)):
        with ledger.editing(source) as mine:
            loads = mine.report.loads if mine.report else {}
            mine.report, mine.has_new_report = Report(int(time.time()), loads, inventory), is_wanted


def notice(source: Source, *, to_person: bool = True) -> str | None:
    """Return what the inventory shares and with whom, unless a person has been told already."""
    known = ledger.load(source)
    if known.told_of_inventory or known.report is None or known.report.inventory is None:
        return None
    if to_person:
        with ledger.editing(source) as mine:
            mine.told_of_inventory = True
    return (
        f"{sharing.name_of(source)} takes an inventory: this machine shares the name and tree id "
        "of each of its skills that is installed here, with your email and the time, but no path, "
        "project name or task text. Anyone who can read its Git repository can see that, and so "
        f"can a skill's owners. To opt out, set {sharing.SETTING} = false in your config.toml"
    )


def _is_outdated(registry: Registry, report: Report) -> bool:
    """Return whether an unchanged inventory is to be sent again, to show that it still holds."""
    now, made, yanked = time.time(), clock.format_time(report.time), registry.policy().last_yank()
    return abs(now - report.time) >= _RENEWAL_SECONDS or made < yanked <= clock.format_time(now)


def _add(pool: Pool, source: Source, loads: Iterable[Load]) -> None:
    is_wanted = sharing.is_wanted(pool, source)
    with ledger.editing(source) as mine:
        old = mine.report or Report(int(time.time()), {})
        counted = dict(old.loads)
        for load in loads:
            times, last = counted.get(load.name, Loads(0, 0))
            counted[load.name] = Loads(times + 1, max(last, load.time))
        mine.report, mine.has_new_report = old._replace(loads=counted), is_wanted


def _asked_for(registry: Registry, held: Inventory) -> Iterable[tuple[str, str]]:
    """Yield the registry's own skills that lie in a folder whose rule takes an inventory."""
    index = registry.index
    for name, tree in held:
        ends = (*index.placed(name), *index.placed(name, inner=True), *index.unpublished(name))
        own = (end for end in ends if tree not in registry.foreign_trees(end))
        if any(registry.rollouts.takes_inventory_at(end.location) for end in own):
            yield name, tree
