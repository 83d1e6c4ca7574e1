"""Listing the skills that a workspace wants: named, subscribed to, or needed by another."""

from collections.abc import Collection
from typing import NamedTuple

from skillsync.workspace.resolve.context import ResolveContext
from skillsync.workspace.state import lock
from skillsync.workspace.state.lock_entry import DEPENDENCY, LockEntry
from skillsync.workspace.state.manifest import ManifestEntry, Subscription


class Wanted(NamedTuple):
    name: str
    entry: ManifestEntry
    """Its manifest entry, or one that is made up for a subscribed skill or a dependency."""
    requested: str
    """What asks for it, as the lock records that."""
    locked: LockEntry | None
    """Its lock entry, if it may stay at that."""
    upgrade: bool
    """Whether to look for a newer revision."""
    subscription: Subscription | None = None

    @property
    def is_dependency(self) -> bool:
        return self.requested == DEPENDENCY


class WantedSkills:
    def __init__(self, context: ResolveContext) -> None:
        self._request = context.request
        self._manifest = context.manifest
        self._locked = context.request.lock.entries
        self._policy = context.policy
        self._members = context.members
        self._open = context.registry
        self._unlisted = context.resolution.unlisted
        self._overrides = {} if context.policy.lock_only else context.overrides

    def gather(self) -> dict[str, Wanted]:
        # What sync added is wanted too. An override of a lock entry leaves with that entry.
        added = {name: one.entry for name, one in self._overrides.items() if not one.base}
        found = {name: self._named(name, entry) for name, entry in self._manifest.skills.items()}
        for entry in (added | self._locked).values():
            if entry.pin.name not in found and (wanted := self._unnamed(entry)):
                found[wanted.name] = wanted
        for subscription in self._manifest.subscriptions:
            for name in self._offered_by(subscription):
                other = found.get(name)
                if other is None or self._moves_to_subscription(other, subscription):
                    is_same_registry = other and other.entry.registry == subscription.registry
                    locked = other.locked if other and is_same_registry else None
                    found[name] = _subscribed(name, subscription, locked, upgrade=True)
        return found

    def is_resolved_in_full(self, subscription: Subscription) -> bool:
        """Return whether every skill of a subscription is looked for, new ones too."""
        request = self._request
        if subscription in request.renewed:
            return True
        if request.only is not None or self._policy.lock_only:
            return False
        return self._policy.upgrade or not request.lock.followed(self._manifest, subscription)

    def _moves_to_subscription(self, skill: Wanted, subscription: Subscription) -> bool:
        """Return whether a skill passes to a subscription that offers its name.

        A dependency passes within its registry, and a skill whose entry is gone passes to any.
        """
        if not skill.is_dependency or skill.name in self._manifest.skills:
            return False
        is_orphan = skill.locked is not None and not skill.locked.is_dependency
        return is_orphan or skill.entry.registry == subscription.registry

    def _named(self, name: str, entry: ManifestEntry) -> Wanted:
        """Describe a skill that has its own manifest entry."""
        request, locked = self._request, self._locked.get(name)
        requested = entry.request(name)
        if self._policy.lock_only:
            return Wanted(name, entry, requested, locked, upgrade=False)
        if not request.includes(name):
            return Wanted(name, entry, locked.requested if locked else requested, locked, False)
        if locked is None or not lock.satisfies(locked, self._manifest):
            return Wanted(name, entry, requested, None, upgrade=True)
        upgrade = self._policy.upgrade or name in request.upgrade or name in request.added
        return Wanted(name, entry, requested, locked, upgrade)

    def _unnamed(self, entry: LockEntry) -> Wanted | None:
        """Describe an installed skill that has no manifest entry. None if nothing can want it."""
        name, locked = entry.pin.name, self._locked.get(entry.pin.name)
        registry = self._manifest.registry_at(entry.pin.registry)
        subscription = lock.covering(entry, self._manifest)
        is_renewed = subscription in self._request.renewed
        if not (self._request.includes(name) or is_renewed):
            made_up = ManifestEntry(registry or entry.pin.registry)
            return Wanted(name, made_up, entry.requested, locked, False, subscription)
        upgrade = self._policy.upgrade or is_renewed or name in self._request.upgrade
        if not (entry.is_dependency or self._policy.lock_only):
            own, subscription = subscription, self._subscription_for(entry, subscription, upgrade)
            if subscription and subscription != own and self._means_another(subscription, entry):
                return _subscribed(name, subscription, None, upgrade=True)
        if subscription:
            return _subscribed(name, subscription, locked, upgrade=upgrade)
        # A skill whose entry is gone stays in the lock as long as another requires it.
        if registry and (entry.is_dependency or self._policy.writes_lock):
            return Wanted(name, ManifestEntry(registry), DEPENDENCY, locked, upgrade)
        return None

    def _subscription_for(
        self, entry: LockEntry, own: Subscription | None, upgrade: bool
    ) -> Subscription | None:
        """Return a skill's own subscription, or one that takes over when it has left that."""
        name = entry.pin.name
        if own:
            members = self._members(own) if upgrade else None
            if members is None or name in members:
                return own
        for other in self._manifest.subscriptions:
            is_same_registry = self._manifest.is_at(other.registry, entry.pin.registry)
            if other == own or name in other.exclude or not is_same_registry:
                continue
            # A whole registry needs no asking, so that an uninstall works offline.
            if (own is None and other.label == "*") or self._takes_in(other, name):
                return other
        return own

    def _means_another(self, subscription: Subscription, entry: LockEntry) -> bool:
        """Return whether a subscription that takes over a name has only a namesake of the skill."""
        if subscription.label == "*" or not self._policy.writes_lock:
            return False
        offered = (self._members(subscription) or {}).get(entry.pin.name)
        return bool(
            offered and not self._open(subscription.registry).continuing(entry.pin, offered)
        )

    def _takes_in(self, subscription: Subscription, name: str) -> bool:
        """Return whether a subscription may hold a skill. No skill is dropped on a guess."""
        members = self._members(subscription)
        if members is None and not self._policy.unattended:
            raise self._unlisted[subscription]
        return members is None or name in members

    def _offered_by(self, subscription: Subscription) -> Collection[str]:
        """Return the skills of a subscription that this command may add."""
        if self.is_resolved_in_full(subscription):
            return self._members(subscription) or ()
        # `update NAME` can name a skill that sync has met and the lock has not.
        named = self._request.only if self._policy.upgrade else None
        unknown = sorted(set(named or ()) - self._locked.keys() - self._manifest.skills.keys())
        return [name for name in unknown if name in (self._members(subscription) or ())]


def _subscribed(
    name: str, subscription: Subscription, locked: LockEntry | None, *, upgrade: bool
) -> Wanted:
    entry = ManifestEntry(subscription.registry)
    return Wanted(name, entry, subscription.label, locked, upgrade, subscription)
