"""Sorting the copies of one skill into those that are alike, older, or really different."""

from collections.abc import Sequence
from typing import NamedTuple

from skillsync.skill import diff, package
from skillsync.skill.diff import FileDiff
from skillsync.support import words
from skillsync.workspace.importing import states
from skillsync.workspace.importing.copies import Copy
from skillsync.workspace.importing.states import State


class Holder(NamedTuple):
    """A copy of a skill, or with None the registry, and the states that it has had."""

    copy: Copy | None
    history: Sequence[State]


class Variant(NamedTuple):
    """The holders that have the same content now. The one with the best history is first."""

    holders: list[Holder]

    @property
    def history(self) -> Sequence[State]:
        return self.holders[0].history

    @property
    def copies(self) -> list[Copy]:
        return [holder.copy for holder in self.holders if holder.copy]

    @property
    def is_published(self) -> bool:
        return any(holder.copy is None for holder in self.holders)

    def is_behind(self, others: "Sequence[Variant]") -> bool:
        """Return whether, for each holder, one of the others has gone on from what it has."""
        later = [holder for one in others if one is not self for holder in one.holders]
        return all(
            any(states.position(holder.history, other.history) is not None for other in later)
            for holder in self.holders
        )

    def own_states(self, others: "Sequence[Variant]") -> list[State]:
        """Return the states that none of the others has had."""
        theirs = [state for one in others for holder in one.holders for state in holder.history]
        return [state for state in self.history if not any(map(state.is_like, theirs))]

    @property
    def last_change(self) -> tuple[str | None, int]:
        """Who last changed it and when. Without a commit, only the files' times can say."""
        if author := self.history[-1].author:
            return author.person, author.time
        return None, min(copy.modified for copy in self.copies)

    def changes_from(self, other: "Variant") -> list[FileDiff]:
        return diff.compare(*(states.plain(one.history[-1].files) for one in (other, self)))

    def summary_of_changes(self, other: "Variant") -> str:
        """Say in one line how this differs from another variant."""
        old, new = (states.plain(one.history[-1].files) for one in (other, self))
        parts = []
        for path, change in package.changes(old, new).items():
            if change != "changed":
                parts.append(f"{'has' if change == 'added' else 'lacks'} {path}")
            elif old[path].data == new[path].data:
                parts.append(f"{path} is {'' if new[path].executable else 'not '}executable")
            else:
                was, now = (set(side[path].data.splitlines()) for side in (old, new))
                parts.append(f"{path} (+{len(now - was)} -{len(was - now)})")
        return words.some(parts, 4)


def group(holders: Sequence[Holder]) -> list[Variant]:
    """Return the variants that the holders have, the registry's first."""
    origins = [holder.history for holder in holders if holder.copy]
    found: dict[frozenset[str], list[Holder]] = {}
    for holder in sorted(holders, key=lambda one: one.copy is not None):
        key = states.keys(holder.history[-1].files)
        if holder.copy:
            others = [history for history in origins if history is not holder.history]
            holder = holder._replace(history=states.with_origins(holder.history, others))
        found.setdefault(key, []).append(holder)
    return [Variant(sorted(alike, key=_rank)) for alike in found.values()]


def newest(variants: Sequence[Variant]) -> list[Variant]:
    """Return the variants that nothing has gone on from. More than one is a divergence."""
    return [one for one in variants if not one.is_behind(variants)] or list(variants)


def _rank(holder: Holder) -> tuple[float, ...]:
    """Prefer the registry, then more commits, the first to commit it, and Unix line endings."""
    last = holder.history[-1]
    commits = sum(state.author is not None for state in holder.history)
    returns = sum(file.data.count(b"\r") for file in last.files.values())
    own = len(holder.copy.history) if holder.copy else 0
    return holder.copy is not None, -commits, states.age(last.author), -own, returns
