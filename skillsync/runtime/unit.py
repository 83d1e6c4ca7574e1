"""One revision of a skill, with its verified files, ready to run."""

from typing import NamedTuple

from skillsync.git.source import Source
from skillsync.skill.metadata.summary import Summary
from skillsync.skill.package import Package


class RunnableSkill(NamedTuple):
    name: str
    label: str
    source: Source
    path: str
    tree: str | None
    files: Package
    about: Summary
    """From its own SKILL.md, since a lock can claim any version."""
    reason_untrusted: str | None
    """Why running it needs consent."""
    is_published: bool
    """Whether it is a revision on its registry's branch, and so can have outcomes."""

    def __str__(self) -> str:
        return f"{self.name} {self.about.version or self.label}"
