"""What a registry already has of the skills that are being imported."""

from collections.abc import Sequence
from contextlib import suppress

from skillsync.git.commits import Authorship
from skillsync.registry.publish import placement
from skillsync.registry.publish.receipts import Receipt, Receipts
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.skill import folder, names, paths, tree
from skillsync.skill.metadata import summary
from skillsync.support.errors import BadSkill
from skillsync.workspace.importing import states
from skillsync.workspace.importing.copies import Copy
from skillsync.workspace.importing.states import State


class Published:
    """Shows a registry's skills as successions of states, so that each counts as one more copy."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._receipts = Receipts(registry)
        self._keys: dict[str, frozenset[str]] = {}

    def current(self, name: str, preferred_folder: str | None) -> Revision | None:
        """Return the skill of this name. The folder matters only if there are several."""
        is_ambiguous = len(self._registry.skills(name)) > 1
        return placement.current_skill(
            self._registry, name, preferred_folder if is_ambiguous else None
        )

    def revisions(self, current: Revision) -> list[Revision]:
        """Return a skill's revisions that have content, oldest first."""
        return [one for one in reversed(self._registry.history(current)) if one.tree]

    def history(self, current: Revision) -> list[State]:
        """Return a skill's states, of which only the last has its files."""
        *earlier, last = map(self.state, self.revisions(current))
        files = folder.mend(tree.load(self._registry.objects, current.tree or ""))[0]
        return [*earlier, last._replace(files=files)]

    def state(self, revision: Revision) -> State:
        author = Authorship(revision.author or "", revision.time or 0, 0)
        return State({}, self._keys_of(revision.tree or ""), author)

    def like(self, current: Revision, state: State) -> Revision | None:
        """Return the skill's newest revision that has this content."""
        revisions = reversed(self.revisions(current))
        return next((one for one in revisions if self.state(one).is_like(state)), None)

    def with_base(self, copy: Copy, current: Revision) -> Sequence[State]:
        """Return a copy's history, with what its folder last sent if no commit holds that."""
        receipt, history = self._receipts.last(copy.folder, current.name), copy.history
        if receipt is None or self.like(current, history[-1]):
            return history
        if receipt.head and copy.checkout and not copy.checkout.continues(receipt.head):
            return history
        revisions = self.revisions(current)
        base = next((self.state(one) for one in revisions if one.tree == receipt.tree), None)
        if base is None or any(map(base.is_like, history)):
            return history
        known = frozenset().union(*(self.state(one).keys for one in revisions))
        at = max((n + 1 for n, state in enumerate(history) if state.keys & known), default=0)
        return [*history[:at], base, *history[at:]]

    def renamed_here(self, copy: Copy) -> str | None:
        """Return the other name under which this user has imported a folder.

        A folder that is not named after its skill may instead have been renamed by its author.
        """
        name = self._receipts.name(copy.folder)
        is_other = name and name != copy.name == names.normalize(copy.folder.name)
        return name if is_other and self._registry.skills(name) else None

    def holding(self, own: Sequence[State], name: str) -> str | None:
        """Return a skill, other than `name`, that has had one of these states."""
        mains = (state.files[paths.SKILL_FILE].data for state in own if state.files)
        descriptions = {summary.read(data, name).description for data in mains}
        for revision in self._registry.index.revisions():
            # The description spares reading the files of all the others.
            is_candidate = revision.name != name and revision.description in descriptions
            if is_candidate and revision.tree and any(map(self.state(revision).is_like, own)):
                return revision.name
        return None

    def remember(self, bases: Sequence[tuple[Copy, Revision]]) -> None:
        """Record the revision that each folder has, as the base of its next import or publish."""
        changed = {}
        for copy, revision in bases:
            head = copy.checkout.head if copy.checkout else None
            receipt = Receipt(revision.name, revision.tree or "", None, head)
            if receipt != self._receipts.last(copy.folder, revision.name):
                changed[copy.folder] = receipt
        if changed:
            self._receipts.save(changed, None)

    def _keys_of(self, handle: str) -> frozenset[str]:
        if handle not in self._keys:
            self._keys[handle] = frozenset()
            with suppress(BadSkill):  # no copy is like a revision that cannot be read
                files = tree.load(self._registry.objects, handle)
                self._keys[handle] = states.keys(folder.mend(files)[0])
        return self._keys[handle]
