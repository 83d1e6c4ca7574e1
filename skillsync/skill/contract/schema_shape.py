"""The plain facts in a JSON Schema. Whatever is not plain is left unknown, never guessed."""

from typing import Any
from urllib.parse import unquote

KINDS = frozenset({"null", "boolean", "integer", "number", "string", "array", "object"})
_COMBINING = {"allOf", "anyOf", "oneOf", "not", "if", "dependentSchemas", "dependencies"}
_FOLLOWED_ELSEWHERE = {"$id", "id", "$dynamicRef", "$recursiveRef"}
_ANNOTATIONS = {"$ref", "$schema", "$id", "$defs", "$comment", "definitions"} | {
    *("title", "description", "default", "examples", "deprecated")
}
_UNKNOWN: dict[str, Any] = {"allOf": []}
_ANYTHING: dict[str, Any] = {}
_NOTHING: dict[str, Any] = {"type": []}
_MOST_HOPS = 32


class Shape:
    """What a schema says of all its valid values. With `is_partial`, more may hold besides."""

    def __init__(self, root: Any, node: Any = None) -> None:
        self._root = root
        self.node = _followed(root, root if node is None else node)

    @property
    def is_partial(self) -> bool:
        return not _COMBINING.isdisjoint(self.node)

    @property
    def kinds(self) -> frozenset[str] | None:
        """The types allowed, or None if it does not say. Here `number` is one with a fraction."""
        if (values := self._listed) is not None:
            return frozenset(map(_kind, values))
        written = self.node.get("type")
        if written is None:
            return None
        named = {written} if isinstance(written, str) else {*map(str, written)}
        return frozenset(named | {"integer"} if "number" in named else named)

    @property
    def choices(self) -> set[tuple[str, Any]] | None:
        """The only values allowed, each with its kind, since to Python `true` is 1."""
        values = self._listed
        if values is None or any(isinstance(value, (dict, list)) for value in values):
            return None
        return {(_kind(value), value) for value in values}

    @property
    def required(self) -> list[str]:
        names = self.node.get("required")
        return names if isinstance(names, list) else []

    @property
    def fields(self) -> list[str]:
        """The properties that it names and allows."""
        named = dict.fromkeys([*self.node.get("properties", ()), *self.required])
        return [name for name in named if not self.forbids(name)]

    @property
    def has_unnamed_fields(self) -> bool:
        """Whether it says that there are fields besides `fields`."""
        return bool(self.node.get("patternProperties") or self.node.get("additionalProperties"))

    def field(self, name: str) -> "Shape":
        named = self.node.get("properties", {})
        if name in named:
            return Shape(self._root, named[name])
        if "patternProperties" in self.node:
            return Shape(self._root, _UNKNOWN)
        return Shape(self._root, self.node.get("additionalProperties", True))

    def forbids(self, name: str) -> bool:
        return self.field(name).node is _NOTHING

    @property
    def items(self) -> "Shape | None":
        found = self.node.get("items")
        alike = isinstance(found, dict) and "prefixItems" not in self.node
        return Shape(self._root, found) if alike else None

    @property
    def _listed(self) -> list[Any] | None:
        return [self.node["const"]] if "const" in self.node else self.node.get("enum")


def type_names(kinds: frozenset[str]) -> str:
    return " or ".join(sorted(kinds - {"integer"} if "number" in kinds else kinds)) or "nothing"


def _kind(value: Any) -> str:
    if isinstance(value, float):
        return "integer" if value.is_integer() else "number"
    names = {bool: "boolean", int: "integer", str: "string", list: "array", dict: "object"}
    return names.get(type(value), "null")


def _followed(root: Any, node: Any) -> dict[str, Any]:
    for _ in range(_MOST_HOPS):
        if isinstance(node, bool):
            return _ANYTHING if node else _NOTHING
        if not isinstance(node, dict) or (node is not root and _FOLLOWED_ELSEWHERE & node.keys()):
            break
        if "$ref" not in node:
            return node
        # The drafts disagree on whether a keyword beside `$ref` counts.
        if node.keys() - _ANNOTATIONS:
            break
        node = _pointed_at(root, node["$ref"])
    return _UNKNOWN


def _pointed_at(root: Any, ref: str) -> Any:
    start, *steps = unquote(ref).split("/")
    node = root if start == "#" else None
    for step in steps:
        name = step.replace("~1", "/").replace("~0", "~")
        node = node.get(name) if isinstance(node, dict) else None
    return node
