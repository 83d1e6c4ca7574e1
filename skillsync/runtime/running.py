"""Running skills, alone or in a row. Never prints, and is safe in several threads at once."""

import time
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from skillsync.runtime import finder, store
from skillsync.runtime.call import NotStarted, OutOfTime, call
from skillsync.runtime.finder import Step
from skillsync.runtime.outcomes import RunOutcomes
from skillsync.runtime.store import SavedState, Slot
from skillsync.runtime.unit import RunnableSkill
from skillsync.skill.contract import chain, contract, schema_json, series
from skillsync.skill.contract.contract import Migration, State
from skillsync.support import events, words
from skillsync.support.errors import Error, UsageError
from skillsync.workspace.browse.browse import Scope

DEFAULT_SECONDS = 60
_AUTHOR = "Tell the skill's author."


class RunOptions(NamedTuple):
    key: str | None = None
    consent: bool = False
    """To run skills that are not trusted."""
    timeout: float | None = None
    """For each program, in place of what the skills declare."""


def run(scope: Scope, references: Sequence[str], value: Any, options: RunOptions) -> Any:
    """Return the last skill's output."""
    return execute(prepare(scope, references), value, options)


def prepare(scope: Scope, references: Sequence[str]) -> list[Step]:
    """Find every step and see that they can fit, running nothing."""
    if not 0 < len(references) <= contract.MOST_STEPS:
        raise UsageError(
            f"{words.count(len(references), 'skill')} cannot be run in a row",
            f"Name from 1 to {contract.MOST_STEPS}.",
        )
    steps = finder.find(scope, references)
    chain.check(steps)
    return steps


def execute(steps: Sequence[Step], value: Any, options: RunOptions) -> Any:
    """Run the steps in order. All their state is saved together, if every one succeeds.

    Each published skill that ran is counted once, as a success or a failure.
    """
    every = [one for step in steps for one in step.walk()]
    stateful = [step for step in every if step.contract.state]
    _check_options(options, stateful)
    try:
        value = schema_json.loads(schema_json.dumps(value))
    except ValueError as error:
        raise Error(f"the input is not JSON: {error}", "Mend it and try again.") from None
    if not options.consent:
        _require_consent(step.skill.unit for step in every)
    current = _Execution(options)
    with current.outcomes.recording(), store.holding(map(current.slot, stateful)):
        current.load_states(stateful)
        output = current.run_in_order(steps, value, "", None)
        if stateful:
            store.write(current.states.values())
    return output


def _check_options(options: RunOptions, stateful: Sequence[Step]) -> None:
    if options.timeout is not None and not contract.is_timeout(options.timeout):
        raise UsageError(
            f"{options.timeout!r} cannot be a time limit",
            f"Give a number of seconds, up to {contract.MOST_SECONDS:,}.",
        )
    if options.key is not None:
        store.check_key(options.key)
    elif stateful:
        raise UsageError(
            f"{stateful[0].name} keeps state, so it needs a key",
            "Say whose with --key KEY (key= in Python), such as a user's id.",
        )


def _require_consent(units: Iterable[RunnableSkill]) -> None:
    """Ask one question for all the untrusted skills, and raise without a yes."""
    untrusted: dict[str, dict[str, None]] = {}
    for unit in units:
        if unit.reason_untrusted:
            untrusted.setdefault(unit.reason_untrusted, {})[str(unit)] = None
    if not untrusted:
        return
    reasons = "; ".join(f"{words.some(names)}: {why}" for why, names in untrusted.items())
    if not events.agrees(f"{reasons}. Run it as you, this once?"):
        raise Error(
            f"nothing was run without your consent: {reasons}",
            "Review it with `skillsync show`, then pass --trust (trust=True in Python) "
            "to run it this once, or run `skillsync registry trust SOURCE`.",
        )


class _Execution:
    def __init__(self, options: RunOptions) -> None:
        self._options = options
        self._calls = 0
        self.outcomes = RunOutcomes()
        self.states: dict[Slot, SavedState] = {}

    def slot(self, step: Step) -> Slot:
        found = step.skill
        repository, key = found.unit.source.repository, self._options.key or ""
        return Slot(repository, found.origin, found.first_name, key)

    def load_states(self, stateful: Sequence[Step]) -> None:
        """Read the states, and refuse now what a later step would refuse."""
        for slot in set(map(self.slot, stateful)):
            if saved := store.load(slot):
                self.states[slot] = saved
        versions = {slot: saved.version for slot, saved in self.states.items()}
        for step in stateful:
            slot, unit = self.slot(step), step.skill.unit
            if slot in versions and step.contract.state:
                _migrations(unit, step.contract.state, versions[slot])
            versions[slot] = unit.about.version

    def run_in_order(
        self, steps: Sequence[Step], value: Any, within: str, deadline: float | None
    ) -> Any:
        for number, step in enumerate(steps, 1):
            place = f"step {number} of {within or len(steps)}"
            who = f"{step.name} ({place})" if within or len(steps) > 1 else step.name
            calls = self._calls
            try:
                value = self._run_step(step, value, who, deadline)
            except Error as error:
                # A step that refuses its input has called nothing.
                if self._calls > calls and self._is_own_failure(step, error):
                    self.outcomes.add(step.skill.unit, success=False)
                raise
            self.outcomes.add(step.skill.unit, success=True)
        return value

    def _is_own_failure(self, step: Step, error: Error) -> bool:
        """Return False if this machine lacks a program, or the caller cut the time short."""
        given, usual = self._options.timeout, step.contract.timeout or DEFAULT_SECONDS
        was_hurried = isinstance(error, OutOfTime) and given is not None and given < usual
        return not (was_hurried or isinstance(error, NotStarted))

    def _run_step(self, step: Step, value: Any, who: str, deadline: float | None) -> Any:
        shown = f"`skillsync show {step.name} --definition`"
        lead = "The step before gave it that; see" if self._calls else "See what it takes with"
        self._validate(step, step.contract.input, value, f"the input of {who}", f"{lead} {shown}.")
        if step.steps:
            if step.contract.timeout:
                own = time.monotonic() + step.contract.timeout
                deadline = min(own, deadline or own)
            output = self.run_in_order(step.steps, value, step.name, deadline)
        elif step.contract.state:
            output = self._with_state(step, value, who, deadline)
        else:
            output = self._call(step, step.contract.entry, value, who, deadline)
        self._validate(step, step.contract.output, output, f"the output of {who}", _AUTHOR)
        return output

    def _with_state(self, step: Step, value: Any, who: str, deadline: float | None) -> Any:
        declared, unit, slot = step.contract.state, step.skill.unit, self.slot(step)
        assert declared is not None
        saved = self.states.get(slot) or SavedState(slot, unit.about.version, declared.initial)
        state, route = saved.value, _migrations(unit, declared, saved.version)
        for one in route:
            if one.entry:
                migrating = f"the migration of {who} from {one.start} to {one.end}"
                state = self._call(step, one.entry, state, migrating, deadline)
        if route:
            self._validate(step, declared.schema, state, f"the migrated state of {who}", _AUTHOR)
        request = {"input": value, "state": state}
        reply = self._call(step, step.contract.entry, request, who, deadline)
        if not (isinstance(reply, dict) and reply.keys() == {"output", "state"}):
            raise Error(
                f"{who} keeps state, but did not print just `output` and `state`",
                'It must print {"output": ..., "state": ...}.',
            )
        self._validate(step, declared.schema, reply["state"], f"the new state of {who}", _AUTHOR)
        self.states[slot] = SavedState(slot, unit.about.version, reply["state"])
        return reply["output"]

    def _call(
        self, step: Step, entry: Sequence[str], value: Any, who: str, deadline: float | None
    ) -> Any:
        seconds = step.contract.timeout or DEFAULT_SECONDS
        if deadline is not None:
            seconds = min(seconds, max(deadline - time.monotonic(), 0))
        self._calls += 1
        return call(step.skill.unit, entry, value, self._options.timeout or seconds, who)

    def _validate(self, step: Step, declared: Any, value: Any, what: str, hint: str) -> None:
        if declared is None:
            return
        from skillsync.skill.contract import schema_timed  # jsonschema is slow to import

        seconds = self._options.timeout or step.contract.timeout or DEFAULT_SECONDS
        try:
            wrong = schema_timed.violation(declared, value, seconds)
        except TimeoutError:
            raise OutOfTime(
                f"checking {what} was stopped at its time limit of {seconds:g} s",
                "Allow more with --timeout, or tell the skill's author: a `pattern` may be slow.",
            ) from None
        if wrong:
            raise Error(f"{what} is not valid: {wrong}", hint)


def _migrations(unit: RunnableSkill, declared: State, written_by: str | None) -> list[Migration]:
    """Return the migrations to run, in order, or raise if none leads to this version."""
    start, end = series.from_label(written_by), series.from_label(unit.about.version)
    route = declared.route(start, end)
    if route is not None:
        return route
    written = f"the state of {unit.name} was written by {written_by or 'an unlabelled revision'}"
    afresh = f"or start afresh with `skillsync state clear {unit.name} --key KEY`."
    if start > end:
        raise Error(
            f"{written}, and is left as it is: running {unit} on it would be a downgrade",
            f"Run {unit.name}@{written_by} or later, {afresh}",
        )
    raise Error(
        f"{written}, and is left as it is: {unit} declares no migration from {start} to {end}",
        f"Publish one under [[state.migrations]] in its {contract.FILE}, {afresh}",
    )
