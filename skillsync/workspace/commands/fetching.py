"""Bringing the cache up to date for sync: each registry once, whatever uses it."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from skillsync.git import transport
from skillsync.git.source import Source
from skillsync.registry import cache, config, contact
from skillsync.registry.read.large_files import LargeFiles
from skillsync.registry.read.locked_files import LockedFiles
from skillsync.registry.read.pool import Pool
from skillsync.registry.read.registry import Registry, full_mirror
from skillsync.skill.pin import Pin
from skillsync.support.errors import CacheDamaged, Error
from skillsync.workspace.resolve import policy
from skillsync.workspace.resolve.candidates import Candidates
from skillsync.workspace.state import lock, manifest, proposed, records
from skillsync.workspace.state.location import Workspace
from skillsync.workspace.state.manifest import ManifestEntry


@dataclass
class FetchJob:
    source: Source
    """As this user reaches it."""
    pins: set[Pin] = field(default_factory=set)
    entries: set[tuple[str, ManifestEntry]] = field(default_factory=set)
    """Entries that may name a branch or a tag."""


def jobs_by_registry(workspace: Workspace) -> dict[str, FetchJob]:
    """Return a job for each of a workspace's registries that this user has used by hand."""
    wanted, locked = manifest.load(workspace.manifest), lock.load(workspace.lock)
    pool, jobs = Pool(), {}
    for name, written in wanted.sources().items():
        source = pool.reachable(written)
        if contact.may_contact(source, pool.config):
            pins = [e.pin for e in locked.entries.values() if wanted.is_at(name, e.pin.registry)]
            jobs[source.identity] = FetchJob(
                source,
                {pin._replace(registry=str(source)) for pin in pins},
                {
                    (skill, e)
                    for skill, e in wanted.skills.items()
                    if e.registry == name and e.which
                },
            )
    return jobs


def jobs_for(workspaces: Iterable[Workspace]) -> list[FetchJob]:
    """Return one job for each registry that any of the workspaces uses."""
    each = []
    for workspace in workspaces:
        with suppress(Error, OSError):  # its pass reports that
            each.append(jobs_by_registry(workspace))
    return list(combine(each).values())


def sources_in_use() -> list[Source]:
    """Return every source that the user or a workspace uses. Raises if a manifest is damaged."""
    settings = config.load()
    found = list(settings.registries.values())
    for record in records.every():
        found += map(settings.current, manifest.load(record.workspace.manifest).sources().values())
    return found


def combine(jobs: Iterable[dict[str, FetchJob]]) -> dict[str, FetchJob]:
    combined: dict[str, FetchJob] = {}
    for by_registry in jobs:
        for identity, job in by_registry.items():
            merged = combined.setdefault(identity, FetchJob(job.source))
            merged.pins |= job.pins
            merged.entries |= job.entries
    return combined


def is_incomplete(job: FetchJob) -> bool:
    """Return whether a pass has found the cache gone, or without the content of a large file."""
    return not cache.folder(job.source).exists() or bool(LargeFiles(job.source).awaited)


def awaits_verdicts() -> bool:
    """Return whether an edit that was proposed from this machine is still open, as far as known."""
    return any(edit.ending is None for edit in proposed.every())


def check(source: Source) -> None:
    """Raise unless a source on another machine answers."""
    if has_heads(source):
        transport.heads(source)
    else:
        fetch(FetchJob(source))


def has_heads(source: Source) -> bool:
    """Return whether a source can say that it has changed without being fetched."""
    if source.path:
        return True
    if source.server:  # a fetch that brings nothing is one small request
        return False
    if source.may_be_download:  # only a fetch tells a site from a repository
        with suppress(CacheDamaged):
            return source.has_history and full_mirror(source).tip("") is not None
        return False
    return source.has_history


@cache.self_mending
def fetch(job: FetchJob, then: Callable[[Registry], None] = lambda registry: None) -> object:
    """Bring a registry's cache up to date, and return a value that changes with what it holds.

    Raises when the registry cannot be asked. What it lacks is for a pass to report.
    `then` is given the registry once it is up to date.
    """
    pool = Pool(had_skills=lambda source: bool(job.pins) and source == job.source)
    registry = pool.open(job.source)
    if registry.large_files.awaited:
        # Its settings can name any host, and nobody is there to agree to that.
        settings = registry.lfs_settings() if pool.config.trusts(job.source) else None
        registry.large_files.fetch_awaited(settings)
    registry.await_commits({pin.commit for pin in job.pins if pin.commit and pin.revision})
    for name, entry in job.entries:
        with suppress(Error):
            wanted = entry.reference(name)  # as named, since only a pass need ask for its stage
            Candidates(policy.SYNC, pool, job.source, wanted, None, is_named=True).best()
    for pin in job.pins:
        if pin.commit and registry.index.position(pin.commit) is None:
            with suppress(Error):
                LockedFiles(pool, Path()).gather([pin])
    if awaits_verdicts():
        from skillsync.workspace.driver import proposed_edits  # it loads the code for publishing

        proposed_edits.ask_about(registry)
    if stale := registry.staleness():
        raise stale
    then(registry)
    return registry.tip, registry.root, registry.known
