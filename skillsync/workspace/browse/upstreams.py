"""How far each fork is behind its upstream, and which upstreams may be asked."""

import re
import threading
from typing import Any, Literal, NamedTuple

from skillsync.git import transport
from skillsync.git.source import PUBLIC_FORGES, Source
from skillsync.registry import cache, contact
from skillsync.registry.forks import record
from skillsync.registry.forks.record import ForkRecord
from skillsync.registry.read import renames, which
from skillsync.registry.read.pool import Pool
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.skill.reference import Reference
from skillsync.support import words
from skillsync.support.errors import Error, Failure
from skillsync.workspace.browse import browse
from skillsync.workspace.resolve import candidates

State = Literal["current", "behind", "yanked", "diverged", "gone", "unknown"]

_GLANCE_SECONDS = 10
_FORGES = "|".join(map(re.escape, PUBLIC_FORGES))
_ON_FORGE = re.compile(rf"(?:https://|ssh://git@)(?:{_FORGES})/|git@(?:{_FORGES}):")
_WORDING = {
    "yanked": "upstream has yanked the revision that it took",
    "diverged": "upstream's history does not hold the revision that it took",
    "gone": "upstream has unpublished it",
    "unknown": "could not be checked",
}


class Standing(NamedTuple):
    record: ForkRecord | None
    """None if it is damaged."""
    state: State
    behind: int | None = None
    """The number of upstream's later revisions, where that can be told."""
    taken: Revision | None = None
    """The revision that the record names, if it is in upstream's history."""
    newest: Revision | None = None
    """What an update would take."""
    problem: Failure | None = None
    """Why the state is unknown."""

    def __str__(self) -> str:
        return _WORDING.get(self.state, self.brief)

    @property
    def brief(self) -> str:
        if self.state == "behind":
            return f"{words.count(self.behind or 0, 'revision')} behind"
        return "up to date" if self.state == "current" else self.state

    def as_json(self) -> dict[str, Any]:
        return {
            "upstream": self.record and self.record.as_json(),
            "state": self.state,
            "behind": self.behind,
            "upstream_commit": self.newest and self.newest.commit,
            "problem": self.problem and self.problem.message,
        }


class Upstreams:
    """Asks the upstreams of one registry's forks, each at most once.

    Any editor can write a record. So unless the user vouches for the registry, an upstream is asked
    only if it is on a public forge, or is a source that this user has added, trusted or used.
    """

    def __init__(self, registry: Registry, *, vouched: bool, offline: bool = False) -> None:
        self._registry = registry
        self._vouched = vouched
        self._offline = offline
        self._pool = Pool()

    def standing(self, skill: Revision) -> Standing | None:
        """Return how a skill stands, or None if it is no fork. A failure makes it unknown."""
        unasked = unchecked(self._registry, skill)
        if unasked is None or unasked.record is None:
            return unasked
        try:
            return self._compare(unasked.record)
        except Error as error:
            return unasked._replace(problem=error)

    def open(self, source: Source) -> Registry:
        """Open an upstream, or raise if it may not be asked."""
        source = self._pool.reachable(source)
        is_known = _ON_FORGE.match(source.location) or contact.may_contact(
            source, self._pool.config
        )
        if not (self._vouched or is_known):
            raise Error(
                f"{source.location} was not asked, since only the fork's record names it",
                "To have it asked, add it with `skillsync registry add NAME URL --public`.",
            )
        if self._offline and not source.path:
            raise Error(f"{source.location} was not asked", "Leave out --offline.")
        check_forkable(source, self._registry.source)  # before a folder is read
        upstream = self._pool.open(source, sparing=True)
        check_forkable(upstream.source, self._registry.source, upstream)
        return upstream

    def _compare(self, fork: ForkRecord) -> Standing:
        upstream = self.open(fork.source)
        end = candidates.history_end(self._pool, upstream.source, Reference(fork.name), fork.pin)
        history = _through_renaming(upstream, end)
        taken = next((one for one in history if one.tree == fork.tree), None)
        if history[0].tree is None:
            return Standing(fork, "gone", taken=taken)
        best = which.choose(upstream, history[0], None).revision
        newest = browse.for_anyone(upstream, best)
        if taken and taken.position > newest.position and not upstream.yank_of(taken):
            newest = taken  # it was forked ahead of its roll-out
        if taken is None:
            return Standing(fork, "diverged", newest=newest)
        if newest.tree == taken.tree:
            return Standing(fork, "current", 0, taken, newest)
        later = [one for one in history[: history.index(taken)] if one.tree]
        behind = sum(not upstream.yank_of(one) for one in later if one.position <= newest.position)
        state: State = "yanked" if upstream.yank_of(taken) else "behind"
        return Standing(fork, state, behind, taken, newest)


def check_forkable(source: Source, home: Source, opened: Registry | None = None) -> None:
    """Refuse an upstream that has no commits to merge, or that a fork in `home` would write to."""
    if source.repository == home.repository:
        raise Error(
            f"{source.location} cannot be both a fork's upstream and its registry",
            "Upstream is never written to, so name your own registry with --to.",
        )
    if not (opened or source).has_history:
        raise Error(
            f"{source} is not a Git repository, so it has no changes that a fork could follow",
            "Name the skill's repository, or publish a copy of its folder.",
        )
    if opened:
        opened.known.check()


def forks_in(registry: Registry) -> list[Revision]:
    """Return the current skills that hold a record, which may be damaged or another skill's."""
    return [one for one in registry.skills() if registry.objects.node(one.tree or "", record.FILE)]


def unchecked(registry: Registry, skill: Revision) -> Standing | None:
    """Return what a fork's record alone tells, or None if the skill is no fork."""
    try:
        fork = record.read(registry, skill.name, skill.tree)
    except Error as error:
        return Standing(None, "unknown", problem=error)
    return Standing(fork, "unknown") if fork else None


def glance(registry: Registry, skill: Revision, *, offline: bool) -> Standing | None:
    """Return how a skill stands, asking for no password and waiting only briefly for upstream."""
    unasked = unchecked(registry, skill)
    if unasked is None or (fork := unasked.record) is None:
        return unasked
    late = Error(f"{fork.source} gave no answer in time", "`skillsync fork --list` waits longer.")
    answers: list[Standing | None] = [Standing(fork, "unknown", problem=late)]
    vouched = Pool().trusts(registry.source)

    @cache.self_mending
    def ask() -> Standing | None:
        return Upstreams(registry, vouched=vouched, offline=offline).standing(skill)

    def run() -> None:
        try:
            answers.append(ask())
        except (Failure, OSError) as error:
            answers.append(Standing(fork, "unknown", problem=Error(str(error))))

    thread = threading.Thread(target=run, daemon=True)  # it has no listener, so nothing prompts
    thread.start()
    thread.join(_GLANCE_SECONDS)
    answer = answers[-1]
    transport.stop_all()
    return answer


def _through_renaming(upstream: Registry, end: Revision) -> list[Revision]:
    """Return a skill's history, continued by the skill that it was renamed to.

    One whose `name` was changed by hand is known by its folder.
    """
    if end.naming.renamed_to:
        end = renames.ends(upstream.index, end.name)[0]
    history = upstream.history(end)
    heir = upstream.index.at(end.path) if end.tree is None else None
    later = upstream.history(heir) if heir else []
    return later + history if later and later[-1].commit == end.commit else history
