"""Which runs an eval needs, and which of them have been made already."""

import re
import uuid
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from skillsync.evals import judge, project, runs
from skillsync.evals.agents.agent import Agent
from skillsync.evals.cases import Case, Suite
from skillsync.evals.runs import Run
from skillsync.evals.sides import Side
from skillsync.skill import package
from skillsync.skill.package import Package
from skillsync.support import files, folders

Skills = Mapping[str, Package]


class Settings(NamedTuple):
    agent: Agent
    judge: Agent | None
    runs: int
    jobs: int
    seconds: float
    """The time limit of one run."""
    fresh: bool
    """Whether to discard the stored runs that could be reused."""

    @property
    def resuming(self) -> str:
        """The words for the command that carries on with this eval's runs."""
        return "the same command without --fresh" if self.fresh else "the same command"


class Task(NamedTuple):
    """One run that is needed. Its folder is named after all that the agent's reply depends on."""

    folder: Path
    case: Case
    skills: Skills
    tests_loading: bool
    judged_as: str | None
    """What its run must have been judged as, if it needs a judge and there is one."""


class Pair(NamedTuple):
    """A case, with the folders of each side's runs."""

    case: Case
    candidate: list[Path]
    baseline: list[Path]


class Plan:
    """The tasks of an eval, and the runs that it has for them so far.

    The candidate's runs are made anew by each eval, and the baseline's only once. Two sides that
    install alike have the same folders, and so share their runs.
    """

    def __init__(
        self,
        suite: Suite,
        candidate: Side,
        baseline: Side | None,
        others: Skills,
        settings: Settings,
    ) -> None:
        self.settings = settings
        self.tasks: dict[Path, Task] = {}
        self.runs: dict[Path, Run] = {}
        self._home = runs.folder_of(candidate.name)
        self._fingerprint = settings.agent.fingerprint()
        ours, theirs = _installed(candidate), _installed(baseline)
        self.is_identical = ours == theirs
        self.answers = list(self._pairs(suite.answered, ours, theirs, tests_loading=False))
        # No skill never loads, so that baseline needs no runs.
        theirs_beside = {**others, **theirs} if baseline else None
        self.loading = list(
            self._pairs(suite.triggers, {**others, **ours}, theirs_beside, tests_loading=True)
        )
        self._marker = self._folder(ours) / "unfinished"
        self.id = uuid.uuid4().hex
        if not settings.fresh:
            self._recall()

    @property
    def to_run(self) -> list[Task]:
        return [task for folder, task in self.tasks.items() if folder not in self.runs]

    @property
    def to_judge(self) -> list[Task]:
        return [
            task
            for task in self.tasks.values()
            if task.judged_as not in (None, self._judged_as(task))
        ]

    @property
    def unfinished(self) -> list[Task]:
        """The tasks that need a run, a judge or both, in order."""
        waiting = {task.folder for task in (*self.to_run, *self.to_judge)}
        return [task for folder, task in self.tasks.items() if folder in waiting]

    def runs_in(self, places: list[Path]) -> dict[Path, Run]:
        """Return the runs of one side of a pair, once they are made."""
        return {folder: self.runs[folder] for folder in places}

    def begin(self) -> None:
        """Let the next eval of this candidate carry on with this one's runs, until `finish`."""
        for task in self.to_run if self.settings.fresh else ():
            files.remove(task.folder)  # or carrying on would bring an older run back
        files.replace(self._marker, self.id.encode(), durable=False)

    def finish(self) -> None:
        self._marker.unlink(missing_ok=True)

    def drop_runs_of_other_models(self) -> bool:
        """Forget the reused runs whose model this eval has not met, and return whether any were.

        An agent's default model can change, and it is known only once the agent has run.
        """
        met = {run.model for run in self.runs.values() if run.eval_id == self.id and not run.error}
        other = [
            folder
            for folder, run in self.runs.items()
            if run.eval_id != self.id and met and run.model not in met
        ]
        for folder in other:
            del self.runs[folder]
        return bool(other)

    def _judged_as(self, task: Task) -> str | None:
        return self.runs[task.folder].judged_as if task.folder in self.runs else None

    def _recall(self) -> None:
        """Take up an unfinished eval of this candidate, and the baseline's stored runs."""
        if self._marker.exists():
            self.id = self._marker.read_text(errors="replace")
        of_candidate = {one for pair in (*self.answers, *self.loading) for one in pair.candidate}
        for folder in self.tasks:
            run = runs.load(folder)
            if run and (run.eval_id == self.id or folder not in of_candidate):
                self.runs[folder] = run

    def _pairs(
        self, cases: list[Case], ours: Skills, theirs: Skills | None, *, tests_loading: bool
    ) -> Iterator[Pair]:
        """Add each case's tasks. The sides take turns, so that a bad hour affects both alike."""
        sides = [(skills, self._folder(skills)) for skills in (ours, theirs) if skills is not None]
        needs_judge = not tests_loading and any(case.prose for case in cases)
        grader = self.settings.judge.fingerprint() if self.settings.judge and needs_judge else None
        numbers = range(1, self.settings.runs + 1)
        seen: Counter[str] = Counter()
        for case in cases:
            key = folders.key(tests_loading, case.prompt, _digest(case.files))
            seen[key] += 1  # cases with one prompt must not share runs, or they would count twice
            name = f"{_slug(case.prompt)}-{folders.key(key, seen[key])}"
            judged_as = judge.key(grader, case) if grader and case.prose else None
            for number in numbers:
                for skills, home in sides:
                    folder = home / name / str(number)
                    self.tasks[folder] = Task(folder, case, skills, tests_loading, judged_as)
            by_side = [[home / name / str(number) for number in numbers] for _, home in sides]
            yield Pair(case, by_side[0], [] if theirs is None else by_side[1])

    def _folder(self, skills: Skills) -> Path:
        content = sorted((name, _digest(skill)) for name, skill in skills.items())
        return self._home / folders.key(self._fingerprint, content)


def _installed(side: Side | None) -> Skills:
    return {name: project.without_evals(one) for name, one in side.skills.items()} if side else {}


def _digest(content: Package) -> str:
    return package.digest(package.listing(content))


def _slug(prompt: str) -> str:
    return "-".join(re.findall("[a-z0-9]+", prompt[:40].lower())) or "case"
