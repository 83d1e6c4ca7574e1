"""`update --latest`: moving the manifest's ranges to the newest release."""

from collections.abc import Collection

from skillsync.registry.read import which
from skillsync.skill import constraint, versions
from skillsync.skill.constraint import Constraint
from skillsync.skill.pin import Pin
from skillsync.support import events
from skillsync.support.errors import NotFound
from skillsync.workspace.driver.job import Job
from skillsync.workspace.resolve.candidates import Candidates
from skillsync.workspace.state.manifest import Manifest


def to_latest(job: Job, named: Collection[str]) -> Manifest:
    """Return the manifest with ranges that take each skill's latest release.

    A pin to a revision, commit, tag or branch is let go only when its skill is named.
    """
    manifest = job.request.manifest
    skills = dict(manifest.skills)
    for name, entry in manifest.skills.items():
        if not entry.which or not (name in named if named else entry.which.is_by_version):
            continue
        locked = job.request.lock.entries.get(name)
        pin, source = locked.pin if locked else None, manifest.source(entry.registry)
        candidates = Candidates(job.policy, job.fetcher.pool, source, entry.reference(name), pin)
        candidates = candidates.under_present_name()
        try:
            latest, folder = candidates.latest_release().version, candidates.newest().location
        except NotFound:  # the update reports it
            continue
        caret = versions.caret(latest)
        if (
            caret
            and latest
            and (_covers(entry.which, latest) or _is_ahead(candidates, pin, latest))
        ):
            continue
        if len(candidates.registry.skills(name)) > 1:  # a changed entry is looked up by name
            entry = entry._replace(folder=folder)
        skills[name] = entry._replace(which=constraint.parse(caret))
        events.note(f"{name}: {entry.which} becomes {caret or '*'}")
    return manifest._replace(skills=skills)


def _covers(written: Constraint, latest: str) -> bool:
    return written.kind == "range" and written.allows(None, latest)


def _is_ahead(candidates: Candidates, locked: Pin | None, latest: str) -> bool:
    """Return whether a pre-release is locked that is above the latest release, and still stands."""
    mine, released = versions.parse((locked and locked.version) or ""), versions.parse(latest)
    if not (locked and mine and released and mine > released):
        return False
    return locked.tree in which.not_undone(candidates.allowed(candidates.newest()))
