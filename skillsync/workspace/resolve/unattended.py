"""What sync leaves to a person: untrusted changes, new sources and rewritten history."""

from collections.abc import Mapping
from dataclasses import dataclass

from skillsync.registry import contact, trust
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.skill.pin import Pin
from skillsync.support.errors import Error, RemoteError
from skillsync.workspace.resolve.fetcher import Fetcher
from skillsync.workspace.resolve.request import InstallRequest
from skillsync.workspace.resolve.resolution import Resolution
from skillsync.workspace.state import source_checks
from skillsync.workspace.state.workspace_state import WorkspaceState


@dataclass
class UnattendedChecks:
    stored: WorkspaceState
    request: InstallRequest
    fetcher: Fetcher
    resolution: Resolution
    installed_as: Mapping[str, str]
    """The former name of each renamed skill, which is the one that commands know it by."""

    def __post_init__(self) -> None:
        """Check each registry, and note in the resolution how far it has been followed."""
        manifest, self.yanks = self.request.manifest, self.stored.yanks()
        self._approved = set(self.stored.record.approved)
        self.resolution.followed = dict(self.stored.record.followed)
        self.blocked = {
            name: self.reason_not_to_contact(manifest.address(name)) or self._follow(name)
            for name in manifest.registries
        }
        """Why nothing new is taken from each registry, or None."""

    def reason_to_wait(
        self, pin: Pin, *, replaces_installed: bool = False, advise: bool = True
    ) -> str | None:
        """Return why a revision must wait for a person, or why its files cannot be had.

        Content that was installed here before may come back, as after a yank or a branch switch.
        It may not when it `replaces_installed`: the source's own choice to replace what is here.
        """
        if pin.tree in self.request.reviewed or (
            pin.tree in self._approved and not replaces_installed
        ):
            return None
        if reason := self.reason_not_to_contact(pin.registry):
            return reason
        try:
            self.fetcher.prefetch(pin)
            source = self.yanks.source(pin.registry)
            untrusted = trust.reason_untrusted(self.fetcher.pool, source, pin.name, pin.tree)
        except Error as error:
            self.resolution.missing.add(error.message)
            return error.message
        if untrusted is None:
            return None
        reason = f"{pin.label} waits for you, since {untrusted}"
        if not advise:
            return reason
        name = self.installed_as.get(pin.name, pin.name)
        named = f"{name} -g" if self.stored.workspace.is_global else name
        return f"{reason}; review `skillsync diff {named}`, then run `skillsync update {named}`"

    def reason_not_to_contact(self, address: str) -> str | None:
        """Return why a source is not contacted: the user has never used it by hand."""
        if refused := source_checks.refusal(self.stored, address):
            return refused.message
        if contact.may_contact(self.yanks.source(address), self.stored.config):
            return None
        return contact.unused(address)

    def check_not_behind(self, registry: Registry, best: Revision, locked: Pin) -> None:
        """Refuse to step back from a pulled lock that is newer than the last fetch."""
        if not locked.revision or registry.index.position(locked.commit or "") is not None:
            return
        self.resolution.missing.add(f"the commit of {locked.name} {locked.label}")
        if best.tree != locked.tree:
            raise Error(
                "its locked commit is not in the registry's history; "
                "`skillsync update` follows that"
            )

    def may_replace_yanked(self, registry: str, revision: Revision) -> bool:
        """Return whether a revision may replace a yanked one, which must not let a rewrite in."""
        return not self.blocked[registry] or revision.tree in self._approved

    def _follow(self, name: str) -> str | None:
        """Follow a registry to its newest commit, or return why that is left to a person."""
        manifest, followed = self.request.manifest, self.resolution.followed
        source = manifest.source(name)
        try:
            registry = self.fetcher.pool.open(source)
        except RemoteError as error:
            self.resolution.missing.add(error.message)
            return None
        if registry.known.damage or registry.tip is None:
            return registry.known.damage
        if source.identity in followed:
            seen = [followed[source.identity]]
        else:
            pins = (entry.pin for entry in self.request.lock.entries.values())
            seen = [p.commit or "" for p in pins if p.revision and manifest.is_at(name, p.registry)]
        if any(registry.index.position(commit) is None for commit in seen):
            self.resolution.missing.add(f"the history of {name}")
            return f"the history of {name} was rewritten; `skillsync update` follows it"
        followed[source.identity] = registry.tip
        return None
