"""Asking the registries what `update` would bring."""

from typing import Any, Literal, NamedTuple

from skillsync.registry import cache
from skillsync.registry.read import which
from skillsync.registry.read.pool import Pool
from skillsync.registry.revision import Revision
from skillsync.registry.solver.offers import Offers
from skillsync.registry.yanks import Yanked
from skillsync.skill import requirements, versions
from skillsync.skill.pin import Pin
from skillsync.skill.reference import Reference
from skillsync.support.errors import Error, NotFound, RemoteError
from skillsync.workspace.commands import operations, status
from skillsync.workspace.resolve import candidates, subscriptions
from skillsync.workspace.state import lock, manifest, pools
from skillsync.workspace.state.location import Workspace
from skillsync.workspace.state.lock import Lock
from skillsync.workspace.state.manifest import Manifest, ManifestEntry

Verdict = Literal["outdated", "pinned", "new", "removed", "yanked", "broken", "unknown"]


class OutdatedSkill(NamedTuple):
    name: str
    registry: str
    verdict: Verdict
    locked: Pin | None = None
    wanted: Revision | None = None
    """What `update` would take, when that is not the locked revision."""
    latest: Revision | None = None
    error: Error | None = None
    bound: bool = False
    """Whether another skill's range keeps it from the latest."""

    def as_json(self, wanted: Manifest) -> dict[str, Any]:
        shown = self.latest or Revision(self.name, "", None)
        known = shown.as_json(self.registry) | (self.locked.as_json() if self.locked else {})
        allowed = self.wanted.number if self.wanted else self.locked and self.locked.revision
        return known | {
            "registry": self.registry,
            **status.usage(wanted, self.registry, self.name),
            "status": self.verdict,
            "wanted": allowed,
            "latest": self.latest and self.latest.number,
            "wanted_version": self.wanted.version if self.wanted else known["version"],
            "latest_version": self.latest and self.latest.version,
            "problem": self.error and str(self.error),
        }


@cache.self_mending
def outdated(workspace: Workspace) -> list[OutdatedSkill]:
    """A row for each skill that is not simply the newest."""
    wanted, locked = manifest.load(workspace.manifest), lock.load(workspace.lock)
    operations.require_manifest(workspace, wanted)
    if lock.stale(locked, wanted):
        raise Error(f"{workspace.lock} is missing or stale", "Run `skillsync install` first.")
    pool, rows = pools.for_manifest(wanted), []
    for name, entry in locked.entries.items():
        want = wanted.skills.get(name) or ManifestEntry(
            wanted.registry_at(entry.pin.registry) or ""
        )
        if row := _check(pool, wanted, want, entry.pin):
            rows.append(_as_required(pool, wanted, locked, row))
    for subscription in wanted.subscriptions:
        name = subscription.registry
        try:
            registry = pool.open(wanted.source(name))
            skills = [
                one
                for found in subscriptions.members(registry, subscription).values()
                for one in found
            ]
        except (RemoteError, NotFound) as error:
            if all(row.registry != name for row in rows):
                rows.append(OutdatedSkill("*", name, "unknown", error=error))
            continue
        known = {*locked.entries, *(row.name for row in rows)}
        usable = [
            skill
            for skill in skills
            if skill.name not in known and not (skill.problem or registry.yank_of(skill))
        ]
        rows += [OutdatedSkill(skill.name, name, "new", None, skill, skill) for skill in usable]
    return rows


def _as_required(pool: Pool, wanted: Manifest, locked: Lock, row: OutdatedSkill) -> OutdatedSkill:
    """The ranges of the skills that require one bind it as the manifest's does."""
    asked = (requirements.parse(one) for entry in locked.entries.values() for one in entry.requires)
    required = [need for need in asked if need.name == row.name and need.which]
    binding = list(required)
    if locked.entries[row.name].is_dependency:
        binding.append(requirements.Requirement(row.name))
    if not (binding and row.locked and row.latest):
        return row
    latest, tree = row.latest, row.locked.tree
    row = row._replace(bound=not all(n.allows(latest.number, latest.version) for n in required))
    if not row.wanted:
        return row
    if (want := wanted.skills.get(row.name)) and want.which and want.which.is_by_version:
        binding.append(requirements.Requirement(row.name, want.folder, want.which))
    offered = Offers(pool.open(wanted.source(row.registry))).for_all(binding)
    best = next((r for r in offered if all(n.allows(r.number, r.version) for n in binding)), None)
    if best is None or best.tree == tree:
        return row._replace(verdict="pinned", wanted=None)
    return row._replace(wanted=best)


def _check(pool: Pool, wanted: Manifest, want: ManifestEntry, pin: Pin) -> OutdatedSkill | None:
    source, row = (
        wanted.source(want.registry),
        OutdatedSkill(pin.name, want.registry, "outdated", pin),
    )
    try:
        allowed, fixed = candidates.allowed(pool, source, pin.name, want, pin)
        latest = allowed
        if allowed.number:
            latest = candidates.history_end(
                pool, source, Reference(pin.name, folder=want.folder), pin
            )
            if latest.tree:
                registry = pool.open(source)
                latest = which.choose(registry, latest, None).revision
                if want.which and not versions.is_prerelease(allowed.version):
                    latest = which.latest(registry, latest)
    except NotFound as error:
        return row._replace(
            verdict="yanked" if isinstance(error, Yanked) else "removed", error=error
        )
    except Error as error:
        return row._replace(verdict="unknown", error=error)
    may_move = not fixed or candidates.is_same(allowed, pin)
    if may_move and not candidates.is_settled(pool.open(source), allowed, pin):
        if allowed.problem:
            return row._replace(verdict="broken", latest=latest, error=Error(allowed.problem))
        return row._replace(wanted=allowed, latest=latest)
    if latest.tree is None:
        return row._replace(verdict="removed")
    return None if latest.tree == pin.tree else row._replace(verdict="pinned", latest=latest)
