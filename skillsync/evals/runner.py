"""Making a plan's runs, several at a time, and keeping each as soon as it is made."""

import time
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from threading import Event

from skillsync.evals import judge, project, runs
from skillsync.evals.plan import Plan, Task
from skillsync.evals.runs import Run
from skillsync.support import events

_MOST_ERRORS_IN_A_ROW = 8
_TICK_SECONDS = 0.5
_LABEL = "Running the cases"


def complete(plan: Plan) -> None:
    """Give each task of a plan a run, which may be an error."""
    _Runner(plan).complete()


class _Runner:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._settings = plan.settings
        self._interrupted = Event()
        self._errors_in_a_row = 0
        self._has_given_up = False
        self._reports_loads = True

    def complete(self) -> None:
        tasks = self._plan.unfinished
        threads = ThreadPoolExecutor(self._settings.jobs)
        try:
            waiting = {threads.submit(self._finish, task): task for task in tasks}
            while waiting:
                events.listener().progress(_LABEL, len(tasks) - len(waiting), len(tasks))
                for future in wait(waiting, _TICK_SECONDS, FIRST_COMPLETED).done:
                    self._take(waiting.pop(future), future.result())
                    if not self._has_given_up:
                        _note_progress(len(tasks) - len(waiting), len(tasks))
        finally:
            self._interrupted.set()
            threads.shutdown(cancel_futures=True)
            events.listener().progress(_LABEL, len(tasks), len(tasks))

    def _take(self, task: Task, run: Run) -> None:
        self._plan.runs[task.folder] = run
        if run.error:
            events.warn(f"a run does not count: {run.error}")

    def _finish(self, task: Task) -> Run:
        """Return a task's run, made and judged as far as it needs. This runs in a worker."""
        if self._has_given_up:
            cause = f"not started, after {_MOST_ERRORS_IN_A_ROW} errors in a row"
            return Run(self._plan.id, task.case.prompt, cause)
        if task.tests_loading and not self._reports_loads:
            return Run(self._plan.id, task.case.prompt)
        run = self._plan.runs.get(task.folder) or self._ask(task)
        if not run.error and task.judged_as not in (None, run.judged_as):
            run = self._judge(task, run)
        self._errors_in_a_row = self._errors_in_a_row + 1 if run.error else 0
        if self._errors_in_a_row >= _MOST_ERRORS_IN_A_ROW:
            self._has_given_up = True
        return run

    def _ask(self, task: Task) -> Run:
        case, agent = task.case, self._settings.agent
        with project.scratch(task.skills, case.files) as scratch:
            start = time.monotonic()
            reply = agent.ask(case.prompt, scratch, self._settings.seconds, self._interrupted)
            milliseconds = round(1000 * (time.monotonic() - start))
            left = project.left_in(scratch)
        if reply.error:  # so that one cause reads the same in every run
            reply = reply._replace(error=reply.error.replace(str(scratch), "."))
        facts = reply._asdict()
        transcript = facts.pop("transcript")
        run = Run(self._plan.id, case.prompt, milliseconds=milliseconds, files=left, **facts)
        runs.save(task.folder, run, transcript)
        if not run.error and run.loads is None:
            self._reports_loads = False
        return run

    def _judge(self, task: Task, run: Run) -> Run:
        """Return a run with its grades. If the judge fails, the stored run can be judged later."""
        grader, seconds = self._settings.judge, self._settings.seconds
        assert grader is not None
        try:
            grades = judge.grade(grader, task.case, run, seconds, self._interrupted)
        except judge.NoDecision as cause:
            return run._replace(error=str(cause))
        run = run._replace(judged_as=task.judged_as, grades=grades)
        runs.save(task.folder, run)
        return run


def _note_progress(done: int, total: int) -> None:
    """Say when another tenth is done, where no bar can show it."""
    if not events.listener().interactive and 10 * done // total > 10 * (done - 1) // total:
        events.note(f"Finished {done:,} of {total:,} runs")
