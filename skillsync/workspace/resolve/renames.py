"""Following skills that their registry has renamed.

The workspace is resolved as if it had always said the new names. A skill that then gets no revision
from after its rename keeps its old name, and the workspace is resolved again.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from skillsync.registry.revision import Revision
from skillsync.support.errors import Error, NotFound, RemoteError
from skillsync.workspace.disk import plan
from skillsync.workspace.resolve import resolver
from skillsync.workspace.resolve.candidates import history_end
from skillsync.workspace.resolve.context import ResolveContext
from skillsync.workspace.resolve.resolution import Resolution
from skillsync.workspace.state import effective_lock, lock
from skillsync.workspace.state.manifest import ManifestEntry
from skillsync.workspace.state.renaming import NewNames


class _Rename(NamedTuple):
    old: str
    new: str
    entry: ManifestEntry
    end: Revision
    """The entry that ends the old name's history."""
    last_number: int
    """That of the last revision under the old name."""

    def precedes(self, number: int | None) -> bool:
        """Return whether a revision came after the rename. One on another branch has no number."""
        return number is None or number > self.last_number


def resolve(context: ResolveContext) -> Resolution:
    """Choose a revision for every skill of a workspace, under a new name where one is due."""
    registries, by_sync = _readable(context), _renamed_by_sync(context)
    # What sync has renamed stays so while its registry cannot be read, or its copy is edited.
    settled = {
        old: new
        for old, new in by_sync.items()
        if _entry(context, old).registry not in registries or _is_edited(context, new)
    }
    found = [one for name in registries for one in _find(context, name) if one.old not in settled]
    if not (found or settled):
        return resolver.resolve(context)
    obstacles = {one.old: why for one in found if (why := _obstacle(context, one))}
    due = [one for one in found if one.old in by_sync or _is_due(context, one)]
    # Where a subscription has both names, the old one simply leaves it.
    told = (one for one in due if one.old in context.manifest.skills or not _has_both(context, one))
    failures = [_failure(one, obstacles[one.old]) for one in told if one.old in obstacles]
    free = [one for one in found if not _has_both(context, one)]
    possible = [one for one in free if one.old not in obstacles]
    moving = [one for one in free if _must_move(context, one) or (one in due and one in possible)]
    while True:
        names = settled | {one.old: one.new for one in moving}
        staying = {one.old: one.new for one in free if one not in moving}
        resolution = resolver.resolve(replace(context, renamed=names, staying=staying))
        stuck = [one for one in moving if not _has_moved(context, one, resolution)]
        # Another skill may have brought the new name in, beside the old one.
        chosen = resolution.choices
        doubled = [o for o in possible if o.old in staying and o.old in chosen and o.new in chosen]
        if not (stuck or doubled):
            resolution.failures += [one for one in failures if one[0] not in names]
            resolution.renamed = names
            return resolution
        failures += [_failure(one, why) for one in stuck if (why := _why_stuck(one, resolution))]
        possible = [one for one in possible if one not in stuck]
        moving = [one for one in (*moving, *doubled) if one not in stuck]
        context = replace(context, asked=context.asked.upgrading(one.old for one in doubled))


def _readable(context: ResolveContext) -> list[str]:
    """Return the registries that resolving will read, and can."""
    names = []
    for name in context.manifest.registries:
        with suppress(Error):  # the resolver reports that
            if _will_read(context, name) and context.open_for_new(name):
                names.append(name)
    return names


def _find(context: ResolveContext, registry_name: str) -> Iterator[_Rename]:
    """Yield the workspace's skills that one registry has renamed."""
    registry, source = context.registry(registry_name), context.manifest.source(registry_name)
    for old, end in registry.renamed().items():
        entry = _entry(context, old)
        if entry.registry != registry_name:
            continue
        if held := context.entries(old):  # it may be a namesake
            with suppress(Error):
                end = history_end(context.fetcher.pool, source, entry.reference(old), held[0].pin)
        if new := end.naming.renamed_to:
            yield _Rename(old, new, entry, end, registry.before_rename(end).number or 0)


def _entry(context: ResolveContext, name: str) -> ManifestEntry:
    """Return what the workspace asks of a skill. For one that it lacks, that names no registry."""
    manifest, held = context.manifest, context.entries(name)
    registry = manifest.registry_at(held[0].pin.registry) if held else None
    return manifest.skills.get(name) or ManifestEntry(registry or "")


def _will_read(context: ResolveContext, registry: str) -> bool:
    """Return whether resolving reads a registry in any case. An uninstall must work offline."""
    manifest, locked = context.manifest, context.request.lock
    if context.policy.lock_only:
        return False
    if context.fetcher.opened(manifest.source(registry)):
        return True
    named = (name for name, entry in manifest.skills.items() if entry.registry == registry)
    held = (name for name, e in locked.entries.items() if manifest.is_at(registry, e.pin.registry))
    if context.policy.upgrade:
        return any(map(context.request.includes, (*named, *held)))
    stale = lock.stale(locked, manifest)
    return any(name in stale and context.request.includes(name) for name in named)


def _renamed_by_sync(context: ResolveContext) -> NewNames:
    stored = context.stored
    if context.policy.unattended and effective_lock.new_names(stored.record.overrides):
        return effective_lock.new_names(stored.effective_lock().overrides)
    return {}


def _must_move(context: ResolveContext, rename: _Rename) -> bool:
    """Return whether a skill was asked for by its new name, or has nothing to stay at."""
    request = context.request
    is_locked = rename.old in request.lock.entries or rename.old in context.overrides
    return rename.new in request.added or (not is_locked and request.includes(rename.old))


def _is_due(context: ResolveContext, rename: _Rename) -> bool:
    """Return whether this command moves a skill forward, and no pin holds it before its rename."""
    request, (old, new, entry, *_) = context.request, rename
    locked = request.lock.entries.get(old)
    is_included = request.includes(old) or request.includes(new)
    has_changed = (
        old in context.manifest.skills and locked and not lock.satisfies(locked, context.manifest)
    )
    is_forward = context.policy.upgrade or old in request.upgrade or has_changed
    is_renewed = locked and lock.covering(locked, context.manifest) in request.renewed
    if not (is_renewed or (is_included and is_forward)):
        return False
    candidates = context.candidates(old, entry).under_present_name()
    try:
        return rename.precedes(candidates.best().revision.number)
    except (NotFound, RemoteError):  # the attempt says why, unless a pin needs no new revision
        return entry.which is None


def _has_moved(context: ResolveContext, rename: _Rename, resolution: Resolution) -> bool:
    choice = resolution.choices.get(rename.new)
    return _must_move(context, rename) or bool(choice and rename.precedes(choice.pin.revision))


def _has_both(context: ResolveContext, rename: _Rename) -> bool:
    """Return whether the workspace had a skill of the new name before this command."""
    named = context.manifest.skills.keys() - context.request.added.keys()
    return rename.new in named or rename.new in context.request.lock.entries


def _is_edited(context: ResolveContext, name: str) -> bool:
    steps = plan.make({}, context.targets, context.manifest, only=[name])
    return any(step.is_draft for step in steps)


def _obstacle(context: ResolveContext, rename: _Rename) -> Error | None:
    """Return what a person must settle before the skill can take its new name here."""
    old, new = rename.old, rename.new
    if _has_both(context, rename):
        return NotFound(f"this workspace has a {new} already", f"Run `skillsync uninstall {old}`.")
    if _is_edited(context, old):
        return NotFound("it keeps its name until you publish or discard your edit")
    for place in (target.path / new for target in context.targets):
        if os.path.lexists(place) and not plan.is_managed(place):
            return Error(f"{place} is in the way", "Move that unmanaged skill, and try again.")
    return None


def _why_stuck(rename: _Rename, resolution: Resolution) -> Error | None:
    errors = (*resolution.failures, *resolution.unsolved.items())
    return next((error for name, error in errors if name == rename.new), None)


def _failure(rename: _Rename, cause: Error) -> tuple[str, Error]:
    """Return why a skill keeps its old name. As for any skill, NotFound fails no `update`."""
    kind = NotFound if isinstance(cause, NotFound) else Error
    return rename.old, kind(f"it {rename.end.farewell}; {cause.message}", cause.hint)
