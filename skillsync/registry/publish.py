"""Publishing folders as new revisions, in one commit."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from skillsync.git import commits
from skillsync.git.forge import Review
from skillsync.registry import (
    cache,
    destination,
    drafts,
    fitness,
    labels,
    placement,
    replay,
    write,
)
from skillsync.registry.bases import Bases
from skillsync.registry.catalogue import Registry
from skillsync.registry.drafts import Draft
from skillsync.registry.pool import Pool
from skillsync.registry.publish_terms import Action, Options, Outcome, Overtaken, Result
from skillsync.registry.receipts import Receipt, Receipts, Request
from skillsync.registry.revision import Revision
from skillsync.registry.write import Change, Mode
from skillsync.support import events, words
from skillsync.support.errors import CacheDamaged, Error, UsageError

__all__ = ["Options", "Outcome", "Overtaken", "Result", "publish"]


@cache.self_mending
def publish(folders: Sequence[Path], options: Options, pool: Pool | None = None) -> Result:
    candidates = drafts.candidates(folders)
    if options.base and len(candidates) > 1:
        raise UsageError("--base names a revision of one skill", "Publish that skill on its own.")
    if options.request_id == "":
        raise UsageError("--request-id is empty", "Give an id, or leave the option out.")
    author = commits.identity()
    registry = destination.choose(pool or Pool(), options.to, [c.folder for c in candidates])
    skipped: list[Error] = []
    ready = drafts.read(candidates, registry.objects, skipped, options.keep)
    if ready:
        destination.prepare(registry, dry_run=options.dry_run)
    publication = _Publication(registry, ready, options, author)
    outcomes = publication.run()
    return Result(registry, outcomes, skipped + publication.refused, publication.review)


class _Decision(NamedTuple):
    draft: Draft
    current: Revision | None
    places: tuple[str, ...]
    """Empty when the content is unchanged."""


class _Publication:
    def __init__(
        self, registry: Registry, ready: list[Draft], options: Options, author: str
    ) -> None:
        self.refused: list[Error] = []
        self.review: Review | None = None
        self._registry = registry
        self._drafts = ready
        self._options = options
        self._author = author
        self._folder = None if options.folder is None else placement.clean_folder(options.folder)
        self._receipts = Receipts(registry)
        self._bases = Bases(registry, self._receipts, options.base)
        self._request = replay.request(registry, ready, options, author)
        self._answered: tuple[str, bool] | None = None
        self._decisions: list[_Decision] = []
        self._announced: set[tuple[str, str | None]] = set()

    def run(self) -> list[Outcome]:
        mode = Mode(self._options.dry_run, self._options.propose)
        made, self.review = write.commit(self._registry, self._prepare, mode)
        if self._answered:
            return self._replay(*self._answered)
        outcomes = [self._outcome(decision, made) for decision in self._decisions]
        done = [(d.draft, o.revision) for d, o in zip(self._decisions, outcomes, strict=True)]
        self._relabel(done)
        if self.review:
            changed = {d.draft.candidate.folder: d.draft.tree for d in self._decisions if d.places}
            self._remember([one for one in done if one[0].candidate.folder not in changed], None)
            if self._options.remember and not self._options.dry_run:
                self._receipts.save_proposed(changed)
            return [outcome.as_proposed() for outcome in outcomes]
        self._remember(done, None if made else self._request)
        return outcomes

    def _relabel(self, done: list[tuple[Draft, Revision]]) -> None:
        for draft, revision in done if self._options.bump else ():
            events.note(f"{draft.name}: version {revision.version}")
            if self._options.remember and not self._options.dry_run:
                labels.write_back(draft.candidate.folder, revision)

    def _remember(self, done: list[tuple[Draft, Revision]], idle: Request | None) -> None:
        if done and self._options.remember and not self._options.dry_run:
            published = {
                draft.candidate.folder: Receipt(revision.name, revision.tree or "", draft.marker)
                for draft, revision in done
            }
            self._receipts.save(published, idle)

    def _prepare(self) -> Change | None:
        self._answered = self._receipts.answered(self._request) if self._request else None
        self._decisions, self.refused = [], []
        if self._answered:
            return None
        for draft in self._drafts:
            try:
                self._decisions.append(self._decide(draft))
            except CacheDamaged:
                raise
            except Error as error:
                drafts.refuse(draft.candidate, error, self.refused)
        changed = self._fit_changes()
        if not changed:
            return None
        for draft, current, _ in changed:
            labels.warn_if_reused(self._registry, draft, current)
        self._announce_blind_replacements(changed)
        names = [decision.draft.name for decision in changed]
        what = words.some(names) if len(names) <= 3 else words.count(len(names), "skill")
        message = write.message(self._options.message, f"Publish {what}")
        trailer = f"\n{self._request.trailer}\n" if self._request else ""
        trees = {place: d.draft.tree for d in changed for place in d.places}
        return Change(trees, message + trailer)

    def _fit_changes(self) -> list[_Decision]:
        """Leaving one skill out can leave another without its dependency, so this repeats."""
        while True:
            changed = {d.draft.name: d for d in self._decisions if d.places}
            pairs = [(self._expected(decision), decision.current) for decision in changed.values()]
            unfit = dict(fitness.objections(self._registry, pairs))
            if not unfit:
                return list(changed.values())
            for name, error in unfit.items():
                drafts.refuse(changed[name].draft.candidate, error, self.refused)
                self._decisions.remove(changed[name])

    def _expected(self, decision: _Decision) -> Revision:
        draft, current, places = decision
        last = current or next(iter(self._registry.unpublished(draft.name)), None)
        return draft.as_revision(places[0], self._registry.next_number(last), self._author)

    def _decide(self, draft: Draft) -> _Decision:
        registry = self._registry
        current = placement.holder(registry, draft.name, self._folder)
        if self._options.bump:
            draft = labels.bumped(registry, draft, current, self._options.bump)
        if current is None:
            if gone := registry.unpublished(draft.name):
                events.warn(f"this brings back {draft.name}, which {gone[0].author} unpublished")
            elif self._options.base:
                raise Error(
                    f"{registry.name} has no skill {draft.name}, so no {self._options.base} of it",
                    "Check the name and the registry, or leave out --base for a new skill.",
                )
            place = placement.new_place(registry, draft.name, self._folder)
            placement.check_free(registry, place)
            placement.check_name(registry, draft.name, draft.tree, [place])
            return _Decision(draft, None, (place,))
        if self._options.new:
            raise Error(
                f"the name {draft.name} is taken, by {current.label} of {current.author}",
                "Choose another name, or pass --replace to publish over it.",
            )
        if yank := registry.known.yanks.get((draft.name, draft.tree)):
            raise Error(yank.explain("with this content"), "Change it, or undo the yank first.")
        if drafts.same_content(draft, registry.objects, current.tree or ""):
            return _Decision(draft, current, ())
        if not self._options.replace and self._bases.is_current(draft, current) is False:
            raise Overtaken(
                f"{current.author} has published {draft.name} {current.label} since the revision "
                f"that {draft.candidate.folder} started from",
                f"See `skillsync diff {draft.name} {_as_argument(draft.candidate.folder)}`, bring "
                f"their changes in and pass --base {current.label}; or pass --replace.",
            )
        placement.check_name(registry, draft.name, draft.tree, current.locations)
        return _Decision(draft, current, current.locations)

    def _announce_blind_replacements(self, changed: list[_Decision]) -> None:
        replaced = [
            current
            for draft, current, _ in changed
            if current
            and (current.name, current.tree) not in self._announced
            and not self._bases.is_current(draft, current)
        ]
        self._announced |= {(current.name, current.tree) for current in replaced}
        for current in replaced:
            events.warn(f"this replaces {current.name} {current.label} by {current.author}")
        listener, options = events.listener(), self._options
        asks = replaced and listener.interactive and not (options.replace or options.dry_run)
        if asks and not listener.confirm("Replace?"):
            raise Error("nothing was published", "Compare with `skillsync diff NAME FOLDER`.")

    def _outcome(self, decision: _Decision, made: str | None) -> Outcome:
        draft, current, places = decision
        action: Action = "unchanged" if not places else "updated" if current else "created"
        if not places and current:
            revision = current
        elif made:
            revision = replay.at_commit(self._registry, draft.name, made)
        else:
            revision = self._expected(decision)
        return Outcome(action, revision, False, draft.left_out, draft.mended)

    def _replay(self, commit: str, made: bool) -> list[Outcome]:
        registry, outcomes, unrecorded = self._registry, [], []
        for draft in self._drafts:
            first = replay.outcome(
                registry, draft, commit, made=made, bumped=bool(self._options.bump)
            )
            if first is None:
                cause = f"{draft.name} was refused the first time that this --request-id was used"
                self.refused.append(Error(cause, "Use a new id to try it again."))
                continue
            outcomes.append(first)
            # The first attempt may have died after its push, or have run on another machine.
            is_current = any(skill.id == first.revision.id for skill in registry.skills(draft.name))
            if is_current or not self._receipts.last(draft.candidate.folder, draft.name):
                unrecorded.append((draft, first.revision))
        self._relabel(unrecorded)
        self._remember(unrecorded, None)
        return outcomes


def _as_argument(folder: Path) -> str:
    return str(folder) if folder.is_absolute() else f"./{folder}"
