"""The listing: a registry's index as one reader may see it, which a team server sends them.

It travels as sorted lines of JSON, one for each fact, so that the difference between two listings
is some lines added and some removed. Its version is the hash of the lines.

Fields travel by position. So that older clients can go on reading, a new one goes at the end of
`Head`, and anything else that is new is a new kind of fact.
"""

import hashlib
import json
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from skillsync.registry.remote import protocol
from skillsync.registry.revision import Naming, Revision
from skillsync.registry.yanks import Yank
from skillsync.skill import names
from skillsync.skill.metadata.traits import Traits


class Head(NamedTuple):
    repository: str
    """The source that the server serves."""
    branch_names: Sequence[str]
    is_restricted: bool
    tip: str | None
    root: str | None
    """A tree of the reader's skills at the tip, with their part of the registry's settings."""
    damage: str | None
    """Why the yanks are not known for certain."""
    withheld: Sequence[str]
    """The hidden skills that these ones require, whose names must not be taken for programs."""


class Place(NamedTuple):
    path: str
    revision: int
    targets: tuple[str, ...]
    inner: bool


class Listing(NamedTuple):
    head: Head
    commits: list[str]
    """The branch's first-parent commits, oldest first. Only their ids are told."""
    revisions: list[Revision]
    places: list[Place]
    former_places: list[tuple[str, int]]
    arrivals: list[tuple[int, str, str]]
    requests: list[tuple[str, str, str]]
    yanks: list[Yank]

    def trees(self) -> list[str]:
        """Return the tree of every revision, with those of one skill together and in order."""
        ordered = sorted(self.revisions, key=lambda one: (one.name, one.id))
        return list(dict.fromkeys(one.tree for one in ordered if one.tree))


def to_lines(listing: Listing) -> list[str]:
    facts: dict[str, Iterable[Any]] = listing._asdict() | {
        "head": [listing.head],
        "commits": enumerate(listing.commits),
    }
    return sorted({_line(kind, fact) for kind, found in facts.items() for fact in found})


def from_lines(lines: Sequence[str]) -> Listing:
    """Read a listing. Raises ValueError for one that is malformed."""
    facts: dict[str, list[Any]] = {kind: [] for kind in Listing._fields}
    try:
        for kind, fact in json.loads(f"[{','.join(lines)}]"):
            facts.setdefault(kind, []).append(fact)  # a later release may tell more
        listing = Listing(
            Head(*facts["head"][0][: len(Head._fields)]),
            [id for _, id in sorted(facts["commits"])],
            [_revision(one) for one in facts["revisions"]],
            [Place(path, id, tuple(links), inner) for path, id, links, inner in facts["places"]],
            [(path, id) for path, id in facts["former_places"]],
            [(id, path, commit) for id, path, commit in facts["arrivals"]],
            [(key, fingerprint, commit) for key, fingerprint, commit in facts["requests"]],
            [Yank(*one) for one in facts["yanks"]],
        )
        _check(listing)
    except (LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError(repr(error)) from None
    return listing


def version(lines: Sequence[str]) -> str:
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()


@lru_cache(maxsize=1 << 17)
def _line(kind: str, fact: tuple[Any, ...]) -> str:
    """Spell one fact. Most are the same for every reader, and from one commit to the next."""
    told = _revision_as_json(fact) if isinstance(fact, Revision) else fact
    return json.dumps((kind, told), separators=(",", ":"))


def _check(listing: Listing) -> None:
    """Refuse names and ids that would be unsafe as a folder's name or as an argument of Git's."""
    head, revisions = listing.head, listing.revisions
    ids = (head.tip, head.root, *listing.commits, *(one.tree for one in revisions))
    if not all(id is None or protocol.is_object_id(id) for id in ids):
        raise ValueError("it holds a wrong id")
    if any(names.normalize(one.name) != one.name or not one.name for one in revisions):
        raise ValueError("it holds a wrong name")


def _revision_as_json(revision: Revision) -> dict[str, Any]:
    """Return a revision's fields, without those that have their default."""
    fields = revision._replace(locations=())._asdict()
    defaults = Revision._field_defaults
    return {key: one for key, one in fields.items() if key not in defaults or one != defaults[key]}


def _revision(fields: dict[str, Any]) -> Revision:
    known = Revision(**{key: _frozen(fields[key]) for key in Revision._fields if key in fields})
    traits = Traits._make(known.traits[: len(Traits._fields)])
    return known._replace(traits=traits, naming=Naming._make(known.naming[: len(Naming._fields)]))


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
