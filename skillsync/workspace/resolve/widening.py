"""`update --latest`: moving the manifest's ranges to the newest release."""

from collections.abc import Collection
from dataclasses import replace

from skillsync.registry.read import which
from skillsync.skill import constraint, versions
from skillsync.support import events
from skillsync.support.errors import NotFound
from skillsync.workspace.resolve import candidates
from skillsync.workspace.resolve.fetcher import Fetcher
from skillsync.workspace.state.lock import Lock
from skillsync.workspace.state.manifest import Manifest


def to_latest(manifest: Manifest, lock: Lock, fetcher: Fetcher, named: Collection[str]) -> Manifest:
    """A pin to a revision, commit, tag or branch is let go only when its skill is named."""
    skills = dict(manifest.skills)
    for name, want in manifest.skills.items():
        if not want.which or not (name in named if named else want.which.is_by_version):
            continue
        source, entry = manifest.source(want.registry), lock.entries.get(name)
        try:
            free = want._replace(which=None)
            last = candidates.allowed(
                fetcher.pool, source, name, free, entry and entry.pin
            ).revision
        except NotFound:  # the update reports it
            continue
        registry = fetcher.pool.open(source)
        caret = which.compatible(registry, last)
        within = caret and want.which[0] in "^>" and versions.allows(want.which, caret[1:])
        # Someone who asked for a pre-release is ahead of the newest release, not behind it.
        ahead = entry and _is_above(entry.pin.version, caret)
        if not (
            within or (entry and ahead and not which.is_undone(registry, last, entry.pin.tree))
        ):
            skills[name] = want._replace(which=constraint.parse(caret))
            events.note(f"{name}: {want.which} becomes {caret or '*'}")
    return replace(manifest, skills=skills)


def _is_above(label: str | None, caret: str | None) -> bool:
    mine, latest = versions.parse(label or ""), versions.parse((caret or "")[1:])
    return bool(mine and latest and mine > latest)
