"""What lists say of a skill. Its counts are worded so that no revision is given another's."""

from typing import TYPE_CHECKING

from skillsync.cli import output
from skillsync.support import words

if TYPE_CHECKING:
    from skillsync.registry.outcomes.scores import Score
    from skillsync.registry.outcomes.tally import Tally
    from skillsync.registry.read.registry import Registry
    from skillsync.registry.revision import Revision

HEADER = ("USES", "SUCCESS", "ALL REVISIONS")


def cells(score: "Score") -> tuple[int | None, str, str]:
    """Return the figures of the revision shown, then that of all revisions if it differs."""
    whole = f"{output.rate(score.tally)} of {score.tally.uses:,}"
    return *output.usage_cells(score.own), whole if score.tally != score.own else ""


def sentence(score: "Score") -> str | None:
    """Return the same in words, or None for a skill that has never been used."""
    if not score.tally.uses:
        return None
    own = f"{_rate_of(score.own)} of this revision" if score.own.uses else "no use of this revision"
    return own if score.tally == score.own else f"{own}; {_rate_of(score.tally)} of all revisions"


def description(registry: "Registry", skill: "Revision") -> str:
    """Return a skill's description for a list, after any notice that it is deprecated."""
    retired = registry.deprecation_of(skill)
    return f"({retired}) {skill.description}" if retired else skill.description


def _rate_of(tally: "Tally") -> str:
    return f"{output.rate(tally)} in {words.count(tally.uses, 'use')}"
