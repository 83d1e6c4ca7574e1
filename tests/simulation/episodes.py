"""An episode is a run of steps in a fresh world. Hypothesis chooses them; a list replays them."""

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

from tests.proxy import Proxy
from tests.simulation import checks, commands, hosts, stages
from tests.simulation.steps import KINDS
from tests.simulation.world import Template, World

_KILLED_SHARE = 0.12


class Step(NamedTuple):
    number: int
    kind: str
    person: str
    subject: str
    seed: int


class CheckFailed(BaseException):
    """A failed check. Not an Exception, or Hypothesis would run the episode again."""


class Simulation(ExitStack):
    """The scratch folder, the hosts and the totals that all episodes share."""

    def __init__(self):
        super().__init__()
        self.steps, self.seconds, self.exits = Counter(), Counter(), Counter()
        self.people = Counter()
        """How many steps each person has taken."""
        self.under_rule = 0
        """How many steps ended with a roll-out rule in force."""
        self._templates = {}
        commands.warm_up()

    def world(self, over_http):
        if over_http not in self._templates:
            folder = Path(self.enter_context(tempfile.TemporaryDirectory())).resolve()
            host_type = hosts.HttpHost if over_http else hosts.LocalHost
            template = Template(folder, host_type, self.enter_context(Proxy()))
            if over_http:
                self.enter_context(template.host.server)
            self._templates[over_http] = template.build()
        return World(self._templates[over_http])


class Episode:
    def __init__(self, simulation, over_http):
        self.simulation, self.over_http = simulation, over_http
        self.world = simulation.world(over_http)
        self.steps = []
        self.failure = None
        self._choices = {}

    def choices(self, kind):
        """Return each person who could take this kind of step now, with each possible subject."""
        if kind not in self._choices:
            self._choices[kind] = [
                (person.name, subject)
                for person in self.world.team
                for subject in KINDS[kind].subjects(self.world, person)
            ]
        return self._choices[kind]

    def take(self, step):
        world, kind, rng = self.world, KINDS[step.kind], random.Random(step.seed)
        person, started = world.people[step.person], time.monotonic()
        self.steps.append(step)
        self._choices = {}
        world.number = step.number
        world.transcript.append(f"{step.number:4}. {step.person}: {step.kind} {step.subject}")
        dies = kind.killable and rng.random() < _KILLED_SHARE
        world.fatal_write = rng.randint(1, rng.choice([15, 40, 80])) if dies else None
        self._checked(kind.act, world, person, step.subject, rng)
        self._checked(checks.after_step, world, person)
        self.simulation.steps[step.kind] += 1
        self.simulation.under_rule += bool(stages.rules(world.registry))
        self.simulation.people[step.person] += 1
        self.simulation.seconds[step.kind] += time.monotonic() - started

    def run(self, steps):
        """Call `steps(self)` to take the steps. Afterwards, `failure` is set if a check failed."""
        try:
            self.world.begin()
            steps(self)
            self._checked(checks.after_episode, self.world)
        except CheckFailed as failure:
            self.failure = failure.__cause__
        finally:
            self.world.server.stop(kill=True)
        self.simulation.exits += self.world.exits
        return self

    def _checked(self, function, *arguments):
        try:
            function(*arguments)
        except Exception as error:
            raise CheckFailed from error


def generate(simulation, seed, length):
    """Run an episode that Hypothesis chooses.

    Half begin with a roll-out rule. One in six uses HTTP, which is slower than a path.
    """

    def steps(episode):
        if seed % 4 < 2:
            episode.take(Step(1, "begin_rollouts", "ann", "", seed))
        # Hypothesis favours other kinds of step in each example, and may end one early.
        while left := length - len(episode.steps):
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
            machine = hypothesis.seed(f"{seed} {next(examples)}")(_machine(episode, seed, length))
            stateful.run_state_machine_as_test(machine, settings=settings)

    examples = itertools.count()
    return Episode(simulation, over_http=seed % 6 == 0).run(steps)


def replay(simulation, over_http, recorded):
    """Take recorded steps again, skipping those no longer possible, so that any may be left out."""

    def steps(episode):
        for step in recorded:
            if (step.person, step.subject) in episode.choices(step.kind):
                episode.take(step)

    return Episode(simulation, over_http).run(steps)


def _machine(episode, seed, length):
    @stateful.initialize(number=st.integers(0, 100))
    def begin(self, number):
        hypothesis.assume(number)  # the simplest example, always tried first, repeats one step

    def rule(kind, name):
        def take(self):
            if (number := len(episode.steps) + 1) > length:
                return
            rng = random.Random(f"{seed} {number}")
            episode.take(
                Step(number, kind, *rng.choice(episode.choices(kind)), rng.getrandbits(32))
            )

        take.__name__ = name
        return stateful.precondition(lambda self: episode.choices(kind))(stateful.rule()(take))

    # Hypothesis has no weights, so a kind has as many rules as it weighs.
    names = {f"{kind}_{n}": kind for kind in KINDS for n in range(KINDS[kind].weight)}
    rules = {name: rule(kind, name) for name, kind in names.items()}
    return type("Team", (stateful.RuleBasedStateMachine,), {"begin": begin, **rules})
