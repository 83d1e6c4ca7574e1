"""What the steps of one resolution share: the workspace, its registries and the policy."""

from collections.abc import Sequence
from functools import cache

from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.skill.pin import Pin
from skillsync.support.errors import Error
from skillsync.workspace.disk import on_disk
from skillsync.workspace.resolve import candidates, subscriptions
from skillsync.workspace.resolve.candidates import Candidates
from skillsync.workspace.resolve.fetcher import Fetcher
from skillsync.workspace.resolve.policy import Policy
from skillsync.workspace.resolve.request import InstallRequest
from skillsync.workspace.resolve.resolution import Choice, Members, Resolution
from skillsync.workspace.resolve.unattended import UnattendedChecks
from skillsync.workspace.state import effective_lock
from skillsync.workspace.state.lock_entry import LockEntry
from skillsync.workspace.state.manifest import ManifestEntry, Subscription
from skillsync.workspace.state.records import Override
from skillsync.workspace.state.targets import Target
from skillsync.workspace.state.workspace_state import WorkspaceState


class ResolveContext:
    def __init__(
        self,
        stored: WorkspaceState,
        request: InstallRequest,
        policy: Policy,
        fetcher: Fetcher,
        targets: Sequence[Target],
    ) -> None:
        self.request = request
        self.manifest = request.manifest
        self.policy = policy
        self.targets = targets
        self.resolution = Resolution()
        self.members = cache(self._list_members)
        self.checks: UnattendedChecks | None = None
        self.recorded: dict[str, Override] = {}
        """What sync has installed in place of the lock. A person's command starts from the lock."""
        self._fetcher = fetcher
        if policy.unattended:
            self.checks = UnattendedChecks(stored, request, fetcher, self.resolution)
            self.recorded = stored.record.overrides

    def registry(self, name: str) -> Registry:
        return self._fetcher.pool.open(self.manifest.source(name))

    def open_for_new(self, name: str) -> Registry:
        """Open a registry to take new revisions from. Raises if that is left to a person."""
        if self.checks and (reason := self.checks.blocked[name]):
            raise Error(reason)
        return self.registry(name)

    def candidates(self, name: str, entry: ManifestEntry) -> Candidates:
        source, pool = self.manifest.source(entry.registry), self._fetcher.pool
        return Candidates(self.policy, pool, source, entry.reference(name), self.current(name))

    def override(self, name: str) -> Override | None:
        """Return the revision that sync put in place of the lock's, if that still applies."""
        override, lock = self.recorded.get(name), self.request.lock
        if override is None:
            return None
        is_yanked = name in lock.entries and bool(self.yank_of(lock.entries[name].pin))
        applies = effective_lock.applies(override, self.manifest, lock, yanked=is_yanked)
        return override if applies else None

    def current(self, name: str) -> Pin | None:
        """Return what the workspace has of a skill."""
        entry = self.override(name) or self.request.lock.entries.get(name)
        return entry.pin if entry else None

    def yank_of(self, pin: Pin | None) -> str | None:
        """Return why sync must leave a revision. A person's command leaves it in the lock."""
        return self.checks.yanks.reason(pin) if self.checks and pin else None

    def choice_of(self, registry_name: str, revision: Revision, requested: str) -> Choice:
        """Pin a revision. That reads its files, unless the workspace has the same pin already."""
        name, registry = revision.name, self.registry(registry_name)
        requires = revision.traits.without(self.manifest.without).requires
        known = None
        for entry in reversed(self._entries(name)):
            if self.policy.unattended and entry.pin.tree == revision.tree:
                requires = entry.requires  # only a person changes what is locked
            is_same_source = self.manifest.is_at(registry_name, entry.pin.registry)
            if is_same_source and candidates.is_same(revision, entry.pin):
                known = entry.pin
        if known and self._is_up_to_date(registry, known):
            return Choice(known, requested, requires)
        pin = self._fetcher.pin(registry, revision, self.manifest.address(registry_name))
        return Choice(known if known and known.sha256 == pin.sha256 else pin, requested, requires)

    def known_requirements(self, pin: Pin) -> tuple[str, ...]:
        """Return what a revision requires, if the lock or an override says."""
        same = (entry for entry in self._entries(pin.name) if entry.pin.tree == pin.tree)
        return next((entry.requires for entry in same), ())

    def admit(self, choice: Choice, *, is_news: bool = False) -> Choice | None:
        """Return a choice that may be installed. One that must wait may only stay on disk."""
        if self.yank_of(choice.pin):
            return None
        reason = self.reason_to_wait(choice.pin, is_news=is_news, advise=True)
        if reason is None:
            return choice
        if on_disk.holds(choice.pin, self.targets):
            return choice._replace(approved=False)
        self.resolution.failures.append((choice.pin.name, Error(reason)))
        return None

    def reason_to_wait(self, pin: Pin, *, is_news: bool, advise: bool) -> str | None:
        if self.checks is None:
            return None
        try:
            return self.checks.reason_to_wait(pin, is_news=is_news, advise=advise)
        except Error as error:
            self.resolution.missing.add(error.message)
            return error.message

    def _entries(self, name: str) -> list[LockEntry | Override]:
        """Return what the workspace has recorded of a skill, the lock's entry first."""
        both = (self.request.lock.entries.get(name), self.recorded.get(name))
        return [one for one in both if one]

    def _is_up_to_date(self, registry: Registry, pin: Pin) -> bool:
        """Return whether a pin may be kept without reading its files again."""
        if self.policy.unattended:
            return True
        is_added = pin.name in self.request.added
        return not is_added and candidates.with_real_content(registry, pin) == pin

    def _list_members(self, subscription: Subscription) -> Members | Error:
        try:
            return subscriptions.members(self.open_for_new(subscription.registry), subscription)
        except Error as error:
            self.resolution.unlisted[subscription] = error
            return error
