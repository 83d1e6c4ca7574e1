"""`outdated`: what `update` would lock, beside the lock and the latest revisions."""

from typing import Any, Literal, NamedTuple

from skillsync.registry import cache
from skillsync.registry.revision import Revision
from skillsync.registry.yanks import Yanked
from skillsync.skill import versions
from skillsync.skill.pin import Pin
from skillsync.support.errors import BadSkill, Error, NotDownloaded, NotFound
from skillsync.workspace.commands import copy_json
from skillsync.workspace.driver import driver, problems
from skillsync.workspace.driver.job import InstallOptions, Job
from skillsync.workspace.resolve import advisories, policy
from skillsync.workspace.resolve.advisories import Advisory
from skillsync.workspace.resolve.candidates import Candidates, ReferenceMoved
from skillsync.workspace.resolve.request import InstallRequest
from skillsync.workspace.resolve.resolution import Resolution
from skillsync.workspace.state import lock, lock_graph
from skillsync.workspace.state.location import Workspace
from skillsync.workspace.state.manifest import Manifest, ManifestEntry
from skillsync.workspace.state.workspace_state import WorkspaceState

Verdict = Literal[
    "outdated", "pinned", "new", "removed", "yanked", "broken", "deprecated", "unknown"
]


class OutdatedSkill(NamedTuple):
    name: str
    registry: str
    verdict: Verdict
    locked: Pin | None = None
    wanted: Pin | None = None
    """What `update` would lock. None if it would drop the skill."""
    latest: Revision | None = None
    error: Error | None = None
    bound: bool = False
    """Whether dependencies keep it from the latest."""
    advisory: Advisory = Advisory()

    @property
    def is_behind_latest(self) -> bool:
        return bool(self.wanted and self.latest and self.wanted.tree != self.latest.tree)

    @property
    def renamed_to(self) -> str | None:
        return self.latest.name if self.latest and self.latest.name != self.name else None

    def as_json(self, manifest: Manifest) -> dict[str, Any]:
        shown = self.latest or Revision(self.name, "", None)
        known = shown.as_json(self.registry) | (self.locked.as_json() if self.locked else {})
        return known | {
            "registry": self.registry,
            **copy_json.usage(manifest, self.registry, self.name),
            "status": self.verdict,
            **self.advisory.as_json(),
            "renamed_to": self.renamed_to,
            "wanted": self.wanted and self.wanted.revision,
            "latest": self.latest and self.latest.number,
            "wanted_version": self.wanted and self.wanted.version,
            "latest_version": self.latest and self.latest.version,
            "problem": self.error and str(self.error),
        }


@cache.self_mending
def outdated(workspace: Workspace) -> list[OutdatedSkill]:
    """Return a row for each skill that is not simply the newest. Nothing is written."""
    stored = WorkspaceState(workspace)
    job = driver.prepare(stored, policy.UPDATE, _ask, InstallOptions(dry_run=True))
    resolution = driver.resolve(job)
    errors = dict(resolution.failures) | resolution.removed
    arriving = (name for name in resolution.choices if name not in resolution.renamed.values())
    names = dict.fromkeys([*job.request.lock.entries, *arriving])
    rows = [row for name in names if (row := _row(job, resolution, name, errors.get(name)))]
    rows = _with_advisories(job, rows)
    for name in sorted(resolution.unsolved.keys() - names.keys()):
        registry = next(
            (one.registry for one, has in resolution.members.items() if name in has), ""
        )
        rows.append(OutdatedSkill(name, registry, "broken", error=resolution.unsolved[name]))
    for subscription, error in resolution.unlisted.items():
        if all(row.error is not error for row in rows):
            rows.append(OutdatedSkill("*", subscription.registry, "unknown", error=error))
    for registry, error in problems.of_stale_servers(job).items():
        rows.append(OutdatedSkill("*", registry, "unknown", error=error))
    return rows


def _ask(job: Job) -> InstallRequest:
    job.stored.require_manifest()
    if lock.stale(job.request.lock, job.request.manifest):
        path = job.stored.workspace.lock
        raise Error(f"{path} is missing or stale", "Run `skillsync install` first.")
    return job.request


def _with_advisories(job: Job, rows: list[OutdatedSkill]) -> list[OutdatedSkill]:
    """Add to each row its advisory, and a row for each deprecated skill that has none."""
    manifest, by_name = job.request.manifest, {row.name: row for row in rows}
    locked = [entry.pin for entry in job.request.lock.entries.values()]
    for pin, advisory in advisories.among(manifest, locked).items():
        if pin.name in by_name or advisory.deprecation:
            registry = manifest.registry_at(pin.registry) or ""
            row = by_name.get(pin.name) or OutdatedSkill(pin.name, registry, "deprecated", pin, pin)
            by_name[pin.name] = row._replace(advisory=advisory)
    return list(by_name.values())


def _row(job: Job, resolution: Resolution, name: str, error: Error | None) -> OutdatedSkill | None:
    """Compare a skill's lock entry with the resolver's choice, and with its latest revision."""
    manifest, entries = job.request.manifest, job.request.lock.entries
    locked = entries[name].pin if name in entries else None
    choice = resolution.choices.get(resolution.renamed.get(name, name))
    wanted = choice.pin if choice else None
    pin = locked or wanted
    assert pin is not None
    entry = manifest.skills.get(name) or ManifestEntry(manifest.registry_at(pin.registry) or "")
    latest = None
    try:
        latest = _latest(job, entry, pin)
    except Error as failure:
        error = error or (failure if wanted == locked else None)
    row = OutdatedSkill(name, entry.registry, "outdated", locked, wanted, latest)
    if locked is None:
        return row._replace(verdict="new")
    if error and not isinstance(error, ReferenceMoved):
        return row._replace(verdict=_verdict(error), error=error)
    if wanted is None:
        return row._replace(verdict="removed")
    if row.is_behind_latest:
        row = row._replace(bound=_is_bound(resolution, row))
    if wanted != locked:
        return row
    return row._replace(verdict="pinned") if row.is_behind_latest else None


def _latest(job: Job, entry: ManifestEntry, pin: Pin) -> Revision:
    """Return the revision that a skill would get if its manifest entry allowed any release."""
    source, reference = job.request.manifest.source(entry.registry), entry.reference(pin.name)
    candidates = Candidates(
        job.policy, job.fetcher.pool, source, reference, pin
    ).under_present_name()
    if entry.which and pin.revision is None:  # it is on another branch, which has its own latest
        return candidates.best().revision
    wants_releases = entry.which and not versions.is_prerelease(pin.version)
    return candidates.latest_release() if wants_releases else candidates.newest()


def _is_bound(resolution: Resolution, row: OutdatedSkill) -> bool:
    """Return whether requirements, its own or others', keep a skill from its latest revision."""
    assert row.latest is not None
    if row.name in {**resolution.held_back, **resolution.unsolved, **resolution.passed_over}:
        return True
    requires = (choice.requires for choice in resolution.choices.values())
    required = lock_graph.requirements_on(requires, row.name)
    return not all(one.allows(row.latest.number, row.latest.version) for one in required)


def _verdict(error: Error) -> Verdict:
    if isinstance(error, NotFound):
        return "yanked" if isinstance(error, Yanked) else "removed"
    is_broken = isinstance(error, BadSkill) and not isinstance(error, NotDownloaded)
    return "broken" if is_broken else "unknown"
