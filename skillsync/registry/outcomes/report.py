"""What a machine reports beside its counts: which skills agents have loaded, and which it holds."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from skillsync.skill import names, pin
from skillsync.support.formats import Table

_MOST = 10**12

Inventory = frozenset[tuple[str, str]]
"""The name and tree of each revision that is installed on a machine."""


class Loads(NamedTuple):
    times: int
    last: int
    """In seconds since 1970."""


class Report(NamedTuple):
    time: int
    loads: Mapping[str, Loads]
    """By name, since the machine began to count."""
    inventory: Inventory | None = None
    """None where the registry takes none, or the machine holds nothing that it asks about."""

    def with_loads_of(self, other: "Report") -> "Report":
        """Return this report with the higher of each figure, since loads only ever grow."""
        loads = dict(other.loads)
        for name, own in self.loads.items():
            loads[name] = Loads(*map(max, own, loads.get(name, own)))
        return self._replace(loads=loads)

    def as_json(self) -> dict[str, Any]:
        loads = {name: list(one) for name, one in sorted(self.loads.items())}
        spelled: dict[str, Any] = {"time": self.time, "loads": loads}
        if self.inventory is not None:
            spelled["inventory"] = {}
            for name, tree in sorted(self.inventory):
                spelled["inventory"].setdefault(name, []).append(tree)
        return spelled


def read(parent: Table) -> Report | None:
    """Return the report under a table's key `report`, if it has one."""
    if parent.get("report", dict) is None:
        return None
    table = parent.table("report")
    has_inventory = table.get("inventory", dict) is not None
    inventory = _inventory(table.table("inventory")) if has_inventory else None
    time = table.need("time", int)
    if not _is_figure(time):
        raise table.wrong("time", "must be in seconds since 1970")
    return Report(time, _loads(table.table("loads")), inventory)


def _loads(table: Table) -> dict[str, Loads]:
    found = {}
    for name in table.data:
        pair = table.need(name, list)
        if not (names.is_valid(name) and len(pair) == 2 and all(map(_is_figure, pair))):
            raise table.wrong(name[:80], "needs a number of loads and the time of the last")
        found[name] = Loads(*pair)
    return found


def _inventory(table: Table) -> Inventory:
    held = frozenset((name, tree) for name in table.data for tree in table.strings(name))
    for name, tree in held:
        if not (names.is_valid(name) and pin.is_tree_id(tree)):
            raise table.wrong(name[:80], "must be a skill's name, with a list of tree ids")
    return held


def _is_figure(value: object) -> bool:
    return type(value) is int and 0 <= value <= _MOST
