"""`skillsync.lock`: exactly what the manifest resolved to."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from skillsync.git.hosts import source_syntax
from skillsync.skill import pin, requirements
from skillsync.skill.pin import Pin
from skillsync.support import files, flat_toml, formats
from skillsync.support.errors import BadSkill, Error, UsageError
from skillsync.workspace.state import lock_graph
from skillsync.workspace.state.lock_entry import LockEntry
from skillsync.workspace.state.manifest import Manifest, Subscription

# A release that knows only format 1 would drop the dependencies as unwanted.
_WITH_DEPENDENCIES = 2
_HINT = "Restore it from Git, or delete it and run `skillsync install` to lock the newest skills."
_HEADER = "# Written by skillsync. Commit this file; change it with `skillsync update`.\n"


class LockedSubscription(NamedTuple):
    """A subscription as it stood when its skills were locked."""

    registry: str
    requested: str
    exclude: tuple[str, ...]
    unknown: dict[str, Any]

    def is_of(self, subscription: Subscription, manifest: Manifest) -> bool:
        same_registry = manifest.is_at(subscription.registry, self.registry)
        return same_registry and self.requested == subscription.label


class Lock(NamedTuple):
    entries: dict[str, LockEntry]
    subscriptions: tuple[LockedSubscription, ...]
    unknown: dict[str, Any]
    exists: bool = False
    is_merged: bool = False
    """Whether the file still has the conflict that this settles."""

    def followed(self, manifest: Manifest, subscription: Subscription) -> LockedSubscription | None:
        """Return the locked form of a subscription, unless that has changed since."""
        for one in self.subscriptions:
            if one.is_of(subscription, manifest) and set(one.exclude) == set(subscription.exclude):
                return one
        return None


# Sync reads a lock once to fetch and again to resolve, and the daemon does so in every pass.
_last_read: dict[Path, tuple[str, Lock]] = {}


def load(path: Path, *, merging: Manifest | None = None) -> Lock:
    """Read a lock. With a manifest for `merging`, both sides of a Git conflict are combined."""
    content = formats.read_text(path, _HINT)
    if content is None:
        return Lock({}, (), {})
    if not formats.has_conflict(content):
        last = _last_read.get(path)
        if last is None or last[0] != content:
            last = _last_read[path] = content, parse(content, path)
        return last[1]
    if merging is None:
        raise Error(
            f"{path} has unresolved merge conflict markers",
            "Mend the manifest, then run `skillsync install`, which merges the lock.",
        )
    from skillsync.workspace.state import lock_conflict  # it loads the code that runs Git

    sides = [parse(side, path) for side in lock_conflict.sides(path, content)]
    return merge(merging, *sides)


def merge(manifest: Manifest, ours: Lock, theirs: Lock, base: Lock | None = None) -> Lock:
    """Combine two locks, taking every entry whole from one of them.

    Where both changed a skill, the entry that answers the manifest wins, then the one that suits
    more of the skills that require it, and then the later one.
    """
    entries = {}
    of_both = (*ours.entries.values(), *theirs.entries.values())
    requiring = [entry.requires for entry in of_both if entry.requires]
    for name in sorted({*ours.entries, *theirs.entries}):
        both = [ours.entries.get(name), theirs.entries.get(name)]
        old = base.entries.get(name) if base else None
        changed = [entry for entry in both if entry != old] or both
        present = [entry for entry in both if entry]
        if not any(changed) and name not in manifest.skills and not present[0].is_dependency:
            continue  # one side removed it, and the other left it alone
        entries[name] = max(
            present,
            key=lambda e: (
                satisfies(e, manifest),
                e in changed,
                _requirements_met(e.pin, requiring),
                e.pin.revision or 0,
            ),
        )
    both_sides = Lock({}, (*ours.subscriptions, *theirs.subscriptions), {})
    followed = (both_sides.followed(manifest, one) for one in manifest.subscriptions)
    unknown = theirs.unknown | ours.unknown
    return Lock(entries, tuple(filter(None, followed)), unknown, exists=True, is_merged=True)


def _requirements_met(locked: Pin, requiring: list[tuple[str, ...]]) -> int:
    required = set(lock_graph.requirements_on(requiring, locked.name))
    return sum(one.allows(locked.revision, locked.version) for one in required)


def parse(content: str, path: Path) -> Lock:
    table = formats.parse(
        content, path, _HINT, numbered=True, syntax="toml", newest=_WITH_DEPENDENCIES
    )
    entries: dict[str, LockEntry] = {}
    for block in table.tables("skill"):
        locked = pin.read(block)
        if locked.name in entries:
            raise block.wrong("name", f"lists {locked.name} twice")
        unknown = _without(block.data, *Pin._fields, "requested", "dependencies")
        requested, requires = block.need("requested", str), read_requirements(block)
        entries[locked.name] = LockEntry(locked, requested, requires, unknown)
    subscriptions = tuple(
        LockedSubscription(
            one.need("registry", str),
            one.get("requested", str) or "*",
            one.strings("exclude"),
            _without(one.data, "registry", "requested", "exclude"),
        )
        for one in table.tables("subscription")
    )
    for address in {e.pin.registry for e in entries.values()} | {s.registry for s in subscriptions}:
        try:
            source_syntax.parse(address, path.parent)
        except UsageError as error:
            raise table.wrong("registry", f"is wrong: {error.message}") from None
    unknown = _without(table.data, "format", "skill", "subscription")
    return Lock(entries, subscriptions, unknown, exists=True)


def save(path: Path, lock: Lock) -> None:
    number = _WITH_DEPENDENCIES if has_dependencies(lock.entries) else formats.FORMAT
    blocks = [_HEADER + flat_toml.lines({"format": number, **lock.unknown})]
    for one in lock.subscriptions:
        values = {
            "registry": one.registry,
            "requested": one.requested,
            "exclude": sorted(one.exclude) or None,
        }
        blocks.append("[[subscription]]\n" + flat_toml.lines(values | one.unknown))
    for _, entry in sorted(lock.entries.items()):
        values = entry.pin.as_json() | {"requested": entry.requested}
        values["dependencies"] = list(entry.requires) or None
        blocks.append("[[skill]]\n" + flat_toml.lines({**values, **entry.unknown}))
    files.replace(path, "\n".join(blocks).encode())


def stale(lock: Lock, manifest: Manifest) -> dict[str, str]:
    """Return where the lock no longer matches the manifest, and why. Needs no network."""
    reasons = {}
    for name in {**manifest.skills, **lock.entries}:
        entry = lock.entries.get(name)
        if entry is None:
            reasons[name] = "it is in the manifest but not in the lock"
        elif not satisfies(entry, manifest):
            changed = name in manifest.skills
            reasons[name] = f"its manifest entry {'has changed' if changed else 'is gone'}"
    if has_dependencies(lock.entries):
        reasons = lock_graph.faults(lock.entries) | reasons
    for subscription in manifest.subscriptions:
        if lock.followed(manifest, subscription) is None:
            reasons[f"{subscription.registry}:*"] = (
                f"the subscription to {subscription} is new or changed"
            )
    if len(lock.subscriptions) > len(manifest.subscriptions):
        reasons["*"] = "a subscription is gone"
    return reasons


def satisfies(entry: LockEntry, manifest: Manifest) -> bool:
    name = entry.pin.name
    if asked := manifest.skills.get(name):
        same_request = entry.requested == asked.request(name)
        return same_request and manifest.is_at(asked.registry, entry.pin.registry)
    if entry.is_dependency:
        return manifest.registry_at(entry.pin.registry) is not None
    return covering(entry, manifest) is not None


def has_dependencies(entries: Mapping[str, LockEntry]) -> bool:
    return any(entry.requires or entry.is_dependency for entry in entries.values())


def read_requirements(table: formats.Table) -> tuple[str, ...]:
    written = table.strings("dependencies")
    try:
        for requirement in written:
            requirements.parse(requirement)
    except BadSkill as error:
        raise table.wrong("dependencies", f"is wrong: {error.message}") from None
    return written


def covering(entry: LockEntry, manifest: Manifest) -> Subscription | None:
    """Return the subscription that asked for `entry`, if it still does."""
    for one in manifest.subscriptions:
        asked = one.label == entry.requested and entry.pin.name not in one.exclude
        if asked and manifest.is_at(one.registry, entry.pin.registry):
            return one
    return None


def _without(data: dict[str, Any], *known: str) -> dict[str, Any]:
    others = data.keys() - known
    return {key: value for key, value in data.items() if key in others} if others else {}
