"""A skill as it was at one point in a registry's history."""

import re
import textwrap
from typing import Any, NamedTuple

from skillsync.registry.yanks import Yank, Yanks
from skillsync.skill import pin
from skillsync.skill.metadata.traits import NONE, Traits
from skillsync.skill.pin import Pin
from skillsync.support import clock

_LONGEST_REASON = 300
_NO_REASON = re.compile(r"Unpublish [\w-]+(, [\w-]+)*")
"""The message that `unpublish` writes when it is given none."""


class Naming(NamedTuple):
    """What renaming has done to an entry of a skill's history."""

    former: tuple[str, ...] = ()
    """The names that the skill has had, oldest first."""
    published_as: str | None = None
    """For a revision from before a rename: the name that its SKILL.md has."""
    renamed_to: str | None = None
    """For the entry that ends the history of a former name: the name that the skill has now."""


NEVER_RENAMED = Naming()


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
    landed: int | None = None
    """When `commit` reached the branch, going by the committers' dates."""
    pushed_by: str | None = None
    """The email of whoever a team server made `commit` for. `pushers.py` has the whole answer."""
    traits: Traits = NONE
    naming: Naming = NEVER_RENAMED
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

    @property
    def names(self) -> tuple[str, ...]:
        """The skill's name, and then its former ones."""
        return self.name, *self.naming.former

    @property
    def first_name(self) -> str:
        return (*self.naming.former, self.name)[0]

    @property
    def farewell(self) -> str:
        """For an entry that ends a history: what became of the skill, in words after its name."""
        if self.naming.renamed_to:
            return f"was renamed to {self.naming.renamed_to} by {self.author}"
        told = f"was unpublished by {self.author}"
        has_reason = self.message and not _NO_REASON.fullmatch(self.message)
        return f"{told}: {textwrap.shorten(self.message, _LONGEST_REASON)}" if has_reason else told

    def yank_in(self, yanks: Yanks) -> Yank | None:
        """Return the yank of this content, under whichever of its skill's names."""
        keys = ((name, self.tree) for name in self.names)
        return next((yanks[key] for key in keys if key in yanks), None)

    def is_usable(self, yanks: Yanks) -> bool:
        """Return whether this can be installed: it has content, is valid, and is not yanked."""
        return bool(self.tree) and not self.problem and not self.yank_in(yanks)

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
