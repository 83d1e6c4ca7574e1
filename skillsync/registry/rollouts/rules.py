"""What `registry.toml` says of roll-outs: the rules, and what was released or halted by hand."""

from collections.abc import Iterable
from typing import NamedTuple

from skillsync.registry.roles import roles
from skillsync.registry.roles.roles import GROUP, Roles
from skillsync.registry.yanks import YankKey
from skillsync.skill import paths, pin
from skillsync.support import clock
from skillsync.support.errors import BadSkill, Error
from skillsync.support.formats import Table

RULES, RELEASED, HALTED = "rollouts", "released", "halted"
DELAYS = "a duration from 1s to 365d, such as 8s, 30m, 12h or 2d"
_LONGEST_DELAY = 365 * clock.DAY


class BadRule(Error):
    """The roll-outs in `registry.toml` cannot be read, so nothing new may be taken."""


class Unreleased(BadSkill):
    """A revision's roll-out has not come to this person."""


class Stopped(Unreleased):
    """Nor will it, since it was halted or reverted."""


class Rule(NamedTuple):
    folder: str
    delay: str | None = None
    """As it is written. None is for a rule that only sets `inventory`."""
    first: tuple[str, ...] = ()
    """The emails and groups that get a new revision at once."""
    people: frozenset[str] = frozenset()
    """Everyone whom `first` stands for."""
    inventory: bool | None = None
    """None leaves it to the rule of a folder above."""
    after: str | None = None
    """The branch's last commit before the stages began. What it holds had reached everyone."""
    since: int = 0
    """What reached the branch by this time has served an earlier, shorter delay."""

    @property
    def seconds(self) -> int:
        return parse_delay(self.delay or "") or 0

    def due(self, landed: int) -> int:
        """Return when the delay ends for a revision that reached the branch at `landed`."""
        end = landed + self.seconds
        return min(end, self.since) if landed <= self.since else end

    def as_json(self) -> dict[str, object]:
        stages = {"delay": self.delay, "first": list(self.first)}
        return {"folder": self.folder or ".", **stages, "inventory": self.inventory}


class Decision(NamedTuple):
    """An owner's release or halt of one revision."""

    by: str | None
    reason: str | None


class Rollouts(NamedTuple):
    rules: tuple[Rule, ...] = ()
    """The innermost folders come first."""
    released: dict[YankKey, Decision] = {}  # noqa: RUF012 - never changed
    halted: dict[YankKey, Decision] = {}  # noqa: RUF012
    damage: str | None = None
    """Why they cannot be read. The other fields are then empty."""

    @property
    def has_stages(self) -> bool:
        """Whether anything may keep a revision from anyone. A halt needs no rule to stand."""
        return bool(self.halted) or any(rule.delay for rule in self.rules)

    @property
    def may_hold_back(self) -> bool:
        """Whether a revision's stage has to be asked for. With damage, nothing new may be taken."""
        return self.has_stages or bool(self.damage)

    @property
    def takes_inventory(self) -> bool:
        """Whether it does for any folder."""
        return any(rule.inventory for rule in self.rules)

    def stages_at(self, place: str) -> Rule | None:
        """Return the nearest rule that delays the revisions of a skill at this place."""
        return next((rule for rule in self._covering(place) if rule.delay), None)

    def takes_inventory_at(self, place: str) -> bool:
        stated = (rule.inventory for rule in self._covering(place) if rule.inventory is not None)
        return next(stated, False)

    @property
    def failure(self) -> BadRule | None:
        hint = "Mend that in registry.toml; until then, only yanks move a copy."
        return BadRule(self.damage, hint) if self.damage else None

    def check(self) -> None:
        if failure := self.failure:
            raise failure

    def _covering(self, place: str) -> Iterable[Rule]:
        return (rule for rule in self.rules if paths.within(place, rule.folder))


def read(table: Table) -> Rollouts:
    """Return the roll-outs of a `registry.toml`, or what is wrong with them as their `damage`."""
    try:
        table.refuse_typos((RULES,))
        released, halted = _decisions(table, RELEASED), _decisions(table, HALTED)
        if not (listed := table.tables(RULES)):
            return Rollouts(halted=halted)
        known = roles.read(table)
        rules = sorted((_rule(one, known) for one in listed), key=lambda one: -len(one.folder))
        if len({rule.folder for rule in rules}) < len(rules):
            raise table.wrong(RULES, "must have one rule for each folder")
        return Rollouts(tuple(rules), released, halted)
    except Error as error:
        return Rollouts(damage=error.message)


def parse_delay(text: str) -> int | None:
    """Return the seconds of a delay, or None if it is not one of `DELAYS`."""
    seconds = clock.parse_duration(text)
    return seconds if seconds and seconds <= _LONGEST_DELAY else None


def _rule(table: Table, known: Roles) -> Rule:
    table.refuse_typos(("folder", "delay", "first", "inventory", "after", "since"))
    delay = table.get("delay", str)
    first = tuple(_subject(table, who, known) for who in table.strings("first"))
    if (delay is not None or first) and not parse_delay(delay or ""):
        raise table.wrong("delay", f"must be {DELAYS}")
    people = frozenset(person for who in first for person in known.people(who))
    inventory, after = table.get("inventory", bool), table.get("after", str)
    if delay is None and inventory is None:
        raise table.wrong("delay", "is missing, and so is `inventory`, so the rule does nothing")
    if after is not None and not pin.is_tree_id(after):
        raise table.wrong("after", "must be the full id of a commit")
    since = clock.parse_time(table.get("since", str) or clock.format_time(0))
    if since is None:
        raise table.wrong("since", "must be a time such as 2026-01-31T09:00:00Z")
    return Rule(roles.folder_of(table), delay, first, people, inventory, after, since)


def _subject(table: Table, who: str, known: Roles) -> str:
    if who.removeprefix(GROUP) in known.groups:
        return GROUP + who.removeprefix(GROUP)
    if not roles.is_email(who) or roles.matches_nobody(who):
        raise table.wrong("first", f"names {who}, which is not an email or a group under [groups]")
    return who.lower()


def _decisions(table: Table, key: str) -> dict[YankKey, Decision]:
    return {
        (one.need("name", str), one.need("tree", str)): Decision(
            one.get("by", str), one.get("reason", str)
        )
        for one in table.tables(key)
    }
