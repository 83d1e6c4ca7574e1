"""An agent's profile, as a plain value."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from skillsync.agent import item_checks
from skillsync.support import events, words
from skillsync.support.errors import Error, NotFound
from skillsync.support.formats import Table

LISTS = {"core_knowledge": 100, "learned_patterns": 20, "project_context": 10, "standards": 10}
"""How many items each list keeps. The oldest go first."""
PATTERNS = "learned_patterns"
_MOST_FORGOTTEN = 200


@dataclass(frozen=True)
class Profile:
    domain: str = ""
    lists: Mapping[str, tuple[str, ...]] = field(default_factory=lambda: dict.fromkeys(LISTS, ()))
    version: int = 0
    completions: Mapping[str, int] = field(default_factory=dict)
    """Totals, by the server that counted them. Each only grows, so none is counted twice."""
    forgotten: tuple[str, ...] = ()
    """Hashes of patterns that are not to be learned again."""
    seeded: tuple[str, ...] = ()
    """Hashes of the items that were copied from the soul."""

    def as_json(self) -> dict[str, Any]:
        return {
            "domain": self.domain,
            **{name: list(items) for name, items in self.lists.items()},
            "total_completions": sum(self.completions.values()),
            "version": self.version,
        }

    def as_stored(self) -> dict[str, Any]:
        private = {key: getattr(self, key) for key in ("completions", "forgotten", "seeded")}
        return self.as_json() | private

    def unseeded(self, name: str) -> list[str]:
        """Return the items not copied from the soul. A copy would repeat it, or outlive an edit."""
        return [item for item in self.lists[name] if _hash(item) not in self.seeded]

    def reseeded(self, copies: Mapping[str, Sequence[str]]) -> "Profile":
        """Replace the items copied from an earlier soul, without pushing any other item out."""
        lists, seeded = {}, list[str]()
        for name, most in LISTS.items():
            own = self.unseeded(name)
            taken = {*map(_hash, own)}
            new = {_hash(text): text for text in copies.get(name, ()) if _hash(text) not in taken}
            marks = [*new][: max(most - len(own), 0)]
            lists[name], seeded = (*(new[mark] for mark in marks), *own), seeded + marks
        return replace(self, lists=lists, seeded=tuple(seeded))

    def merged(self, domain: str | None, additions: Mapping[str, Sequence[str]]) -> "Profile":
        lists = dict(self.lists)
        for name, texts in additions.items():
            items = {item_checks.key(item): item for item in lists[name]}
            for text in map(item_checks.clean, texts):
                items.setdefault(item_checks.key(text), text)
            lists[name] = tuple(items.values())[-LISTS[name] :]
            if gone := len(items) - len(lists[name]):
                events.note(f"{name} keeps {LISTS[name]}, so its oldest {gone} made room")
        again = {_hash(text) for texts in additions.values() for text in texts}
        copies = {_hash(item) for items in lists.values() for item in items} - again
        if domain is not None:
            domain = item_checks.clean(domain, item_checks.DOMAIN_CHARACTERS)
        return replace(
            self,
            domain=self.domain if domain is None else domain,
            lists=lists,
            forgotten=tuple(mark for mark in self.forgotten if mark not in again),
            seeded=tuple(mark for mark in self.seeded if mark in copies),
        )

    def with_lessons(self, lessons: Sequence[str]) -> "Profile":
        """Return the profile as one person has it, with their own lessons as the last patterns."""
        own = [lesson for lesson in lessons if lesson not in self.lists[PATTERNS]]
        return replace(self, lists={**self.lists, PATTERNS: (*self.lists[PATTERNS], *own)})

    def learned(self, patterns: Sequence[str]) -> "Profile":
        return self.merged(None, {PATTERNS: self.new_among(patterns)})

    def new_among(self, patterns: Sequence[str]) -> list[str]:
        """Return the patterns that were not forgotten, and do not nearly repeat a known item."""
        known, fresh = [item for items in self.lists.values() for item in items], list[str]()
        for text in (text for text in patterns if _hash(text) not in self.forgotten):
            if not any(item_checks.is_near_duplicate(text, old) for old in (*known, *fresh)):
                fresh.append(text)
        return fresh

    def counted(self, counter: str, total: int) -> "Profile":
        if total <= self.completions.get(counter, 0):
            return self
        return replace(self, completions={**self.completions, counter: total})

    def without(self, wanted: Sequence[str]) -> "Profile":
        """Remove items, each named by its text, a unique part of it or a pattern's number."""
        removed = [_hash(self._find(text)) for text in wanted]
        lists = {
            name: tuple(item for item in items if _hash(item) not in removed)
            for name, items in self.lists.items()
        }
        forgotten = tuple(dict.fromkeys((*self.forgotten, *removed)))[-_MOST_FORGOTTEN:]
        return replace(self, lists=lists, forgotten=forgotten)

    def _find(self, wanted: str) -> str:
        numbered = {str(number): text for number, text in enumerate(self.lists[PATTERNS], 1)}
        if wanted in numbered:
            return numbered[wanted]
        items = {item_checks.key(item): item for items in self.lists.values() for item in items}
        key = item_checks.key(wanted)
        part = len(key) > 2 and not key.isdigit()
        found = [items[key]] if key in items else [v for k, v in items.items() if part and key in k]
        if len(found) > 1:
            raise Error(
                f"{wanted[:80]!r} fits {words.some(map(repr, found), 3)}", "Give more of it."
            )
        if not found:
            raise NotFound(
                f"the profile has nothing like {wanted[:80]!r}", "See `skillsync agent show`."
            )
        return found[0]


def read(table: Table) -> Profile:
    counts = table.table("completions")
    return Profile(
        table.get("domain", str) or "",
        {name: table.strings(name) for name in LISTS},
        table.need("version", int),
        {counter: counts.need(counter, int) for counter in counts.data},
        table.strings("forgotten"),
        table.strings("seeded"),
    )


def _hash(text: str) -> str:
    return hashlib.sha256(item_checks.key(text).encode(errors="replace")).hexdigest()[:16]
