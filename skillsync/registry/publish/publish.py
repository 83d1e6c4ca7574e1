"""Publishing folders as new revisions, in one commit."""

from collections.abc import Mapping, Sequence
from functools import cache as memoized
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from skillsync.git.failures import PushInDoubt
from skillsync.registry import cache, identity
from skillsync.registry.evals import sharing
from skillsync.registry.forks import carrying
from skillsync.registry.publish import (
    drafts,
    installability,
    labels,
    lfs_publishing,
    placement,
    replay,
)
from skillsync.registry.publish.bases import BaseCheck
from skillsync.registry.publish.drafts import Draft, LocalFolder
from skillsync.registry.publish.receipts import PublishRequest, Receipts
from skillsync.registry.publish.selection import Selector
from skillsync.registry.publish.types import (
    Action,
    NameTaken,
    Overtaken,
    PublishOptions,
    PublishOutcome,
    PublishResult,
)
from skillsync.registry.read.pool import Pool
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.registry.search import repeats
from skillsync.registry.write import destination, writer
from skillsync.registry.write.change import Change, Mode, Written
from skillsync.skill import folder, paths, tree
from skillsync.support import events, words
from skillsync.support.errors import Error, Failure, UsageError


@cache.self_mending
def publish(
    folders: Sequence[Path], options: PublishOptions, pool: Pool | None = None
) -> PublishResult:
    candidates = drafts.candidates(folders)
    if options.base and len(candidates) > 1:
        raise UsageError("--base names a revision of one skill", "Publish that skill on its own.")
    selector = Selector(options.include, options.exclude)
    return repeats.noticed(publish_candidates(candidates, selector, options, pool))


def publish_candidates(
    candidates: list[LocalFolder], selector: Selector, options: PublishOptions, pool: Pool | None
) -> PublishResult:
    """Publish what `selector` reads of each candidate, whether on disk or in memory."""
    if options.request_id == "":
        raise UsageError("--request-id is empty", "Give an id, or leave the option out.")
    origins = [candidate.origin for candidate in candidates]
    registry = destination.choose(pool or Pool(), options.to, origins)
    author = identity.person_for(registry.source)
    skipped: list[Error] = []
    read = drafts.read(candidates, registry.objects, selector, skipped)
    if read:
        destination.prepare(registry, dry_run=options.dry_run)
    result = _Publication(registry, selector, options, author).run(read, skipped)
    if not options.dry_run:
        sharing.share_kept(registry, [one.revision for one in result.outcomes])
    return result


class _Decision(NamedTuple):
    draft: Draft
    current: Revision | None
    places: tuple[str, ...]
    """Empty when the content is unchanged."""
    large_files: Mapping[str, bytes] = MappingProxyType({})


class _Publication:
    def __init__(
        self, registry: Registry, selector: Selector, options: PublishOptions, author: str
    ) -> None:
        self._registry = registry
        self._selector = selector
        self._options = options
        self._author = author
        self._folder = None if options.folder is None else placement.clean_folder(options.folder)
        self._receipts = Receipts(registry)
        # A publish that loses a race is decided again, and must not repeat a question.
        self._agrees = memoized(events.agrees)
        self._bases = BaseCheck(registry, self._receipts, selector, options, author, self._agrees)
        self._drafts: list[Draft] = []
        self._request: PublishRequest | None = None
        self._answered: tuple[str, bool] | None = None
        self._decisions: list[_Decision] = []
        self._refused: list[Error] = []
        self._expected: dict[str, Revision] = {}
        self._mode = Mode(options.dry_run, options.propose)

    @property
    def _remembers(self) -> bool:
        return not self._options.dry_run and all(one.candidate.on_disk for one in self._drafts)

    def run(self, read: list[Draft], skipped: list[Error]) -> PublishResult:
        for draft in read:
            try:
                self._drafts.append(self._finish_selection(draft))
            except Error as error:
                drafts.refuse(draft.candidate, error, skipped)
        self._request = replay.request(self._registry, self._drafts, self._options, self._author)
        try:
            written = writer.commit(self._registry, self._prepare, self._mode)
        except PushInDoubt:
            self._remember_pending()
            raise
        outcomes = self._replay(*self._answered) if self._answered else self._conclude(written)
        return PublishResult(self._registry, outcomes, skipped + self._refused, written.review)

    def _finish_selection(self, draft: Draft) -> Draft:
        current = placement.current_skill(self._registry, draft.name, self._folder)
        receipt = self._bases.last_publish(draft)
        sent = receipt.tree if receipt else None
        return drafts.finish_selection(draft, self._registry.objects, self._selector, current, sent)

    def _conclude(self, written: Written) -> list[PublishOutcome]:
        outcomes = [self._outcome(decision, written) for decision in self._decisions]
        done = [(d.draft, o.revision) for d, o in zip(self._decisions, outcomes, strict=True)]
        self._relabel(done)
        try:
            if written.review:
                waiting = {d.draft.folder for d in self._decisions if d.places}
                self._remember([one for one in done if one[0].folder not in waiting], None)
                self._remember_pending()
            else:
                self._remember(done, None if written.commit else self._request)
        except (Failure, OSError) as error:  # the publish itself stands
            events.warn(f"could not record what each folder's next publish starts from: {error}")
        return [outcome.as_proposed() for outcome in outcomes] if written.review else outcomes

    def _remember_pending(self) -> None:
        """Record what was sent, which is its folder's base once it shows as a revision."""
        if self._remembers:
            sent = {d.draft.folder: d.draft.tree for d in self._decisions if d.places}
            self._receipts.save_proposed(sent)

    def _relabel(self, done: list[tuple[Draft, Revision]]) -> None:
        for draft, revision in done if self._options.bump else ():
            events.note(f"{draft.name}: version {revision.version}")
            if self._remembers:
                labels.write_back(draft.folder, revision)

    def _remember(self, done: list[tuple[Draft, Revision]], idle: PublishRequest | None) -> None:
        if done and self._remembers:
            published = {one.folder: self._bases.receipt(one, made) for one, made in done}
            self._receipts.save(published, idle)

    def _prepare(self) -> Change | None:
        self._answered = self._receipts.answered(self._request) if self._request else None
        self._decisions, self._refused = [], []
        if self._answered:
            return None
        for draft in self._drafts:
            try:
                self._decisions.append(self._decide(draft))
            except Error as error:
                drafts.refuse(draft.candidate, error, self._refused)
        changed = self._installable_changes()
        if not changed:
            return None
        for decision in changed:
            labels.warn_if_reused(self._registry, decision.draft, decision.current)
        names = [decision.draft.name for decision in changed]
        what = words.some(names) if len(names) <= 3 else words.count(len(names), "skill")
        trailer = f"\n{self._request.trailer}\n" if self._request else ""
        trees = {place: d.draft.tree for d in changed for place in d.places}
        large = {path: data for d in changed for path, data in d.large_files.items()}
        change = writer.described(trees, self._options.message, f"Publish {what}")
        return change._replace(message=change.message + trailer, large_files=large)

    def _installable_changes(self) -> list[_Decision]:
        """Drop the changes that would not install, repeatedly, since others may depend on them."""
        while True:
            changed = {d.draft.name: d for d in self._decisions if d.places}
            self._expected = {name: self._expect(decision) for name, decision in changed.items()}
            pairs = [(self._expected[name], one.current) for name, one in changed.items()]
            sent = [draft.name for draft in self._drafts]
            unfit = dict(installability.problems(self._registry, pairs, sent))
            if not unfit:
                return list(changed.values())
            for name, error in unfit.items():
                drafts.refuse(changed[name].draft.candidate, error, self._refused)
                self._decisions.remove(changed[name])

    def _expect(self, decision: _Decision) -> Revision:
        draft, current, places, _ = decision
        last = current or next(iter(self._registry.unpublished(draft.name)), None)
        return draft.as_revision(places[0], self._registry.next_number(last), self._author)

    def _decide(self, draft: Draft) -> _Decision:
        registry = self._registry
        current = placement.current_skill(registry, draft.name, self._folder)
        is_partial = self._options.is_partial
        if current and is_partial and is_partial(registry, current):
            draft = self._with_published_files(draft, current)
        draft = carrying.with_record(registry, draft, current)
        if self._options.bump:
            draft = labels.bumped(registry, draft, current, self._options.bump)
        if current is None:
            return self._decide_new(draft)
        if self._options.new:
            raise NameTaken(
                f"the name {draft.name} is taken, by {current.label} of {current.author}",
                "Choose another name, or pass --replace to publish over it.",
            )
        draft, large = lfs_publishing.with_pointers(registry, draft, current.locations, current)
        if yank := registry.known.yanks.get((draft.name, draft.tree)):
            raise Error(yank.explain("with this content"), "Change it, or undo the yank first.")
        if drafts.same_content(draft, registry.objects, current.tree or ""):
            return _Decision(draft, current, ())
        try:
            self._bases.check(draft, current, proposing=writer.is_proposal(registry, self._mode))
        except Overtaken:  # merging would not help someone who lacks the role
            trees = dict.fromkeys(current.locations, draft.tree)
            writer.check_allowed(registry, Change(trees, ""), self._mode)
            raise
        placement.check_name(registry, draft.name, draft.tree, current.locations)
        return _Decision(draft, current, current.locations, large)

    def _decide_new(self, draft: Draft) -> _Decision:
        registry = self._registry
        if draft.candidate.on_disk and not self._options.to:
            destination.check_meant_to_share(registry, draft.name, draft.folder, self._agrees)
        if gone := registry.unpublished(draft.name):
            self._bases.check_unpublishing(gone[0])
            events.warn(f"this brings back {draft.name}, which {gone[0].author} unpublished")
        elif self._options.base:
            raise Error(
                f"{registry.name} has no skill {draft.name}, so no {self._options.base} of it",
                "Check the name and the registry, or leave out --base for a new skill.",
            )
        place = placement.new_place(registry, draft.name, self._folder)
        placement.check_free(registry, place)
        placement.check_name(registry, draft.name, draft.tree, [place])
        draft, large = lfs_publishing.with_pointers(registry, draft, [place], None)
        return _Decision(draft, None, (place,), large)

    def _with_published_files(self, draft: Draft, current: Revision) -> Draft:
        """Return `draft` with the published files that it neither replaces nor removes."""
        objects = self._registry.objects
        published = folder.mend(tree.load(objects, current.tree or ""))[0]
        kept = {path: file for path, file in published.items() if path not in self._options.remove}
        sent = tree.load(objects, draft.tree)
        paths.check_all(kept | sent)
        return draft.with_files(objects, kept | sent)

    def _outcome(self, decision: _Decision, written: Written) -> PublishOutcome:
        draft, current, places, _ = decision
        action: Action = "unchanged" if not places else "updated" if current else "created"
        if not places and current:
            revision = current
        else:
            revision = replay.as_made(self._registry, self._expected[draft.name], written)
        return PublishOutcome(action, revision, False, draft.left_out, draft.mended)

    def _replay(self, commit: str, made: bool) -> list[PublishOutcome]:
        registry, outcomes, unrecorded = self._registry, [], []
        for draft in self._drafts:
            first = replay.outcome(registry, draft, commit, made=made)
            if first is None:
                cause = f"{draft.name} was refused the first time that this --request-id was used"
                self._refused.append(Error(cause, "Use a new id to try it again."))
                continue
            outcomes.append(first)
            # The first attempt may have died after its push, or have run on another machine.
            is_current = any(skill.id == first.revision.id for skill in registry.skills(draft.name))
            if is_current or not self._bases.last_publish(draft):
                unrecorded.append((draft, first.revision))
        self._relabel(unrecorded)
        self._remember(unrecorded, None)
        return outcomes
