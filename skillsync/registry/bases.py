"""Whether a folder started from a skill's newest revision, or would overwrite someone's work."""

from itertools import takewhile

from skillsync.registry import destination, which
from skillsync.registry.catalogue import Registry
from skillsync.registry.drafts import Draft
from skillsync.registry.receipts import Receipts
from skillsync.registry.revision import Revision


class Bases:
    def __init__(self, registry: Registry, receipts: Receipts, stated: str | None) -> None:
        self._registry = registry
        self._receipts = receipts
        self._stated = stated

    def is_current(self, draft: Draft, current: Revision) -> bool | None:
        """None when the base is unknown."""
        if self._stated:
            base = which.exactly(self._registry, current, self._stated).revision
            later = takewhile(lambda one: one.id != base.id, self._registry.history(current))
            return all(map(self._registry.yank_of, later))
        merged = self._last_merged(draft, current)
        if merged and self._is_newest(merged, current):
            return True
        last = self._receipts.last(draft.candidate.folder, draft.name)
        # The later of the folder's last publish and its last install is what it started from.
        installed_since = last is None or last.marker != draft.marker
        if (
            draft.installed
            and installed_since
            and destination.is_origin(self._registry, draft.installed)
        ):
            return self._is_newest(draft.installed.tree, current)
        if merged:
            return False
        return self._is_newest(last.tree, current) if last else None

    def _last_merged(self, draft: Draft, current: Revision) -> str | None:
        """The tree of the folder's latest proposal that has become a revision."""
        for tree, tip in self._receipts.proposed(draft.candidate.folder):
            since = self._registry.index.position(tip) or 0
            if any(r.tree == tree and r.position > since for r in self._registry.history(current)):
                return tree
        return None

    def _is_newest(self, tree: str, current: Revision) -> bool:
        """A yanked revision is nobody's work to keep."""
        for revision in self._registry.history(current):
            if revision.tree == tree or not self._registry.yank_of(revision):
                return revision.tree == tree
        return False
