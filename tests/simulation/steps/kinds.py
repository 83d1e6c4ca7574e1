"""How a kind of step is declared."""

from collections.abc import Callable
from typing import NamedTuple

KINDS = {}


class StepKind(NamedTuple):
    act: Callable
    """Called with the world, a person, one of the subjects, and a `Random` for other choices."""
    weight: int
    subjects: Callable
    """Lists what a person could do this to just now, so that no step is wasted."""
    killable: bool
    """Whether its first command is sometimes killed."""


def step(weight, subjects=lambda world, person: [""], *, killable=False):
    def declare(act):
        KINDS[act.__name__] = StepKind(act, weight, subjects, killable)
        return act

    return declare


def when(condition):
    """Return the `subjects` of a step that has no subject, only a condition."""
    return lambda world, person: [""] if condition(world, person) else []


def published(world, person):
    return [name for name in world.registry.published() if world.sees(person, name)]


def installed(world, person):
    return person.installed_names()
