"""Which skills sync looks after: those named, those subscribed to, and new arrivals."""

from collections.abc import Iterable
from typing import NamedTuple

from skillsync.skill.constraint import Constraint
from skillsync.workspace.resolve.outlook import Outlook
from skillsync.workspace.state import lock
from skillsync.workspace.state.lock import LockEntry
from skillsync.workspace.state.manifest import ManifestEntry, Subscription
from skillsync.workspace.state.workspace_state import WorkspaceState


class Request(NamedTuple):
    name: str
    want: ManifestEntry
    requested: str
    subscription: Subscription | None = None


def gather(stored: WorkspaceState, outlook: Outlook) -> dict[str, Request]:
    manifest, locked = stored.manifest, stored.lock.entries
    found = {name: Request(name, w, w.request(name)) for name, w in manifest.skills.items()}
    # One that stood in for a lock entry leaves with that entry.
    extras = [
        LockEntry(one.pin, one.requested, {})
        for name, one in stored.record.overrides.items()
        if one.base is None and outlook.moving and name not in locked
    ]
    known = [(e.pin.name, lock.covering(e, manifest)) for e in (*locked.values(), *extras)]
    arrivals = [(name, one) for one, members in outlook.members.items() for name in members or ()]
    for name, one in (*known, *arrivals):
        if one and (name not in found or _passes_to(one, found[name], outlook)):
            found[name] = Request(name, ManifestEntry(one.registry), one.label, one)
    every = (*locked.values(), *extras)
    for entry in (one for one in every if one.is_dependency and one.pin.name not in found):
        if registry := manifest.registry_at(entry.pin.registry):
            name = entry.pin.name
            found[name] = Request(
                name, ManifestEntry(registry, _range(name, every)), lock.DEPENDENCY
            )
    return found


def _range(name: str, entries: Iterable[LockEntry]) -> Constraint | None:
    """What binds a stand-in for a yanked dependency."""
    from skillsync.skill import requirements

    asked = (requirements.parse(written) for entry in entries for written in entry.requires)
    return next((need.which for need in asked if need.name == name and need.which), None)


def _passes_to(other: Subscription, request: Request, outlook: Outlook) -> bool:
    """A skill that leaves one subscription goes on following through another."""
    members = outlook.members[request.subscription] if request.subscription else None
    left = members is not None and request.name not in members
    return left and other.registry == request.want.registry
