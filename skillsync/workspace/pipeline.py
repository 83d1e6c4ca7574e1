"""The one pipeline behind install, update and uninstall: resolve, plan, apply."""

import os
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from skillsync.registry import cache, config
from skillsync.skill import paths
from skillsync.support import locks, words
from skillsync.support.errors import Error
from skillsync.workspace import git_files, lock, manifest, moves, plan, records, target_choice
from skillsync.workspace.goal import Goal, Problem
from skillsync.workspace.lock import Lock
from skillsync.workspace.manifest import Manifest
from skillsync.workspace.place import Workspace
from skillsync.workspace.plan import Step
from skillsync.workspace.supply import Supply
from skillsync.workspace.targets import Target, staging_areas

if TYPE_CHECKING:
    from skillsync.workspace.rescue import Rescue

Aim = Callable[[Manifest, Lock, Supply], Goal]


@dataclass(frozen=True)
class Options:
    targets: Sequence[str] = ()
    frozen: bool = False
    offline: bool = False
    adopt: bool = False
    dry_run: bool = False


@dataclass
class Report:
    manifest: Manifest
    steps: list[Step]
    problems: list[Problem]
    rescues: "list[Rescue]" = field(default_factory=list)

    @property
    def failed(self) -> bool:
        return any(problem.fails for problem in self.problems)


@cache.self_mending
def run(workspace: Workspace, aim: Aim, options: Options) -> Report:
    if workspace.is_global and not options.dry_run:
        workspace.root.mkdir(parents=True, exist_ok=True)
    with nullcontext() if options.dry_run else locks.holding_folder(workspace.root):
        return _Run(workspace, options).towards(aim)


class _Run:
    def __init__(self, workspace: Workspace, options: Options) -> None:
        self._workspace = workspace
        self._options = options
        self._config = config.load()
        self._stored_manifest = manifest.load(workspace.manifest)
        self._stored_lock = lock.load(workspace.lock)
        self._record = records.load(workspace)

    def towards(self, aim: Aim) -> Report:
        workspace, options = self._workspace, self._options
        wanted, locked = self._stored_manifest, self._stored_lock
        if not options.frozen:
            wanted, locked = moves.follow(wanted, locked, self._config)
        supply = Supply(wanted, offline=options.offline)
        goal = aim(wanted, locked, supply)
        choice = target_choice.choose(
            workspace, goal.manifest, options.targets, self._config, only=options.frozen
        )
        fresh = [t.path for t in choice.targets if t.path not in self._record.targets]
        records.check_unshared(workspace, fresh)
        if options.targets or goal.manifest != wanted:
            goal = replace(goal, manifest=replace(goal.manifest, targets=choice.names))
        locked, problems, only = self._resolve(goal, locked, supply)
        if wanted.targets and len(choice.names) > len(wanted.targets):
            only = None  # a new target gets every skill
        former = self._former_targets(choice.targets) if only is None else []
        report = Report(goal.manifest, [], [*goal.skipped, *problems])
        if not options.dry_run:
            self._recover([*choice.targets, *former], report)
        pins = {name: entry.pin for name, entry in locked.entries.items()}
        report.steps = plan.make(
            pins, choice.targets, goal.manifest, only=only, adopt=options.adopt
        )
        report.steps += plan.make({}, former, goal.manifest)
        self._judge(report, goal)
        supply.gather(s.wanted for s in report.steps if s.wanted and s.action in plan.WRITES)
        if not options.dry_run:
            target_choice.remember_consent(choice)
            self._save(goal.manifest, locked, choice.targets)
            self._apply(report, supply, locked, choice.targets, former)
        return report

    def _resolve(
        self, goal: Goal, locked: Lock, supply: Supply
    ) -> tuple[Lock, list[Problem], set[str] | None]:
        only = None if goal.only is None else set(goal.only)
        stale = lock.stale(locked, goal.manifest)
        if self._options.frozen and (stale or not locked.exists):
            reasons = words.some((f"{name}: {why}" for name, why in stale.items()), 4)
            cause = f"is stale ({reasons})" if locked.exists else "is missing"
            raise Error(
                f"{self._workspace.lock} {cause}, and --frozen never writes it",
                "Run `skillsync install` and commit the lock.",
            )
        if not (stale or goal.refresh or goal.renewed or goal.chosen):
            return replace(locked, exists=True), [], only
        from skillsync.workspace import resolve

        new, problems, touched = resolve.resolve(goal, locked, supply)
        return new, problems, None if only is None else only | touched

    def _former_targets(self, current: list[Target]) -> list[Target]:
        if self._options.frozen and self._options.targets:
            return []
        gone = set(self._record.targets) - {target.path for target in current}
        # One that has since become a link may now be another name for a current target.
        return [Target(str(p), p) for p in sorted(gone) if p.is_dir() and p.resolve() == p]

    def _recover(self, targets: list[Target], report: Report) -> None:
        for target in targets:
            if any(map(os.path.lexists, staging_areas(target.path))):
                from skillsync.workspace.staging import Staging

                staging = Staging(target.path, self._workspace.root)
                staging.recover()
                report.rescues += staging.rescues

    def _judge(self, report: Report, goal: Goal) -> None:
        for step in report.steps:
            if step.refusal and step.name in goal.insisted:
                raise step.refusal
            if step.refusal:
                report.problems.append(Problem(step.name, step.refusal, True))
            elif step.action == "keep":
                kept = Error(
                    f'{step.path} is edited, and on_edit = "keep" leaves it alone',
                    "Publish it, or pass --adopt to rescue the edit and replace it.",
                )
                report.problems.append(Problem(step.name, kept, self._options.frozen))
            elif step.wanted and step.action not in ("none", "install"):
                _check_not_the_source(step, goal.manifest)

    def _save(self, wanted: Manifest, locked: Lock, targets: list[Target]) -> None:
        workspace = self._workspace
        if not self._options.frozen:
            if wanted != self._stored_manifest:
                from skillsync.workspace import manifest_writer

                path = workspace.writable(workspace.manifest)
                manifest_writer.save(path, self._stored_manifest, wanted)
            if locked != self._stored_lock:
                lock.save(workspace.writable(workspace.lock), locked)
        self._remember([*self._record.targets, *(target.path for target in targets)])

    def _remember(self, targets: list[Path]) -> None:
        if set(targets) != set(self._record.targets):
            self._record = self._record._replace(targets=tuple(dict.fromkeys(targets)))
            records.save(self._record)

    def _apply(
        self,
        report: Report,
        supply: Supply,
        locked: Lock,
        current: list[Target],
        former: list[Target],
    ) -> None:
        if changes := [step for step in report.steps if step.changes_disk]:
            from skillsync.workspace import apply

            writable = report.manifest.keep_edits
            report.rescues += apply.run(self._workspace, changes, supply.load, writable=writable)
        for target in (*current, *former):
            names = {*locked.entries, *(step.name for step in report.steps)}
            managed = [n for n in names if os.path.isfile(f"{target.path}/{n}/{paths.MARKER}")]
            git_files.write(git_files.pending(target.path, managed, vendor=report.manifest.vendor))
        self._remember([p for p in self._record.targets if p not in {t.path for t in former}])


def _check_not_the_source(step: Step, wanted: Manifest) -> None:
    assert step.wanted is not None
    registry = wanted.registry_at(step.wanted.registry)
    folder = wanted.source(registry).path if registry else None
    if folder is None:
        return
    origin = folder / step.wanted.path
    if any(path.is_relative_to(step.path) for path in (origin, origin.resolve())):
        raise Error(
            f"{step.path} is where {step.name} would be installed from, and also to",
            "Publish it and install it from the registry, or choose another --target.",
        )
