"""What each of a workspace's registries offers to sync, and whether sync may take it."""

from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.support.errors import NotFound, RemoteError
from skillsync.workspace.resolve import subscriptions
from skillsync.workspace.resolve.fetcher import Fetcher
from skillsync.workspace.resolve.gate import Gate
from skillsync.workspace.state.manifest import Subscription
from skillsync.workspace.state.workspace_state import WorkspaceState


class Outlook:
    def __init__(self, stored: WorkspaceState, fetcher: Fetcher, gate: Gate) -> None:
        self._stored = stored
        self._manifest = manifest = stored.manifest
        self._fetcher = fetcher
        self.moving = manifest.follow and not stored.record.frozen
        self.followed = dict(stored.record.followed)
        self.lacking: set[str] = set()
        """What a fetch might supply, in words."""
        self.held: dict[str, str] = {}
        self.blocked = {
            name: gate.stranger(manifest.address(name)) or self._blockage(name)
            for name in manifest.registries
        }
        """Why nothing new is taken from each registry."""
        self.members = {one: self._members(one) for one in manifest.subscriptions}
        """None where they cannot be known."""

    def open(self, name: str) -> Registry:
        return self._fetcher.pool.open(self._manifest.source(name))

    def _blockage(self, name: str) -> str | None:
        try:
            registry = self.open(name)
        except RemoteError as error:
            self.lacking.add(error.message)
            return None
        if registry.known.damage or registry.tip is None:
            return registry.known.damage
        identity = self._manifest.source(name).identity
        anchors = [self.followed[identity]] if identity in self.followed else self._locked(name)
        if any(registry.index.position(commit) is None for commit in anchors):
            self.lacking.add(f"the history of {name}")
            return f"the history of {name} was rewritten; `skillsync update` follows it"
        self.followed[identity] = registry.tip
        return None

    def _locked(self, name: str) -> list[str]:
        pins = (entry.pin for entry in self._stored.lock.entries.values())
        return [
            p.commit or "" for p in pins if p.revision and self._manifest.is_at(name, p.registry)
        ]

    def _members(self, subscription: Subscription) -> dict[str, list[Revision]] | None:
        if not self.moving:
            return None
        try:
            if blockage := self.blocked[subscription.registry]:
                raise NotFound(blockage)
            return subscriptions.members(self.open(subscription.registry), subscription)
        except RemoteError:
            return None
        except NotFound as error:
            self.held[str(subscription)] = error.message
            return None
