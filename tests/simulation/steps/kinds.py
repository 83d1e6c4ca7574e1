"""How a kind of step is declared."""

from collections.abc import Callable
from typing import NamedTuple

KINDS = {}


class Kind(NamedTuple):
    act: Callable
    """Called with the world, a person, one of the subjects, and dice for any other choice."""
    weight: int
    subjects: Callable
    """What a person could do this to just now, so that no step is spent on nothing."""
    mortal: bool
    """Whether its first command is sometimes killed."""


def step(weight, subjects=lambda world, person: [""], *, mortal=False):
    def declare(act):
        KINDS[act.__name__] = Kind(act, weight, subjects, mortal)
        return act

    return declare


def when(condition):
    """The subjects of a step that needs none."""
    return lambda world, person: [""] if condition(world, person) else []


def published(world, person):
    return world.registry.published()


def installed(world, person):
    return person.installed_names()
