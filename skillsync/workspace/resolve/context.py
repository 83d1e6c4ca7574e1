"""What the steps of one resolution share: the workspace, its registries and the policy."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.skill.pin import Pin
from skillsync.support.errors import Error
from skillsync.workspace.resolve import subscriptions
from skillsync.workspace.resolve.candidates import Candidates, with_real_content
from skillsync.workspace.resolve.fetcher import Fetcher
from skillsync.workspace.resolve.policy import Policy
from skillsync.workspace.resolve.request import InstallRequest
from skillsync.workspace.resolve.resolution import Members, Resolution
from skillsync.workspace.resolve.unattended import UnattendedChecks
from skillsync.workspace.state import effective_lock, lock, renaming
from skillsync.workspace.state.lock_entry import LockEntry
from skillsync.workspace.state.manifest import ManifestEntry, Subscription
from skillsync.workspace.state.records import Override
from skillsync.workspace.state.renaming import NewNames
from skillsync.workspace.state.targets import Target
from skillsync.workspace.state.workspace_state import WorkspaceState


@dataclass
class ResolveContext:
    stored: WorkspaceState
    asked: InstallRequest
    policy: Policy
    fetcher: Fetcher
    targets: Sequence[Target]
    renamed: NewNames = field(default_factory=dict)
    """The skills to resolve under their new names."""
    staying: NewNames = field(default_factory=dict)
    """The renamed skills that keep their former names."""

    def __post_init__(self) -> None:
        self.request = self.asked.renamed(self.renamed)
        self.manifest = self.request.manifest
        self.resolution = Resolution()
        self.members = cache(self._list_members)
        self.overrides = self._overrides() if self.policy.unattended else {}
        """What sync has installed in place of the lock. A person's command starts from the lock."""
        self.checks = None
        if self.policy.unattended:
            installed_as = {new: old for old, new in self.renamed.items()}
            shared = (self.stored, self.request, self.fetcher, self.resolution)
            self.checks = UnattendedChecks(*shared, installed_as)

    def registry(self, name: str) -> Registry:
        return self.fetcher.pool.open(self.manifest.source(name))

    def open_for_new(self, name: str) -> Registry:
        """Open a registry to take new revisions from. Raises if that is left to a person."""
        if self.checks and (reason := self.checks.blocked[name]):
            raise Error(reason)
        return self.registry(name)

    def candidates(self, name: str, entry: ManifestEntry) -> Candidates:
        source, pool = self.manifest.source(entry.registry), self.fetcher.pool
        return Candidates(self.policy, pool, source, entry.reference(name), self.current(name))

    def override(self, name: str) -> LockEntry | None:
        """Return the revision that sync put in place of the lock's, if that still applies."""
        override, lock = self.overrides.get(name), self.request.lock
        if override is None:
            return None
        is_yanked = name in lock.entries and bool(self.yank_for_sync(lock.entries[name].pin))
        applies = effective_lock.applies(override, self.manifest, lock, yanked=is_yanked)
        return override.entry if applies else None

    def current(self, name: str) -> Pin | None:
        """Return what the workspace has of a skill."""
        entry = self.override(name) or self.request.lock.entries.get(name)
        return entry.pin if entry else None

    def yank_for_sync(self, pin: Pin | None) -> str | None:
        """Return why sync must leave a revision. A person's command leaves it in the lock."""
        return self.checks.yanks.reason(pin) if self.checks and pin else None

    def choice_of(self, registry_name: str, revision: Revision, requested: str) -> LockEntry:
        """Pin a revision. That reads its files, unless the workspace has the same pin already."""
        name, registry = revision.name, self.registry(registry_name)
        requires = revision.traits.without(self.manifest.without).requires
        known = None
        for entry in reversed(self.entries(name)):
            if self.policy.unattended and entry.pin.tree == revision.tree:
                requires = entry.requires  # only a person changes what is locked
            is_same_source = self.manifest.is_at(registry_name, entry.pin.registry)
            if is_same_source and registry.is_pinned(revision, entry.pin):
                known = entry.pin
        is_added = name in self.request.added
        if known and not is_added and (self.checks or with_real_content(registry, known) == known):
            return LockEntry(known, requested, requires)
        revision = registry.at_meant_place(revision)
        pin = self.fetcher.pin(registry, revision, self.manifest.address(registry_name))
        if known and known.sha256 == pin.sha256:
            pin = known
        return LockEntry(pin, requested, requires)

    def entries(self, name: str) -> list[LockEntry]:
        """Return what the workspace has recorded of a skill, the lock's entry first."""
        locked, override = self.request.lock.entries.get(name), self.overrides.get(name)
        return [entry for entry in (locked, override.entry if override else None) if entry]

    def _overrides(self) -> dict[str, Override]:
        """Return the stored overrides, under the names by which this resolution goes."""
        stored, found = self.stored.record.overrides, {}
        # A name that sync gave a skill lapses when the skill has since got another.
        given = effective_lock.new_names(stored).items()
        now = {name: self.renamed.get(old, old) for old, name in given}
        lapsed = {name: later for name, later in now.items() if later != name}
        for name, one in stored.items():
            entry = renaming.in_entry(one.entry, {**self.renamed, **lapsed})
            is_superseded = entry.pin.name != name and entry.pin.name in stored
            if not (is_superseded or name in lapsed or name in self.staying.values()):
                found[entry.pin.name] = one._replace(entry=entry)
        return found

    def _list_members(self, subscription: Subscription) -> Members | None:
        recorded = (
            *self.request.lock.entries.values(),
            *(o.entry for o in self.overrides.values()),
        )
        held = [e.pin.name for e in recorded if lock.covering(e, self.manifest) == subscription]
        try:
            registry = self.open_for_new(subscription.registry)
            return subscriptions.members(registry, subscription, held, self.staying)
        except Error as error:
            self.resolution.unlisted[subscription] = error
            return None
