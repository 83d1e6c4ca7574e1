"""A skill as it was at one point in a registry's history."""

from collections.abc import Container
from typing import Any, NamedTuple

from skillsync.skill import pin
from skillsync.skill.metadata.traits import NONE, Traits
from skillsync.skill.pin import Pin
from skillsync.support import clock


class Revision(NamedTuple):
    name: str
    path: str
    """Where the skill was at `commit`."""
    tree: str | None
    """None records that the skill was unpublished."""
    description: str = ""
    version: str | None = None
    problem: str | None = None
    """Why this revision cannot be used."""
    number: int | None = None
    commit: str | None = None
    authors: tuple[str, ...] = ()
    time: int | None = None
    """The author date of `commit`, in seconds since 1970. A plain folder has none."""
    message: str = ""
    id: int = 0
    previous: int | None = None
    position: int = 0
    """The place of `commit` on the first-parent chain."""
    traits: Traits = NONE
    targets: tuple[str, ...] = ()
    """The paths outside its folder that its symlinks lead to. `tree` then has their content."""
    inner: bool = False
    """Whether it lies in another skill's folder. A SKILL.md at the root does not count."""
    locations: tuple[str, ...] = ()
    """Where the skill is now. Identical twins have several."""

    @property
    def label(self) -> str:
        return pin.label(self.number, self.commit, self.tree)

    @property
    def location(self) -> str:
        return self.locations[0] if self.locations else self.path

    @property
    def author(self) -> str | None:
        return self.authors[0] if self.authors else None

    @property
    def date(self) -> str | None:
        return None if self.time is None else clock.format_time(self.time)

    def is_usable(self, yanked: Container[tuple[str, str | None]]) -> bool:
        """Return whether this can be installed: it has content, is valid, and is not yanked."""
        return bool(self.tree) and not self.problem and (self.name, self.tree) not in yanked

    def pin(self, registry: str, sha256: str) -> Pin:
        assert self.tree is not None
        return Pin(
            *(self.name, registry, self.path, self.number, self.version, self.commit),
            *(self.tree, sha256, self.author, self.authors, self.date),
        )

    def as_json(self, registry: str) -> dict[str, Any]:
        return {
            "name": self.name,
            "description": self.description,
            "registry": registry,
            "path": self.location,
            "revision": self.number,
            "version": self.version,
            "commit": self.commit,
            "tree": self.tree,
            "author": self.author,
            "authors": list(self.authors),
            "date": self.date,
            "tags": list(self.traits.tags),
            "category": self.traits.category,
            "params": list(self.traits.params),
        }
