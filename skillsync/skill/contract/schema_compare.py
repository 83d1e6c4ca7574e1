"""Where two schemas plainly disagree. In doubt these say nothing: each run checks the values."""

import json
from collections.abc import Callable, Iterator
from typing import Any

from skillsync.skill.contract import schema_json
from skillsync.skill.contract.schema_shape import KINDS, Shape, type_names

_Place = tuple[str | int, ...]
_Inner = tuple[Shape, Shape, _Place]
_Rule = Callable[[Shape, Shape, _Place], Iterator[str | _Inner]]
_ANY_ITEM = 0


def misfits(given: Any, taken: Any) -> list[str]:
    """Return the reasons why no value that fits `given` can fit `taken`."""
    return _walk(_misfits, given, taken)


def unpromised(given: Any, taken: Any) -> list[str]:
    """Return the fields that `taken` requires and `given` neither lists nor rules out."""
    out, into = Shape(given), Shape(taken)
    if not out.fields or out.is_partial or out.has_unnamed_fields:
        return []
    return [name for name in into.required if name not in out.fields and not out.forbids(name)]


def input_breaks(old: Any, new: Any) -> list[str]:
    """Return the ways in which `new` refuses input that `old` accepted."""
    return _walk(_input_breaks, old, new)


def output_breaks(old: Any, new: Any) -> list[str]:
    """Return the ways in which `new` gives less than `old` promised."""
    return _walk(_output_breaks, old, new)


def _walk(rule: _Rule, first: Any, second: Any) -> list[str]:
    """Apply `rule` to each pair of subschemas once, since a `$ref` can make a schema recursive."""
    pending: list[_Inner] = [(Shape(first), Shape(second), ())]
    seen, found = set(), []
    for one, other, at in pending:
        if (pair := (id(one.node), id(other.node))) not in seen:
            seen.add(pair)
            for result in rule(one, other, at):
                if isinstance(result, str):
                    found.append(result)
                else:
                    pending.append(result)
    return found


def _misfits(given: Shape, taken: Shape, at: _Place) -> Iterator[str | _Inner]:
    gives, takes = (KINDS if one.kinds is None else one.kinds for one in (given, taken))
    common = gives & takes
    if not common:
        yield f"{_name(at)} is given as {type_names(gives)} but taken as {type_names(takes)}"
    elif given.choices and taken.choices and given.choices.isdisjoint(taken.choices):
        yield f"{_name(at)} is given as {_some(given.choices)} but taken as {_some(taken.choices)}"
    elif common == {"object"} or ("object" in common and given.kinds is None and given.fields):
        for name in dict.fromkeys([*taken.required, *given.required]):
            if given.forbids(name):
                yield f"{_name((*at, name))} is required but never given"
            elif taken.forbids(name):
                yield f"{_name((*at, name))} is always given but not allowed"
            else:
                yield given.field(name), taken.field(name), (*at, name)
    elif common == {"array"} and given.items and taken.items:
        yield given.items, taken.items, (*at, _ANY_ITEM)


def _input_breaks(old: Shape, new: Shape, at: _Place) -> Iterator[str | _Inner]:
    if old.is_partial:
        return
    if old.kinds and new.kinds is not None and not old.kinds <= new.kinds:
        yield _retyped(_name(at, "input"), old.kinds, new.kinds)
        return
    if old.choices and new.choices and (gone := old.choices - new.choices):
        yield f"{_name(at, 'input')} no longer takes {_some(gone)}"
    if "object" in (old.kinds or KINDS):
        for name in new.required:
            if name not in old.required:
                yield f"{_name((*at, name), 'input')} is newly required"
        for name in old.fields:
            if new.forbids(name):
                yield f"{_name((*at, name), 'input')} is no longer allowed"
            elif name in old.node.get("properties", ()) and old.field(name).node:
                yield old.field(name), new.field(name), (*at, name)
    if old.items and new.items:
        yield old.items, new.items, (*at, _ANY_ITEM)


def _output_breaks(old: Shape, new: Shape, at: _Place) -> Iterator[str | _Inner]:
    if new.is_partial:
        return
    if old.kinds is not None and new.kinds and not new.kinds <= old.kinds:
        yield _retyped(_name(at, "output"), old.kinds, new.kinds)
        return
    if "object" in (new.kinds or KINDS) and "const" not in new.node and "enum" not in new.node:
        kept = set(new.fields)
        for name in old.fields:
            if name not in kept and (new.forbids(name) or not new.has_unnamed_fields):
                yield f"{_name((*at, name), 'output')} is removed"
            elif name in old.required and name not in new.required:
                yield f"{_name((*at, name), 'output')} is no longer always given"
            else:
                yield old.field(name), new.field(name), (*at, name)
    if old.items and new.items:
        yield old.items, new.items, (*at, _ANY_ITEM)


def _retyped(name: str, old: frozenset[str], new: frozenset[str]) -> str:
    return f"{name} was {type_names(old)} and is now {type_names(new)}"


def _name(at: _Place, side: str = "") -> str:
    if not at:
        return f"the {side or 'value'}"
    return f"{side} `{schema_json.place(at).replace(f'[{_ANY_ITEM}]', '[]')}`".lstrip()


def _some(choices: set[tuple[str, Any]]) -> str:
    return " or ".join(sorted(json.dumps(value, ensure_ascii=False) for _, value in choices)[:5])
