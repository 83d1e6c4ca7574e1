"""Merging upstream's changes into forks, three ways, and publishing each as any other change."""

import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Literal, NamedTuple

from skillsync.git import merge
from skillsync.git.forge import Review
from skillsync.registry import cache
from skillsync.registry.forks import record, taking
from skillsync.registry.forks.record import ForkRecord
from skillsync.registry.forks.taking import Taken
from skillsync.registry.publish.types import Overtaken, PublishOptions, PublishResult
from skillsync.registry.read import which
from skillsync.registry.read.pool import Found
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.registry.write import reviewing, writer
from skillsync.registry.write.change import Change, Mode
from skillsync.registry.write.proposals import Proposal
from skillsync.skill import diff, paths, reference, requirements
from skillsync.skill.checks import risks
from skillsync.skill.constraint import Constraint
from skillsync.skill.diff import FileDiff
from skillsync.skill.metadata import traits
from skillsync.skill.package import Package
from skillsync.skill.reference import Reference
from skillsync.support import events
from skillsync.support.errors import Error, Failure, NotFound, UsageError
from skillsync.workspace.browse import browse, upstreams
from skillsync.workspace.browse.upstreams import Standing, Upstreams
from skillsync.workspace.commands.publish_edits import Conflict
from skillsync.workspace.forks import fork_conflicts, forking

Action = Literal["updated", "unchanged", "waiting", "declined", "conflict", "failed"]
Show = Callable[[str, Sequence[FileDiff]], None]
"""Shows upstream's changes under a heading, before anything is merged."""


class Update(NamedTuple):
    """What became of one fork."""

    found: Found
    standing: Standing
    """As it stood before."""
    action: Action
    changes: Sequence[FileDiff] = ()
    published: PublishResult | None = None
    review: Review | None = None
    error: Failure | None = None


@cache.self_mending
def run(typed: Sequence[str], options: PublishOptions, show: Show) -> list[Update]:
    """Update the named forks, or all of the registry's. A failure is that fork's alone."""
    wanted = [reference.parse(text) for text in typed]
    if pinned := next((one for one in wanted if one.which), None):
        raise UsageError(f"give a fork's name, not {pinned}", "An update takes upstream's newest.")
    places = {one.registry or options.to for one in wanted} or {options.to}
    if len(places) > 1:
        raise UsageError("those forks are in different registries", "Update them separately.")
    updater = _Updater(replace(options, to=places.pop()), show, named=bool(wanted))
    return updater.update_all(wanted)


class _Updater:
    def __init__(self, options: PublishOptions, show: Show, *, named: bool) -> None:
        self._options = options
        self._show = show
        self._named = named
        self._mode = Mode(options.dry_run, options.propose)
        self._pool = browse.pool(stale_ok=False)
        self._registry = forking.open_home(self._pool, options.to)
        if not options.to:
            self._pool.require_trust(self._registry.source)
        self._upstreams = Upstreams(self._registry, vouched=True)  # it is trusted, or was named

    def update_all(self, wanted: list[Reference]) -> list[Update]:
        registry, updates = self._registry, []
        found = (self._pool.find(one._replace(registry=None), registry.source) for one in wanted)
        named = list(dict.fromkeys(one.revision for one in found))
        for skill in _needed_first(named or upstreams.forks_in(registry)):
            standing = self._upstreams.standing(skill)
            if standing is None and not wanted:
                continue
            if standing is None:
                cause = f"{registry.describe(skill)} is not a fork"
                problem = NotFound(cause, "See `skillsync fork --list`.")
                standing = Standing(None, "unknown", problem=problem)
            update = Update(Found(registry, skill), standing, "unchanged")
            try:
                updates.append(self._update(update))
            except Error as error:
                updates.append(update._replace(action="failed", error=error))
        return updates

    def _update(self, update: Update) -> Update:
        skill, standing = update.found.revision, update.standing
        if standing.problem:
            return update._replace(action="failed", error=standing.problem)
        if standing.state == "gone":
            events.warn(f"upstream has unpublished {skill.name}, so the fork gets no more updates")
        if standing.newest is None or standing.state == "current":
            return update
        if waiting := self._waiting(skill):
            return update._replace(action="waiting", review=Review(waiting.branch, None))
        assert standing.record is not None
        upstream = self._upstreams.open(standing.record.source)
        theirs = taking.take(upstream, standing.newest, skill.name)
        base = self._base(upstream, skill, standing)
        update = update._replace(changes=diff.compare(base, theirs.files))
        label = f"upstream {standing.newest.label}"
        self._show(f"{skill.name}: {label} in {theirs.record.source}", update.changes)
        if remark := risks.describe(base, theirs.files):
            events.warn(f"{skill.name}: {label} {remark}")
        asks = events.listener().interactive and not self._options.dry_run
        if asks and not events.agrees(f"Merge that into {skill.name} in {self._registry.name}?"):
            return update._replace(action="declined")
        try:
            published = self._racing(lambda: self._merge(upstream, update, base, theirs, label))
        except Error as error:
            action: Action = "conflict" if isinstance(error, Conflict) else "failed"
            return update._replace(action=action, error=error)
        action = "unchanged" if published.outcomes[0].action == "unchanged" else "updated"
        return update._replace(action=action, published=published, review=published.review)

    def _racing(self, attempt: Callable[[], PublishResult]) -> PublishResult:
        """Try again for as long as someone else publishes first."""
        while True:
            tip = self._registry.tip
            try:
                return attempt()
            except Overtaken:
                self._registry.refresh()
                if self._registry.tip == tip:
                    raise

    def _merge(
        self, upstream: Registry, update: Update, base: Package, theirs: Taken, label: str
    ) -> PublishResult:
        registry, name = self._registry, theirs.record.fork
        last = registry.index.at(update.found.revision.location)
        current = last and which.choose(registry, last, None).revision
        fork = current and record.read(registry, name, current.tree)
        if not (last and current) or fork not in (update.standing.record, theirs.record):
            raise Error(f"someone has changed where {name} stands", "Run the command again.")
        ours = registry.files(current)
        merged = merge.packages(base, ours, theirs.files, label)
        if fork == theirs.record:  # a colleague's update came first
            merged = merge.Merged(dict(ours), {})
        merged.files[record.FILE] = record.render(theirs.record, ours[record.FILE])
        if merged.conflicts:
            self._check_allowed(last, merged, theirs)
            raise fork_conflicts.leave_for_settling(
                Found(registry, current), merged, label, self._options
            )
        taking.check_dependencies(upstream, registry, name, merged.files)
        origin = f"{theirs.record.source} at {theirs.record.commit[:7]}"
        options = replace(
            self._options,
            message=self._options.message or f"Update {name} from {origin}",
            to=str(registry.source),
            base=last.label,
            folder=registry.folder_to_name(last),
        )
        return forking.publish(name, merged.files, options, self._pool)

    def _check_allowed(self, skill: Revision, merged: merge.Merged, theirs: Taken) -> None:
        """Apply the content checks before upstream's text is put where an agent would read it."""
        marked = (path for path in merged.conflicts if path in merged.files)
        files = merged.files | {path: theirs.files[path] for path in marked if path in theirs.files}
        paths.check_all(files)
        change = Change({skill.location: self._registry.objects.write_package(files)}, "")
        writer.check_allowed(self._registry, change, self._mode._replace(propose=True))

    def _base(self, upstream: Registry, skill: Revision, standing: Standing) -> Package:
        """Return what the fork last took from upstream, or the nearest thing that is left of it."""
        fork = standing.record
        assert fork is not None
        if taken := standing.taken or _off_branch(upstream, fork):
            return taking.take_again(upstream, taken, fork)
        # Nothing shows that this is the fork's upstream, and not some private repository.
        if not (self._named or events.listener().interactive):
            to = ["--to", self._options.to] if self._options.to else []
            command = shlex.join(["skillsync", "fork", "--update", skill.name, *to])
            raise Error(
                f"{fork.source} does not hold the commit {fork.commit[:7]} that was taken from it; "
                "its history may have been rewritten",
                f"If that is still its upstream, run `{command}`.",
            )
        events.warn(f"{fork.source} has lost the revision that {skill.name} took from it")
        for old in self._registry.history(skill):
            with suppress(Error):
                if then := record.read(self._registry, old.name, old.tree):
                    files = self._registry.files(old)
                    if taking.digest(files) == then.sha256:  # it had no change of ours
                        return taking.without_record(files)
        return {}

    def _waiting(self, skill: Revision) -> Proposal | None:
        """Return anyone's open proposal to update this fork, if ours would be a second."""
        if not writer.is_proposal(self._registry, self._mode):
            return None
        objects, path = self._registry.objects, paths.join(skill.location, record.FILE)
        now = self._registry.node(path)
        for proposal in self._proposals:
            roots = (proposal.base, proposal.commit.tree)
            before, after = (objects.node(root, path) if root else None for root in roots)
            if before == now and after not in (None, now):
                return proposal
        return None

    @cached_property
    def _proposals(self) -> list[Proposal]:
        source = self._registry.source
        return reviewing.pending(self._options.to if source.user_info else str(source))


def _off_branch(upstream: Registry, fork: ForkRecord) -> Revision | None:
    """Return the revision that a fork took, if upstream still has its commit off the branch."""
    with suppress(Error):
        found = which.off_branch(upstream, fork.name, Constraint(fork.commit), lambda _: None)
        if found and found.revision.tree == fork.tree:
            return found.revision
    return None


def _needed_first(forks: list[Revision]) -> list[Revision]:
    """Put each fork after those that it requires, since its update may need theirs."""
    needs = {one.name: set(map(traits.required_name, one.traits.requires)) for one in forks}
    return sorted(
        forks, key=lambda one: len(requirements.reach([one.name], lambda n: needs[n] & {*needs}))
    )
