"""The pipeline as a person runs it, for install, update and uninstall: resolve, plan, apply."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from skillsync.registry import cache, contact
from skillsync.skill.pin import Pin
from skillsync.support import events, words
from skillsync.support.errors import Error, RemoteError
from skillsync.workspace.disk import plan
from skillsync.workspace.disk.steps import WRITES, Tracked
from skillsync.workspace.driver import problems as verdicts
from skillsync.workspace.resolve.fetcher import Fetcher
from skillsync.workspace.resolve.request import InstallRequest
from skillsync.workspace.state import (
    effective_lock,
    lock,
    registry_moves,
    target_choice,
    workspace_state,
)
from skillsync.workspace.state.effective_lock import EffectiveLock, YankLookup
from skillsync.workspace.state.location import Workspace
from skillsync.workspace.state.lock import Lock
from skillsync.workspace.state.manifest import Manifest
from skillsync.workspace.state.records import Record
from skillsync.workspace.state.targets import Target
from skillsync.workspace.state.workspace_state import Report, WorkspaceState

Aim = Callable[[WorkspaceState, Manifest, Lock, Fetcher], InstallRequest]


@dataclass(frozen=True)
class InstallOptions:
    targets: Sequence[str] = ()
    frozen: bool = False
    offline: bool = False
    adopt: bool = False
    dry_run: bool = False
    allow_yanked: bool = False
    allow_findings: Sequence[str] = ()
    without: Sequence[str] = ()


@cache.self_mending
def run(workspace: Workspace, aim: Aim, options: InstallOptions) -> Report:
    with workspace_state.opened(
        workspace, dry_run=options.dry_run, merging=not options.frozen
    ) as stored:
        return _Run(stored, aim, options).finish()


class _Run:
    def __init__(self, stored: WorkspaceState, aim: Aim, options: InstallOptions) -> None:
        self._stored = stored
        self._options = options
        wanted, self._lock = stored.manifest, stored.lock
        if not options.frozen:
            wanted, self._lock = registry_moves.follow(wanted, self._lock, stored.config)
        wanted = replace(wanted, without=tuple(dict.fromkeys((*wanted.without, *options.without))))
        self._allowed = tuple(sorted({*stored.record.allowed_findings, *options.allow_findings}))
        self._fetcher = Fetcher(wanted, offline=options.offline, allowed=self._allowed)
        goal = aim(stored, wanted, self._lock, self._fetcher)
        self._choice = target_choice.choose(
            stored.workspace, goal.manifest, options.targets, stored.config, only=options.frozen
        )
        stored.check_unshared(self._choice.targets)
        if options.targets or goal.manifest != wanted:
            goal = replace(goal, manifest=replace(goal.manifest, targets=self._choice.names))
        self._goal = goal
        self._report = Report(goal.manifest, problems=list(goal.skipped))
        self._only = None if goal.only is None else set(goal.only)
        self._resolve()
        if wanted.targets and len(self._choice.names) > len(wanted.targets):
            self._only = None  # a new target gets every skill

    def finish(self) -> Report:
        stored, options, report = self._stored, self._options, self._report
        targets, record = self._choice.targets, self._record()
        keeps_others = self._only is not None or (options.frozen and options.targets)
        former = [] if keeps_others else stored.former_targets(targets)
        if not options.dry_run:
            stored.recover([*targets, *former], report)
        first = self._standing(record)
        self._take_in_dependencies(first)
        self._plan(first, former)
        if options.frozen and not options.offline:
            self._ask_about_yanks()
        # Fetching may have brought news of a yank.
        now = self._standing(record)
        if (now.pins, now.yanked) != (first.pins, first.yanked):
            self._plan(now, former)
        if options.frozen:
            verdicts.check_frozen(now, report.manifest)
        report.problems += verdicts.of_steps(report, self._goal.insisted, frozen=options.frozen)
        report.problems += verdicts.of_yanks(now, self._only, report.manifest)
        report.ahead = {name: one.pin for name, one in now.overrides.items() if not one.forced}
        report.problems += verdicts.of_damage(now.damage, fails=False)
        report.held, report.yanked = self._still_held(record), now.yanked
        report.relocked = self._relocked()
        self._look_over()
        if not options.dry_run:
            self._save(replace(record, overrides=now.overrides, held=report.held), now.pins)
            stored.apply(report, self._fetcher, now.pins, targets, former)
        return report

    def _resolve(self) -> None:
        goal, locked = self._goal, self._lock
        stale = lock.stale(locked, goal.manifest)
        if self._options.frozen and (stale or not locked.exists):
            reasons = words.some((f"{name}: {why}" for name, why in stale.items()), 4)
            cause = f"is stale ({reasons})" if locked.exists else "is missing"
            raise Error(
                f"{self._stored.workspace.lock} {cause}, and --frozen never writes it",
                "Run `skillsync install` and commit the lock.",
            )
        self._lock = replace(locked, exists=True)
        if stale or goal.refresh or goal.renewed or goal.chosen or goal.dropped:
            from skillsync.workspace.resolve import resolve

            self._lock, problems, touched = resolve.resolve(goal, locked, self._fetcher)
            self._report.problems += problems
            if self._only is not None:
                self._only |= touched

    def _take_in_dependencies(self, now: EffectiveLock) -> None:
        """A named skill comes with what it needs; those that sync moved together lapse together."""
        before = effective_lock.entries(self._stored.lock, self._stored.record.overrides)
        after = effective_lock.entries(self._lock, now.overrides)
        if self._only is None or not (
            lock.has_dependencies(before) or lock.has_dependencies(after)
        ):
            return
        from skillsync.workspace.state import lock_graph

        lapsed = self._stored.record.overrides.keys() - now.overrides.keys()
        roots = [*self._only, *(lapsed & lock_graph.linked(before, after))]
        self._only = lock_graph.reached(after, roots) | now.unneeded
        insisted = lock_graph.reached(after, list(self._goal.insisted))
        self._goal = replace(self._goal, insisted=frozenset(insisted))

    def _record(self) -> Record:
        """What a person has just decided supersedes what sync did or held back."""
        record, goal = replace(self._stored.record, allowed_findings=self._allowed), self._goal
        followed = dict(record.followed)
        for source in goal.manifest.sources().values():
            registry = self._fetcher.opened(source)
            if registry and registry.tip and (goal.refresh or source.identity not in followed):
                followed[source.identity] = registry.tip
        if self._options.frozen:
            own = self._choice.names if self._options.targets else ()
            return replace(
                record, frozen=True, frozen_targets=own, overrides={}, held={}, followed=followed
            )
        unsettled = {problem.name for problem in self._report.problems}
        decided = {*goal.refresh, *goal.chosen, *(self._only or ())} - unsettled
        if any(name.endswith("*") for name in unsettled):
            decided &= self._lock.entries.keys()
        return replace(
            record,
            frozen=False,
            # A forced one lapses by itself once the lock has left the yanked revision.
            overrides={
                n: one for n, one in record.overrides.items() if one.forced or n not in decided
            },
            held={name: why for name, why in record.held.items() if name not in decided},
            followed=followed,
        )

    def _still_held(self, record: Record) -> dict[str, str]:
        """Installing by hand takes what a pulled lock brought, and makes use of its sources."""
        if not record.held or self._only is not None:
            return record.held
        wanted, approved = self._goal.manifest, set(record.approved)
        taken = {s.name for s in self._report.steps if s.wanted and s.wanted.tree not in approved}
        used = {contact.unused(wanted.address(name)) for name in wanted.registries}
        return {n: why for n, why in record.held.items() if n not in taken and why not in used}

    def _standing(self, record: Record) -> EffectiveLock:
        wanted, options = self._goal.manifest, self._options
        yank_lookup = YankLookup(wanted, self._stored.config)
        found = effective_lock.of(wanted, self._lock, record.overrides, yank_lookup)
        if options.allow_yanked:
            pins = {name: entry.pin for name, entry in self._lock.entries.items()}
            ahead = {name: one for name, one in found.overrides.items() if not one.forced}
            return EffectiveLock(
                pins | {name: one.pin for name, one in ahead.items()}, ahead, {}, {}
            )
        return found

    def _plan(self, wanted: EffectiveLock, former: list[Target]) -> None:
        manifest, adopt = self._goal.manifest, self._options.adopt
        steps = plan.make(
            wanted.pins,
            self._choice.targets,
            manifest,
            only=self._only,
            adopt=adopt,
            discarded=self._goal.dropped,
            insisted=self._goal.insisted,
        )
        if manifest.vendor:  # a yanked copy there is only reported, and never brought back
            steps = [s._replace(action="none") if s.name in wanted.yanked else s for s in steps]
        self._report.steps = steps + plan.make({}, former, manifest)
        # What cannot be adopted must not be locked either, or every clone would fail on it.
        insisted = {step.name for step in steps if adopt and isinstance(step.refusal, Tracked)}
        verdicts.of_steps(self._report, insisted | self._goal.insisted, frozen=self._options.frozen)
        self._fetcher.gather(s.wanted for s in steps if s.wanted and s.action in WRITES)

    def _relocked(self) -> dict[str, Pin | None]:
        before, after = self._stored.lock.entries, self._lock.entries
        changed = (name for name in {**before, **after} if before.get(name) != after.get(name))
        return {name: after[name].pin if name in after else None for name in changed}

    def _look_over(self) -> None:
        """Before anything is saved, since a tampered or deceitful skill stops the command."""
        writes = [step for step in self._report.steps if step.action in WRITES]
        for pin in dict.fromkeys(step.wanted for step in writes):
            assert pin is not None
            self._fetcher.hold(pin)
        if any(step.action == "update" for step in writes):
            from skillsync.workspace.resolve import screening

            screening.point_out_risks(writes, self._fetcher)

    def _ask_about_yanks(self) -> None:
        yank_lookup = YankLookup(self._goal.manifest, self._stored.config)
        for address in {entry.pin.registry for entry in self._lock.entries.values()}:
            try:
                self._fetcher.ask_about_yanks(yank_lookup.source(address))
            except RemoteError as error:
                hint = f"{error.hint} --offline skips asking whether a skill was yanked."
                raise RemoteError(error.message, hint) from None

    def _save(self, record: Record, pins: dict[str, Pin]) -> None:
        stored, wanted = self._stored, self._goal.manifest
        workspace = stored.workspace
        target_choice.remember_consent(self._choice)
        if not self._options.frozen:
            if wanted != stored.manifest:
                from skillsync.workspace.state import manifest_writer

                manifest_writer.save(
                    workspace.writable(workspace.manifest), stored.manifest, wanted
                )
            if self._lock != stored.lock or stored.lock.is_merged:
                lock.save(workspace.writable(workspace.lock), self._lock)
            if stored.lock.is_merged:
                events.note(f"Merged both sides of {workspace.lock}; `git add` it to go on")
        touched = [pin for name, pin in pins.items() if self._only is None or name in self._only]
        for name in wanted.registries:
            if any(wanted.is_at(name, pin.registry) for pin in touched) or self._was_read(name):
                contact.mark_used(stored.config.current(wanted.source(name)))
        stored.remember(record, self._choice.targets, touched)

    def _was_read(self, registry: str) -> bool:
        return self._fetcher.opened(self._goal.manifest.source(registry)) is not None
