"""A life is a run of steps in a fresh world. Hypothesis chooses them, and a list replays them."""

import itertools
import random
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import hypothesis
from hypothesis import stateful
from hypothesis import strategies as st

from tests.simulation import checks, hosts
from tests.simulation.steps import KINDS
from tests.simulation.world import Template, World

_KILLED_SHARE = 0.12


class Step(NamedTuple):
    number: int
    kind: str
    person: str
    subject: str
    dice: int


class Failure(BaseException):
    """Not an Exception, so that Hypothesis hands it over without running the life again."""


class Stage(ExitStack):
    """The scratch folder, the hosts and the totals that all lives share."""

    def __init__(self):
        super().__init__()
        self.steps, self.seconds, self.exits = Counter(), Counter(), Counter()
        self._templates = {}

    def world(self, over_http):
        if over_http not in self._templates:
            folder = Path(self.enter_context(tempfile.TemporaryDirectory())).resolve()
            template = Template(folder, hosts.Web if over_http else hosts.Folder)
            if over_http:
                self.enter_context(template.host.server)
            self._templates[over_http] = template.build()
        return World(self._templates[over_http])


class Life:
    def __init__(self, stage, over_http):
        self.stage, self.over_http = stage, over_http
        self.world = stage.world(over_http)
        self.steps = []
        self.failure = None
        self._choices = {}

    def choices(self, kind):
        """Who could take this kind of step now, and on what."""
        if kind not in self._choices:
            self._choices[kind] = [
                (person.name, subject)
                for person in self.world.team
                for subject in KINDS[kind].subjects(self.world, person)
            ]
        return self._choices[kind]

    def take(self, step):
        world, kind, dice = self.world, KINDS[step.kind], random.Random(step.dice)
        person, started = world.people[step.person], time.monotonic()
        self.steps.append(step)
        self._choices = {}
        world.number = step.number
        world.story.append(f"{step.number:4}. {step.person}: {step.kind} {step.subject}")
        dies = kind.mortal and dice.random() < _KILLED_SHARE
        world.fatal_write = dice.randint(1, dice.choice([15, 40, 80])) if dies else None
        self._checked(kind.act, world, person, step.subject, dice)
        self._checked(checks.after_step, world, person)
        self.stage.steps[step.kind] += 1
        self.stage.seconds[step.kind] += time.monotonic() - started

    def live(self, steps):
        """Let `steps(self)` take the steps. Afterwards, `failure` is set if a check failed."""
        try:
            steps(self)
            self._checked(checks.after_life, self.world)
        except Failure as failure:
            self.failure = failure.__cause__
        self.stage.exits += self.world.exits
        return self

    def _checked(self, function, *arguments):
        try:
            function(*arguments)
        except Exception as error:
            raise Failure from error


def generate(stage, seed, length):
    """One life in six reaches its registry over HTTP, which is slower."""

    def steps(life):
        # Hypothesis favours other kinds of step in each example, and may end one early.
        while left := length - len(life.steps):
            settings = hypothesis.settings(
                max_examples=1,
                stateful_step_count=left + 1,  # `begin` counts as one
                phases=[hypothesis.Phase.generate],
                suppress_health_check=list(hypothesis.HealthCheck),
                verbosity=hypothesis.Verbosity.quiet,
                derandomize=False,
                database=None,
                deadline=None,
            )
            machine = hypothesis.seed(f"{seed} {next(examples)}")(_machine(life, seed, length))
            stateful.run_state_machine_as_test(machine, settings=settings)

    examples = itertools.count()
    return Life(stage, over_http=seed % 6 == 0).live(steps)


def replay(stage, over_http, recorded):
    """A step that is no longer possible is passed over, so any steps may be left out."""

    def steps(life):
        for step in recorded:
            if (step.person, step.subject) in life.choices(step.kind):
                life.take(step)

    return Life(stage, over_http).live(steps)


def _machine(life, seed, length):
    @stateful.initialize(number=st.integers(0, 100))
    def begin(self, number):
        hypothesis.assume(number)  # the simplest example, always tried first, repeats one step

    def rule(kind, name):
        def take(self):
            if (number := len(life.steps) + 1) > length:
                return
            dice = random.Random(f"{seed} {number}")
            life.take(Step(number, kind, *dice.choice(life.choices(kind)), dice.getrandbits(32)))

        take.__name__ = name
        return stateful.precondition(lambda self: life.choices(kind))(stateful.rule()(take))

    # Hypothesis has no weights, so a kind has as many rules as it weighs.
    names = {f"{kind}_{n}": kind for kind in KINDS for n in range(KINDS[kind].weight)}
    rules = {name: rule(kind, name) for name, kind in names.items()}
    return type("Team", (stateful.RuleBasedStateMachine,), {"begin": begin, **rules})
