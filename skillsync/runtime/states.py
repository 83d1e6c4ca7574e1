"""Showing and clearing state. Neither asks a registry: the skill may be long gone from it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from skillsync.registry.allowed_sources import NotAllowed
from skillsync.runtime import store
from skillsync.runtime.store import Slot
from skillsync.skill import reference
from skillsync.support import words
from skillsync.support.errors import RemoteError, UsageError
from skillsync.workspace.browse.browse import Scope

Renamed = dict[tuple[str, str], str]
"""The present name of each renamed skill, by its repository and a former name."""


def show(scope: Scope, text: str | None, key: str | None) -> list[dict[str, Any]]:
    renamed = _renamed(scope)
    name, fits = _filter(scope, text, key, renamed)
    stored: Sequence[str | None] = _stored_names(name, renamed) if name else [None]
    found = [one for first in stored for one in store.read(first, key) if fits(one.slot)]
    names = _names(scope)
    return [
        _slot_json(slot, names, renamed) | {"version": version, "updated": updated, "state": value}
        for slot, version, value, updated in found
    ]


def clear(scope: Scope, text: str, key: str | None, *, dry_run: bool) -> list[dict[str, Any]]:
    """Delete a skill's state for `key`, or for every key. A run in progress finishes first."""
    renamed = _renamed(scope)
    name, fits = _filter(scope, text, key, renamed)
    slots = (slot for first in _stored_names(name or "", renamed) for slot in store.slots(first))
    found = [slot for slot in slots if fits(slot) and key in (None, slot.key)]
    names = _names(scope)
    if len(homes := sorted({names.get(slot.registry, slot.registry) for slot in found})) > 1:
        raise UsageError(
            f"skills named {name} have state from {words.some(homes)}",
            "Choose one with --from SOURCE.",
        )
    if len(origins := sorted({slot.origin for slot in found})) > 1:
        raise UsageError(
            f"skills named {name} have state: those first published in {words.some(origins)}",
            f"Choose one, as in {origins[-1]}/{name}.",
        )
    if not dry_run:
        for slot in found:
            store.delete(slot)
    return [_slot_json(slot, names, renamed) for slot in found]


def _filter(
    scope: Scope, text: str | None, key: str | None, renamed: Renamed
) -> tuple[str | None, Callable[[Slot], bool]]:
    if key is not None:
        store.check_key(key)
    wanted = None if text is None else reference.parse(text)
    if wanted and wanted.which:
        raise UsageError(f"every revision of {wanted.name} shares its state", "Leave out the @.")
    named = (wanted.registry if wanted else None) or scope.source
    pool = scope.pool(cached=True)
    repository = pool.config.current(pool.source(named)).repository if named else None
    folder = wanted.folder if wanted else None

    def fits(slot: Slot) -> bool:
        is_there = not folder or f"/{folder}/" in f"/{slot.origin}/"
        new_name = renamed.get((slot.registry, slot.skill))
        is_named = not wanted or wanted.name in (slot.skill, new_name)
        return is_named and is_there and repository in (None, slot.registry)

    return wanted.name if wanted else None, fits


def _names(scope: Scope) -> dict[str, str]:
    pool = scope.pool(cached=True)
    return {one.repository: pool.name_of(one) or str(one) for one in reversed(pool.known())}


def _renamed(scope: Scope) -> Renamed:
    pool, found = scope.pool(cached=True), {}
    for source in (one for one in pool.known() if one.has_history):
        with suppress(RemoteError, NotAllowed):  # it is not in the cache, or may not be read
            for name, end in pool.open(source).renamed().items():
                found[source.repository, name] = end.naming.renamed_to or name
    return found


def _stored_names(name: str, renamed: Renamed) -> list[str]:
    """Return the names under which the state of a skill may be kept, which is its first."""
    return sorted({name, *(old for (_, old), new in renamed.items() if new == name)})


def _slot_json(slot: Slot, names: dict[str, str], renamed: Renamed) -> dict[str, Any]:
    return {
        "name": renamed.get((slot.registry, slot.skill), slot.skill),
        "registry": names.get(slot.registry, slot.registry),
        "origin": slot.origin,
        "key": slot.key,
    }
