"""What one command asks the resolver for."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from skillsync.registry.revision import Revision
from skillsync.support.errors import Error
from skillsync.workspace.state import renaming
from skillsync.workspace.state.lock import Lock
from skillsync.workspace.state.manifest import Manifest, Subscription


class Problem(NamedTuple):
    """Something that went wrong with one skill, and did not stop the others."""

    name: str
    error: Error
    fails: bool
    """Whether it fails the command. A skill broken upstream and never installed does not."""


class InstallRequest(NamedTuple):
    manifest: Manifest
    """As it should be afterwards."""
    lock: Lock
    """As it is now."""
    only: frozenset[str] | None = None
    """The skills that may change, beside those of `renewed`. None is all of them."""
    upgrade: frozenset[str] = frozenset()
    """Skills to move forward, even if the policy moves no others."""
    renewed: frozenset[Subscription] = frozenset()
    """Subscriptions whose skills are listed again and moved forward."""
    added: Mapping[str, Revision | None] = {}
    """Skills to resolve as if they were not locked, each with the end of its history if known."""
    by_folder: frozenset[str] = frozenset()
    """Added skills whose folder the person named."""
    imported: Mapping[str, Revision] = {}
    """Revisions that another tool had installed, which are preferred to newer ones."""
    required: frozenset[str] = frozenset()
    """Skills without which the command is refused. Other added ones may be skipped."""
    discarded: frozenset[str] = frozenset()
    """Skills whose copies are replaced or removed even if they are being edited."""
    reviewed: frozenset[str] = frozenset()
    """Trees that the user has just published, which need not wait for them to read."""
    skipped: tuple[Problem, ...] = ()
    may_be_empty: bool = False
    """Whether a new subscription may bring no skill yet."""
    dry_run: bool = False

    def includes(self, name: str) -> bool:
        """Return whether the command is about this skill."""
        return self.only is None or name in self.only

    def upgrading(self, names: Iterable[str]) -> "InstallRequest":
        """Return the same request, with these skills to be moved forward too."""
        upgrade = self.upgrade.union(names)
        return self._replace(
            upgrade=upgrade, only=None if self.only is None else self.only | upgrade
        )

    def by_both_names(self, names: renaming.NewNames) -> "InstallRequest":
        """Return the same request. If it is about a renamed skill, it is about both its names."""
        if self.only is None:
            return self
        return self._replace(only=renaming.with_both(self.only, names))

    def renamed(self, names: renaming.NewNames) -> "InstallRequest":
        """Return the same request, with these skills under their new names."""
        return self._replace(
            manifest=renaming.in_manifest(self.manifest, names),
            lock=renaming.in_lock(self.lock, names),
            only=self.by_both_names(names).only,
            upgrade=frozenset(names.get(name, name) for name in self.upgrade),
            required=frozenset(names.get(name, name) for name in self.required),
        )
