"""Resolving a manifest into a lock, changing no more of the old lock than was asked."""

from dataclasses import replace
from typing import NamedTuple

from skillsync.registry.read import which
from skillsync.registry.read.registry import Ambiguous, Registry, only_one
from skillsync.registry.revision import Revision
from skillsync.registry.yanks import Yanked
from skillsync.support import events, words
from skillsync.support.errors import BadSkill, Error, NotDownloaded, NotFound, RemoteError
from skillsync.workspace.resolve import candidates, subscriptions
from skillsync.workspace.resolve.fetcher import Fetcher
from skillsync.workspace.resolve.request import InstallRequest, Problem
from skillsync.workspace.state import lock as locks
from skillsync.workspace.state.lock import Lock, LockedSubscription, LockEntry
from skillsync.workspace.state.manifest import ManifestEntry, Subscription


class Resolution(NamedTuple):
    lock: Lock
    problems: list[Problem]
    touched: set[str]
    """The skills that renewed subscriptions hold or held, and those that the graph changed."""


def resolve(goal: InstallRequest, old: Lock, fetcher: Fetcher) -> Resolution:
    return _Resolver(goal, old, fetcher).run()


class _Resolver:
    def __init__(self, goal: InstallRequest, old: Lock, fetcher: Fetcher) -> None:
        self._goal = goal
        self._manifest = goal.manifest
        self._old = old
        self._fetcher = fetcher
        self._entries = dict(old.entries)
        self._problems: list[Problem] = []
        self._touched: set[str] = set()
        self._rewritten: list[str] = []
        self._members: dict[Subscription, dict[str, list[Revision]]] = {}

    def run(self) -> Resolution:
        for name in sorted({*self._manifest.skills, *self._old.entries}):
            if self._goal.only is None or name in self._goal.only:
                self._resolve_one(name)
        for name in sorted((self._goal.only or frozenset()) & self._goal.refresh):
            self._lock_arrival(name)
        followed = [self._follow(one) for one in self._manifest.subscriptions]
        if locks.has_dependencies(self._entries):
            self._complete()
        if self._rewritten:
            events.warn(
                f"the registry's history was rewritten: the commit locked for "
                f"{words.some(self._rewritten)} is no longer on its branch"
            )
        kept = tuple(one for one in followed if one)
        lock = replace(self._old, entries=self._entries, subscriptions=kept, exists=True)
        return Resolution(lock, self._problems, self._touched)

    def _complete(self) -> None:
        from skillsync.workspace.resolve import resolve_graph

        old, wanted = self._old.entries, self._entries
        self._entries, problems = resolve_graph.complete(self._goal, old, wanted, self._fetcher)
        self._problems += problems
        self._touched |= {n for n in {**old, **self._entries} if old.get(n) != self._entries.get(n)}

    def _resolve_one(self, name: str) -> None:
        old, want = self._entries.get(name), self._manifest.skills.get(name)
        if want is None:
            assert old is not None
            if old.is_dependency:
                return
            subscription = locks.covering(old, self._manifest) or self._hand_over(name)
            if subscription and name in self._goal.refresh - self._renewing(subscription):
                self._refresh(name, ManifestEntry(subscription.registry))
        elif pin := self._goal.chosen.get(name):
            self._entries[name] = LockEntry(
                pin,
                want.request(name),
                old.unknown if old else {},
                self._fetcher.requires[pin.tree],
            )
        elif old is None or not locks.satisfies(old, self._manifest):
            source = self._manifest.source(want.registry)
            choice = candidates.allowed(self._fetcher.pool, source, name, want, None)
            self._take(want.registry, choice.revision, want.request(name))
        elif name in self._goal.refresh:
            self._refresh(name, want)

    def _lock_arrival(self, name: str) -> None:
        """`update NAME` for a subscribed skill that sync has met and the lock has not."""
        for one in self._manifest.subscriptions:
            if name not in self._old.entries and name in (members := self._members_of(one)):
                self._add_new(one, {name: members[name]})

    def _renewing(self, subscription: Subscription) -> frozenset[str]:
        return self._goal.refresh if subscription.key in self._goal.renewed else frozenset()

    def _hand_over(self, name: str, but: Subscription | None = None) -> Subscription | None:
        """Drop a skill whose own entry is gone, unless another subscription takes it in."""
        old = self._entries.pop(name)
        for one in self._manifest.subscriptions:
            eligible = one != but and name not in one.exclude
            if not (eligible and self._manifest.is_at(one.registry, old.pin.registry)):
                continue
            if (but is None and one.label == "*") or name in self._members_of(one):
                self._entries[name] = old._replace(requested=one.label)
                return one
        return None

    def _refresh(self, name: str, want: ManifestEntry) -> None:
        """Whatever goes wrong, the locked revision stays."""
        old, source = self._entries[name], self._manifest.source(want.registry)
        try:
            self._fetcher.pool.open(source).accept_history()
            revision, fixed = candidates.allowed(self._fetcher.pool, source, name, want, old.pin)
            if fixed and revision.tree != old.pin.tree:
                raise NotFound(
                    f"{name}@{want.which} now means other content than it did when it was locked",
                    f"To take that, run `skillsync install {name}@{want.which}`.",
                )
            self._take(want.registry, revision, old.requested)
        except NotFound as error:
            if name not in self._manifest.skills:
                events.note(f"Removing {name}: {error.message}")
                del self._entries[name]
            elif not isinstance(error, Yanked):  # a yanked lock entry is reported in its own right
                self._stays(old, error, fails=False)
        except (BadSkill, Ambiguous, RemoteError) as error:
            self._stays(old, error, fails=True)

    def _stays(self, old: LockEntry, error: Error, *, fails: bool) -> None:
        message = f"{old.pin.name} stays at {old.pin.label}: {error.message}"
        told = error if isinstance(error, RemoteError) else Error(message, error.hint)
        self._problems.append(Problem(old.pin.name, told, fails))

    def _follow(self, subscription: Subscription) -> LockedSubscription | None:
        manifest, goal = self._manifest, self._goal
        known = self._old.followed(manifest, subscription)
        renewed = subscription.key in goal.renewed
        if not renewed and (known or goal.only is not None):
            return known or self._with_new_exclusions(subscription)
        try:
            members = self._members_of(subscription)
        except (RemoteError, NotFound) as error:
            if known is None:
                raise
            self._problems.append(Problem(f"{subscription.registry}:*", error, True))
            return known
        for name, entry in list(self._entries.items()) if renewed else ():
            if name not in manifest.skills and locks.covering(entry, manifest) == subscription:
                self._touched.add(name)
                if name in members or self._hand_over(name, but=subscription):
                    self._refresh(name, ManifestEntry(subscription.registry))
                else:
                    events.note(f"Removing {name}: it is no longer in {subscription}")
        self._add_new(subscription, members)
        exclude = tuple(sorted(subscription.exclude))
        return known or LockedSubscription(
            manifest.address(subscription.registry), subscription.label, exclude, {}
        )

    def _members_of(self, subscription: Subscription) -> dict[str, list[Revision]]:
        if subscription not in self._members:
            self._members[subscription] = subscriptions.members(
                self._open(subscription.registry), subscription
            )
        return self._members[subscription]

    def _open(self, registry: str) -> Registry:
        return self._fetcher.pool.open(self._manifest.source(registry))

    def _with_new_exclusions(self, subscription: Subscription) -> LockedSubscription | None:
        """An uninstall narrows a subscription, which needs no registry to resolve."""
        for one in self._old.subscriptions:
            if one.is_of(subscription, self._manifest):
                added = set(subscription.exclude) & set(self._goal.only or ())
                return one._replace(exclude=tuple(sorted({*one.exclude, *added})))
        return None

    def _add_new(self, subscription: Subscription, members: dict[str, list[Revision]]) -> None:
        registry = self._open(subscription.registry)
        if not members and not subscription.exclude:
            events.warn(f"{subscription} holds no skills yet")
        for name, namesakes in events.track("Resolving", members.items()):
            try:
                if self._is_taken(name, subscription):
                    self._check_same_source(name, subscription, namesakes)
                    continue
                skill = only_one(registry, namesakes)
                for broken in (one for one in namesakes if one is not skill):
                    self._skip(name, BadSkill(f"{registry.describe(broken)}: {broken.problem}"))
                allowed = which.choose(registry, skill, None).revision
                self._take(subscription.registry, allowed, subscription.label)
                self._touched.add(name)
            except (BadSkill, Ambiguous, Yanked) as error:
                self._skip(name, error)

    def _is_taken(self, name: str, subscription: Subscription) -> bool:
        """One that is here only as a dependency passes to a subscription that takes it in."""
        held = self._entries.get(name)
        if held and held.is_dependency:
            return not self._manifest.is_at(subscription.registry, held.pin.registry)
        return bool(held) or name in self._manifest.skills

    def _skip(self, name: str, error: Error) -> None:
        lead = f"skipped {name}:" if isinstance(error, Yanked) else "skipped"
        told = Error(f"{lead} {error.message}", error.hint)
        self._problems.append(Problem(name, told, isinstance(error, NotDownloaded)))

    def _check_same_source(
        self, name: str, subscription: Subscription, offered: list[Revision]
    ) -> None:
        held = self._entries.get(name)
        if held is None or self._manifest.is_at(subscription.registry, held.pin.registry):
            return
        if all(skill.tree != held.pin.tree for skill in offered):
            raise Ambiguous(
                f"{subscription.registry}:{name}, as {name} is installed from {held.pin.registry}",
                f"To switch, uninstall it and install {subscription.registry}:{name}.",
            )

    def _take(self, registry_name: str, revision: Revision, requested: str) -> None:
        old, registry = self._entries.get(revision.name), self._open(registry_name)
        requires = revision.traits.without(self._manifest.without).requires
        if old and self._manifest.is_at(registry_name, old.pin.registry):
            if candidates.is_settled(registry, revision, old.pin):
                self._entries[revision.name] = old._replace(requested=requested, requires=requires)
                return
            if old.pin.revision and registry.index.position(old.pin.commit or "") is None:
                self._rewritten.append(revision.name)
        pin = self._fetcher.pin(registry, revision, self._manifest.address(registry_name))
        self._entries[revision.name] = LockEntry(
            pin, requested, old.unknown if old else {}, requires
        )
