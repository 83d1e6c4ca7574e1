"""The one rule that a publish drops nothing that its author has not seen.

A folder's base is the revision that it started from. With the newest as its base it is published,
and with an older one refused. With no known base, it may undo only its author's own work.
"""

from collections.abc import Callable
from dataclasses import dataclass

from skillsync.git.folder_history import FolderHistory
from skillsync.registry.forks import record
from skillsync.registry.publish import labels
from skillsync.registry.publish.drafts import Draft
from skillsync.registry.publish.receipts import Receipt, Receipts
from skillsync.registry.publish.selection import Selector
from skillsync.registry.publish.types import BringsBack, Overtaken, PublishOptions, RepeatsYanked
from skillsync.registry.read import which
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.registry.roles import roles
from skillsync.registry.write import destination, line_changes, restoring, writer
from skillsync.skill import folder, lfs_pointers, package, paths, tree
from skillsync.skill.constraint import Constraint
from skillsync.skill.package import Package
from skillsync.support import events
from skillsync.support.errors import BadSkill

_COMPARED_STATES = 200
_UNSHALLOW = (
    "This checkout is shallow, so its history cannot show that; run `git fetch --unshallow`, or in "
    "CI check out with `fetch-depth: 0`."
)


@dataclass(eq=False)
class BaseCheck:
    registry: Registry
    receipts: Receipts
    selector: Selector
    options: PublishOptions
    author: str
    agrees: Callable[[str], bool]

    def receipt(self, draft: Draft, published: Revision) -> Receipt:
        """Return what to remember of a publish, as the base of the folder's next one."""
        checkout = self.selector.checkout(draft.folder)
        head = checkout.head if checkout else None
        return Receipt(published.name, published.tree or "", draft.marker, head)

    def last_publish(self, draft: Draft) -> Receipt | None:
        return self.receipts.last(draft.folder, draft.name) if draft.candidate.on_disk else None

    def check(self, draft: Draft, current: Revision, *, proposing: bool) -> None:
        """Raise Overtaken if `draft` may not take the place of `current`."""
        if self.options.replace and self._was_seen(current):
            return
        self._check_not_yanked(draft, current)
        objects = self.registry.objects
        if self.options.infers_base and line_changes.builds_on(
            objects, self._work(current), draft.tree
        ):
            return
        base = self._base(draft, current)
        if base is None or restoring.work_since(self.registry, current, base):
            base = self._committed_base(draft, current) or base
        if base is None:
            if not proposing:
                self._check_without_base(draft, current)
            elif self.options.infers_base:
                events.warn(
                    f"nothing shows that this upload started from {current.label} by "
                    f"{current.author}, so check that it undoes nobody's work"
                )
        elif later := restoring.work_since(self.registry, current, base):
            raise self._refusal(
                f"{later.author} has published {draft.name} {later.label} since the revision "
                f"that {_called(draft)} started from",
                draft,
                current,
            )

    def check_unpublishing(self, end: Revision) -> None:
        """Refuse to bring a skill back from a form that was filled in as if it were still there."""
        is_revision = self.options.seen is not None and self.options.base
        if not self._was_seen(end) or (is_revision and not self.options.replace):
            raise BringsBack(f"{end.name} {end.farewell}", "Publishing it would bring it back.")

    def _was_seen(self, entry: Revision) -> bool:
        seen = self.options.seen
        return seen is None or entry.position <= (self.registry.index.position(seen) or 0)

    def _base(self, draft: Draft, current: Revision) -> str | None:
        """Return the tree that the folder is stated or recorded to have started from."""
        if self.options.base:
            wanted = Constraint(self.options.base)
            return which.exactly(self.registry, current, wanted).revision.tree
        merged = self._last_merged(draft, current) if draft.candidate.on_disk else None
        if merged and not restoring.work_since(self.registry, current, merged):
            return merged
        last, checkout = self.last_publish(draft), self.selector.checkout(draft.folder)
        if last and last.head and checkout and not checkout.continues(last.head):
            last = None  # another branch, or an older commit, has been checked out since
        # The later of the folder's last publish and its last install is what it started from.
        if last is None or last.marker != draft.marker:
            if draft.installed and destination.is_origin(self.registry, draft.installed):
                return draft.installed.tree
            if any(one.tree == draft.downloaded for one in self._published(current)):
                return draft.downloaded
        return merged or (last.tree if last else None)

    def _last_merged(self, draft: Draft, current: Revision) -> str | None:
        """Return the tree of the folder's latest proposal that has become a revision."""
        for proposed, tip in self.receipts.proposed(draft.folder):
            since = self.registry.index.position(tip) or 0
            if any(r.tree == proposed and r.position > since for r in self._published(current)):
                return proposed
        return None

    def _committed_base(self, draft: Draft, current: Revision) -> str | None:
        """Return the latest of the registry's trees that occurs in the folder's own Git history."""
        checkout, place = self.selector.checkout(draft.folder), draft.folder.resolve()
        if checkout is None or self.options.base:
            return None
        if (checkout.relative(place), current.tree) in checkout.recent_trees:  # one look serves all
            return current.tree
        history, published = FolderHistory(checkout, place), self._published(current)
        newest = [one for one in published if not self.registry.yank_of(one)][:1]
        for revision in (current, *newest):
            if revision.tree in history.trees or self._was_committed(draft, revision, history):
                return revision.tree
        older = (one.tree for one in published if one.tree in history.trees)
        if self.last_publish(draft):  # its commit may only have been amended since
            older = (tree for tree in older if tree == draft.tree)
        return next(older, None)

    def _was_committed(self, draft: Draft, revision: Revision, history: FolderHistory) -> bool:
        """Return whether publishing some committed state of the folder would give `revision`."""
        if not history.trees:
            return False
        try:
            published = self._comparable(tree.load(self.registry.objects, revision.tree or ""))
        except BadSkill:
            return False
        left_out = [paths.composed(path.rstrip("/")) for path in draft.left_out]
        for files in filter(package.skill_file, history.packages(_COMPARED_STATES)):
            committed = {
                path: fingerprint
                for path, fingerprint in self._comparable(files).items()
                if path in published or not any(paths.within(path, one) for one in left_out)
            }
            if committed == published:
                return True
        return False

    def _comparable(self, files: Package) -> package.Listing:
        mended = {paths.composed(path): file for path, file in folder.mend(files)[0].items()}
        mended.pop(record.FILE, None)  # a publish adds it to a folder that lacks it
        return lfs_pointers.real_listing(labels.unlabelled(mended) if self.options.bump else mended)

    def _check_without_base(self, draft: Draft, current: Revision) -> None:
        work = self._work(current)
        known = roles.read(self.registry.policy().table)
        me = known.person(self.author)
        others = {revision.id for revision in work if known.person(revision.author or "") != me}
        if not others:
            return
        undone = line_changes.undone(self.registry.objects, work, draft.tree)
        theirs = work[0] if work[0].id in others else None
        theirs = theirs or next((revision for revision in undone if revision.id in others), None)
        if theirs is None:
            return
        # A revision from another folder may be hidden from whoever uploads through a server.
        named = theirs is current or theirs.path in current.locations
        whose = f"{theirs.label} by {theirs.author}" if named else "as someone else wrote it"
        refusal = self._refusal(
            f"this replaces {draft.name} {whose}, and nothing shows that "
            f"{_called(draft)} started from it",
            draft,
            current,
        )
        if (checkout := self.selector.checkout(draft.folder)) and checkout.is_shallow:
            refusal.hint = f"{_UNSHALLOW} {refusal.hint}"
        if not self.agrees(f"{refusal.message[0].upper()}{refusal.message[1:]}. Replace it?"):
            if not writer.proposal_obstacle(self.registry):
                refusal.hint += " With --propose, someone else reviews it first."
            raise refusal

    def _check_not_yanked(self, draft: Draft, current: Revision) -> None:
        """Refuse to deliver a yanked change again. A draft that has altered it is its fix."""
        yanks = self.registry.known.yanks
        if found := restoring.yanked_in(self.registry, current, draft.tree, yanks):
            label, yank = found[0].label, found[1]
            raise RepeatsYanked(
                f"{draft.name} would again hold all that {label} changed, and "
                + yank.explain(label),
                f"Take out what `skillsync diff {draft.name}@{label}` shows, or pass --replace.",
            )

    def _published(self, current: Revision) -> list[Revision]:
        return [revision for revision in self.registry.history(current) if revision.tree]

    def _work(self, current: Revision) -> list[Revision]:
        return [one for one in self._published(current) if restoring.is_work(self.registry, one)]

    def _refusal(self, cause: str, draft: Draft, current: Revision) -> Overtaken:
        effect = line_changes.describe(self.registry.objects, current.tree, draft.tree)
        place = draft.folder if draft.folder.is_absolute() else f"./{draft.folder}"
        return Overtaken(
            f"{cause}; publishing would {effect}",
            f"See `skillsync diff {draft.name} {place}`, bring "
            f"their changes in and pass --base {current.label}; or pass --replace.",
        )


def _called(draft: Draft) -> str:
    return str(draft.folder) if draft.candidate.on_disk else "this upload"
