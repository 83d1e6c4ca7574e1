"""How far a registry's skills have spread, and which of them anyone uses."""

import time
from functools import cache as memoized
from typing import NamedTuple

from skillsync.registry import cache
from skillsync.registry.admin import role_edits
from skillsync.registry.outcomes import census, reporting, sharing
from skillsync.registry.outcomes.census import Holdings, Usage
from skillsync.registry.outcomes.trend import Trend
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.registry.rollouts import progress
from skillsync.registry.rollouts.progress import Progress
from skillsync.registry.rollouts.stages import Stage
from skillsync.registry.write import destination
from skillsync.support import clock, events
from skillsync.support.errors import Error, RemoteError, UsageError
from skillsync.workspace.browse import browse, inventory, ranking
from skillsync.workspace.browse.browse import Rated, Scope
from skillsync.workspace.state import records


class Unused(NamedTuple):
    skill: Rated
    usage: Usage


@cache.self_mending
def of_skill(scope: Scope, text: str) -> Progress:
    """Return a skill's roll-out. It fails rather than answer from an old inventory."""
    known = browse.pool(stale_ok=False)
    wanted, source = browse.parse_reference(known, scope, text)
    if wanted.which:
        raise UsageError(
            f"say what to do with {wanted}", "Add --release or --halt, or give the name alone."
        )
    registry, last = known.find(wanted, source)
    if stale := registry.staleness():
        raise stale
    sharing.pull(registry.source)
    is_taken = registry.rollouts.takes_inventory_at(last.location)
    holdings = census.holdings(registry, last) if is_taken else Holdings()
    return progress.of_skill(registry, last, holdings)


@cache.self_mending
def under_way(registry_name: str | None) -> tuple[Registry, list[tuple[Revision, Stage]]]:
    """Return a registry, with each skill's newest revision that is staged or halted."""
    registry = destination.open_to_read(registry_name)
    registry.rollouts.check()
    for rule in registry.rollouts.rules:
        role_edits.warn_of_folder(registry, rule.folder, "rule")
    if not registry.rollouts.has_stages:
        return registry, []
    stages = browse.stages(registry)
    found = ((skill, stages.of(skill)) for skill in registry.skills())
    return registry, [(skill, stage) for skill, stage in found if stage.reason]


@cache.self_mending
def trends(scope: Scope, text: str | None) -> list[tuple[Trend, Usage | None]]:
    """Return what `ranking.trends` does, each with its loads unless those cannot be had."""

    @memoized
    def known(registry: Registry) -> dict[str, Usage] | None:
        try:
            return _usage(registry)
        except Error as error:
            events.warn(f"the loads are left out: {error.message}")
            return None

    def of(registry: Registry, skill: Revision) -> Usage | None:
        used = known(registry)
        return None if used is None else used.get(skill.name, Usage())

    def is_loaded(skill: Rated) -> bool:
        return bool((of(skill.registry, skill.revision) or Usage()).loads)

    return [(one, of(one.registry, one.last)) for one in ranking.trends(scope, text, is_loaded)]


@cache.self_mending
def unused(scope: Scope, duration: str) -> list[Unused]:
    """Return the installed skills that nobody has loaded for so long, the costliest first."""
    seconds = clock.parse_duration(duration)
    if seconds is None:
        raise UsageError(f"{duration!r} is not a duration", "Give one such as 12h or 30d.")
    skills = browse.rated(browse.skills(scope), ask=True)
    here = inventory.copies(scope.pool(cached=True), list(records.every())).held
    found = []
    for registry in dict.fromkeys(skill.registry for skill in skills):
        used, installed = _usage(registry), {name for name, _ in here[registry.source.repository]}
        _say_what_is_unknown(registry, used)
        for skill in (one for one in skills if one.registry is registry):
            own = used.get(skill.revision.name, Usage())
            machines = own.machines or int(not installed.isdisjoint(skill.revision.names))
            if machines and (own.last or 0) < time.time() - seconds:
                found.append(Unused(skill, own._replace(machines=machines)))
    return sorted(found, key=lambda one: -one.usage.machines * len(one.skill.revision.description))


def _usage(registry: Registry) -> dict[str, Usage]:
    """Return the use of a registry's skills by name, with what this machine's hooks have seen."""
    reporting.add_loads()
    if registry.source.server and registry.offline:
        raise RemoteError(
            f"only the server knows who loads the skills of {registry.name}",
            "Run the command again with the network.",
        )
    return census.usage(registry)


def _say_what_is_unknown(registry: Registry, used: dict[str, Usage]) -> None:
    if not any(one.loads for one in used.values()):
        events.warn(
            f"no load of any skill in {registry.name} has been reported, so all look unused; "
            "`skillsync setup AGENT` adds the hook that counts them"
        )
    if not registry.rollouts.takes_inventory:
        events.note(
            f"{registry.name} takes no inventory, so only the skills that are installed on this "
            "machine are considered"
        )
