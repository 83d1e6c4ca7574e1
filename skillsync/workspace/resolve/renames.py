"""Following skills that their registry has renamed.

The workspace is resolved as if it had always said the new names. A skill that then gets no revision
from after its rename keeps its old name, and the workspace is resolved again.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from skillsync.registry.revision import Revision
from skillsync.support.errors import Error, NotFound, RemoteError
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
    found = [one for name in registries for one in _find(context, name)]
    # What sync has renamed stays so while its registry cannot be read.
    settled = {
        old: new for old, new in by_sync.items() if _entry(context, old).registry not in registries
    }
    if not (found or settled):
        return resolver.resolve(context)
    manifest, locked = context.manifest, context.request.lock.entries
    taken = {*locked, *manifest.skills.keys() - context.request.added.keys()}
    free = [one for one in found if one.new not in taken]
    moving = [
        one
        for one in free
        if one.old in by_sync or _must_move(context, one) or _is_due(context, one)
    ]
    doubled = (one for one in found if one not in free and one.old in manifest.skills)
    failures = [_beside(one) for one in doubled if _is_due(context, one)]
    while True:
        names = settled | {one.old: one.new for one in moving}
        staying = {one.old: one.new for one in free if one not in moving}
        resolution = resolver.resolve(replace(context, renamed=names, staying=staying))
        stuck = [one for one in moving if not _has_moved(context, one, resolution)]
        if not stuck:
            resolution.failures += failures
            resolution.renamed = names
            return resolution
        failures += [failure for one in stuck for failure in _why_stuck(one, resolution)]
        moving = [one for one in moving if one not in stuck]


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


def _why_stuck(rename: _Rename, resolution: Resolution) -> list[tuple[str, Error]]:
    causes = [error for name, error in resolution.failures if name == rename.new]
    causes += [error for name, error in resolution.unsolved.items() if name == rename.new]
    if not causes:
        return []
    # An unpublished skill is no failure of `update`, under either name.
    kind = NotFound if isinstance(causes[0], NotFound) else Error
    return [(rename.old, kind(f"it {rename.end.farewell}; {causes[0].message}", causes[0].hint))]


def _beside(rename: _Rename) -> tuple[str, Error]:
    message = f"it {rename.end.farewell}, and this workspace has a {rename.new} already"
    return rename.old, NotFound(message, f"Run `skillsync uninstall {rename.old}`.")
