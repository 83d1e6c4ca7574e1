"""Skills in a row, each fed by the last: what the row takes and gives, and whether it fits."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from skillsync.skill.contract import contract, schema_compare
from skillsync.skill.contract.contract import Contract
from skillsync.skill.reference import Reference
from skillsync.support import events, words
from skillsync.support.errors import Error

T = TypeVar("T")

_MOST_LEVELS = 16


@dataclass(frozen=True)
class Link(Generic[T]):
    """A skill, with its steps if it has any."""

    name: str
    contract: Contract
    skill: T
    steps: tuple["Link[T]", ...] = ()

    @property
    def input(self) -> Any:
        own = self.contract.input
        return self.steps[0].input if own is None and self.steps else own

    @property
    def output(self) -> Any:
        own = self.contract.output
        return self.steps[-1].output if own is None and self.steps else own

    @property
    def is_stateful(self) -> bool:
        return any(link.contract.state for link in self.walk())

    def walk(self) -> Iterator["Link[T]"]:
        yield self
        for step in self.steps:
            yield from step.walk()


def expand(first: Link[T], find: Callable[[T, Reference], Link[T]]) -> Link[T]:
    """Return `first` with its steps, and theirs. `find` is given the skill that names the step."""
    count = 0

    def grow(link: Link[T], above: tuple[str, ...]) -> Link[T]:
        nonlocal count
        trail = (*above, link.name)
        if link.name in above:
            raise Error(f"{link.name} is its own step: {' -> '.join(trail)}", "Break the cycle.")
        count += len(link.contract.steps)
        if count > contract.MOST_STEPS or len(above) > _MOST_LEVELS:
            raise Error(
                f"{first.name} is over the limit of {contract.MOST_STEPS} steps "
                f"in {_MOST_LEVELS} levels",
                "Join some of its steps into one skill.",
            )
        steps = tuple(grow(find(link.skill, step), trail) for step in link.contract.steps)
        return Link(link.name, link.contract, link.skill, steps)

    return grow(first, ())


def check(links: Sequence[Link[T]], owner: Link[T] | None = None) -> None:
    """Raise if one of them cannot be run, or plainly cannot take what it would be given."""
    for link in links:
        if not link.contract.runs:
            role = f", a step of {owner.name}," if owner else ""
            raise Error(
                f"{link.name}{role} cannot run: no {contract.FILE} gives it an `entry` or `steps`",
                f"Read it with `skillsync apply {link.name}`, or give it an entry point.",
            )
        if link.steps:
            check(link.steps, link)
    given = [(f"the output of {link.name}", link.output) for link in links]
    taken = [(f"the input of {link.name}", link.input) for link in links[1:]]
    if owner:
        given.insert(0, (f"the input of {owner.name}", owner.contract.input))
        taken.insert(0, (f"the input of {links[0].name}", links[0].input))
        taken.append((f"the output of {owner.name}", owner.contract.output))
    for (giver, gives), (taker, takes) in zip(given, taken, strict=False):
        if gives is None or takes is None:
            continue
        if misfits := schema_compare.misfits(gives, takes):
            raise Error(
                f"{giver} cannot fit {taker}: {words.some(misfits, 3)}",
                "Compare them with `skillsync show NAME --definition`, and put a step between.",
            )
        if missing := schema_compare.unpromised(gives, takes):
            fields = words.some(f"`{name}`" for name in missing)
            events.warn(f"{taker} requires {fields}, which {giver} does not list")
