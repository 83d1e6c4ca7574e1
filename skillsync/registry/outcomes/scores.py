"""Each skill's record: the team's counts as last fetched, with this machine's own."""

import os
from collections.abc import Callable, Collection
from functools import lru_cache
from typing import NamedTuple

from skillsync.git.source import Source
from skillsync.registry import identity
from skillsync.registry.outcomes import ledger, sheet, tally, team
from skillsync.registry.outcomes.ledger_state import ME
from skillsync.registry.outcomes.sheet import Counts, add
from skillsync.registry.outcomes.tally import Tally
from skillsync.registry.revision import Revision
from skillsync.support import events
from skillsync.support.errors import CacheDamaged
from skillsync.support.person import Person

_ByName = dict[str, dict[str, Tally]]


class Score(NamedTuple):
    tally: Tally = Tally()
    reliability: float = 0
    own: Tally = Tally()
    """The counts of the one revision. `tally` has those of all."""

    def as_json(self) -> dict[str, object]:
        return {**self.tally.as_json(), "this_revision": self.own.as_json()}


class Scores:
    def __init__(
        self,
        source: Source,
        foreign_trees: Callable[[Revision], set[str | None]] | None = None,
        people: frozenset[str] | None = None,
    ) -> None:
        """`foreign_trees` gives the trees of a revision's namesakes, which do not count for it."""
        self._source, self._foreign_trees = source, foreign_trees
        stamps = _stamp(ledger.path(source)), _stamp(team.path(source))
        self._by_name = _read(source, people, *stamps)
        self._groups: dict[frozenset[str], Scores] = {}

    def among(self, people: frozenset[str]) -> "Scores":
        """Return the scores of a roll-out's first group, whose emails these are."""
        if people not in self._groups:
            self._groups[people] = Scores(self._source, self._foreign_trees, people)
        return self._groups[people]

    def named(self, name: str) -> Tally:
        return tally.total(self._by_name.get(name, {}).values())

    def revision(self, revision: Revision) -> Tally:
        return self._by_tree(revision).get(revision.tree or "", Tally())

    def skill(self, revision: Revision) -> Score:
        """Return the score of all revisions. One that has proved different is ranked by its own."""
        by_tree = self._by_tree(revision)
        if not by_tree:
            return Score()
        own = self.revision(revision)
        others = by_tree.keys() - {revision.tree}
        if others and self._foreign_trees:
            others -= self._foreign_trees(revision)
        rest = tally.total(by_tree[tree] for tree in others)
        whole = tally.total([own, rest])
        differs = tally.is_worse(own, rest) or tally.is_worse(rest, own)
        return Score(whole, (own if differs else whole).lower_bound, own)

    def _by_tree(self, revision: Revision) -> dict[str, Tally]:
        """Return the counts of a revision's skill, under every name that it has had."""
        if not revision.naming.former:
            return self._by_name.get(revision.name, {})
        counted = [self._by_name.get(name, {}) for name in set(revision.names)]
        trees = {tree for one in counted for tree in one}
        return {tree: tally.total(one[tree] for one in counted if tree in one) for tree in trees}


def counts(source: Source, people: frozenset[str] | None, without: Collection[str] = ()) -> Counts:
    """Return the counts of these people, or with None of everyone, except those on some refs."""
    mine, seen = ledger.load(source), team.seen(source)
    # After a restore, the cache can hold uses that the ledger still takes for unshared.
    left_out = {*without, *mine.writers, *(ref for ref in seen if mine.has_news(ref, seen[ref]))}
    if people is None:
        return add(team.totals(source, without=left_out), mine.counts())

    def includes(person: str) -> bool:
        email = identity.known_email(source) if person == ME else Person.parse(person).email
        return (email or "").lower() in people

    outsiders = {ref for ref in seen if sheet.owner(ref) not in people}
    left_out |= outsiders - {sheet.FIRST_GROUP} if source.server else outsiders
    return add(team.totals(source, without=left_out), mine.counts(includes))


@lru_cache(maxsize=16)
def _read(source: Source, people: frozenset[str] | None, *stamps: object) -> _ByName:
    by_name = _ByName()
    try:
        found = counts(source, people)
    except CacheDamaged as error:  # commands that only mention the counts must not fail of them
        events.warn(f"{error.message}; the team's counts are missing until they are next fetched")
        team.path(source).unlink(missing_ok=True)
        found = counts(source, people)
    for (name, tree), counted in found.items():
        by_name.setdefault(name, {})[tree] = counted
    return by_name


def _stamp(path: os.PathLike[str]) -> object:
    try:
        with open(path, "rb") as file:
            found = os.fstat(file.fileno())
            # SQLite counts its commits in the header, which a coarse clock would miss.
            return path, found.st_ino, found.st_ctime_ns, found.st_size, file.read(28)
    except FileNotFoundError:
        return None
