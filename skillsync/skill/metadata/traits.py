"""What skillsync reads under `metadata`: tags, a category, parameters and dependencies."""

import json
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import tomli

from skillsync.skill import names
from skillsync.support import text


class Traits(NamedTuple):
    tags: tuple[str, ...] = ()
    category: str | None = None
    params: tuple[str, ...] = ()
    requires: tuple[str, ...] = ()
    internal: bool = False
    """Whether its author wants it installed only by those who ask for it by name."""
    renamed_from: str | None = None
    """Its former name. That counts only in the commit which removes a skill of that name."""

    def fits(self, tags: Sequence[str], category: str | None) -> bool:
        """Whether it has all of `tags`, and that category."""
        if category is not None and _plain(category) != _plain(self.category or ""):
            return False
        return not tags or {*map(_plain, tags)} <= {*map(_plain, self.tags)}

    def with_steps(self, contract: bytes | None) -> "Traits":
        """Add the steps of a skill.toml as dependencies. Its faults are reported elsewhere."""
        if contract is None or len(contract) > CONTRACT_BYTES:
            return self
        try:
            steps = tomli.loads(text.unix_lines(text.decode(contract))).get("steps")
        except (ValueError, RecursionError):
            return self
        more = (s.strip() for s in steps if isinstance(s, str)) if isinstance(steps, list) else ()
        return self._replace(requires=tuple(dict.fromkeys((*self.requires, *more))))

    def without(self, unwanted: Collection[str]) -> "Traits":
        """Drop the dependencies of those names."""
        if not (unwanted and self.requires):
            return self
        kept = (one for one in self.requires if required_name(one) not in unwanted)
        return self._replace(requires=tuple(kept))

    def dump(self) -> str | None:
        return json.dumps(self) if any(self) else None


NONE = Traits()
RENAMED_FROM = "renamed-from"
CONTRACT_FILE = "skill.toml"
CONTRACT_BYTES = 1 << 20
# Compiled on first use, since its range takes 5 ms of every install otherwise.
_NAMED = r"(?s)(?:[\w-]+:)?(?:[\w.-]+/)*(\w[\w\x80-\U0010ffff-]*)\s*(@.*)?"


def read(fields: Mapping[str, Any]) -> Traits:
    """Read `metadata`. Many skills put tags and a category at the top, so those count too."""
    found = fields.get("metadata")  # a top-level `requires` can list more than skills
    metadata = found if isinstance(found, dict) else {}
    category = metadata.get("category") or fields.get("category")
    former = metadata.get(RENAMED_FROM)
    return Traits(
        listed(metadata.get("tags") or fields.get("tags")),
        (category.strip() or None) if isinstance(category, str) else None,
        listed(metadata.get("params")),
        () if prose_in_requires(fields) else listed(metadata.get("requires")),
        str(metadata.get("internal")).lower() in ("true", "yes"),
        (names.normalize(former) or None) if isinstance(former, str) else None,
    )


def prose_in_requires(fields: Mapping[str, Any]) -> str | None:
    """Return an item that shows `metadata.requires` to be prose, as it is in many public skills.

    One `NAME@RANGE` says that skills are meant, so that a slip beside it is an error.
    """
    metadata = fields.get("metadata")
    items = listed(metadata.get("requires")) if isinstance(metadata, dict) else ()
    shapes = {item: re.fullmatch(_NAMED, item) for item in items}
    if any(shape and shape[2] for shape in shapes.values()):
        return None
    return next((item for item, shape in shapes.items() if not shape), None)


def required_name(written: str) -> str:
    shape = re.fullmatch(_NAMED, written)
    return names.normalize(shape[1] if shape else written)


def load(dumped: str | None) -> Traits:
    if dumped is None:
        return NONE
    tags, category, params, requires, *rest = json.loads(dumped)
    return Traits(tuple(tags), category, tuple(params), tuple(requires), *rest)


def listed(value: Any) -> tuple[str, ...]:
    """Return the distinct items of `a, b`, or of a list."""
    texts = (one for one in (value if isinstance(value, list) else [value]) if isinstance(one, str))
    items = (item.strip() for one in texts for item in one.replace("\uff0c", ",").split(","))
    return tuple(dict.fromkeys(filter(None, items)))


def _plain(label: str) -> str:
    """Normalize a label so that `Data Science` is `data-science`, but `C++` is not `C#`."""
    return names.normalize(label.replace("+", "plus").replace("#", "sharp"))
