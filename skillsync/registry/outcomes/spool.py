"""The loads that agents' hooks have seen, a file each, until they are added to a ledger.

A hook must be quick and may never wait, so it takes no lock and reads no config.
"""

import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from skillsync.support import events, folders, formats
from skillsync.support.errors import Error

_HINT = "Delete that file; it holds one load."


class Load(NamedTuple):
    name: str
    registry: str
    """As the copy's marker has it."""
    root: str
    """The folder of the copy's workspace, from which a relative `registry` is resolved."""
    time: int


def add(name: str, registry: str, root: Path) -> None:
    """Note that an agent has just loaded a skill."""
    load = Load(name, registry, str(root), int(time.time()))
    formats.write_json(folder() / f"{os.urandom(8).hex()}.json", load._asdict(), durable=False)


def waiting() -> Iterator[tuple[Path, Load]]:
    """Yield each load with its file, warning of a damaged one and going on."""
    for path in sorted(folder().glob("[!.]*.json")):
        try:
            if table := formats.read(path, _HINT):
                name, registry, root = (table.need(k, str) for k in ("name", "registry", "root"))
                yield path, Load(name, registry, root, table.need("time", int))
        except Error as error:
            events.warn(str(error))


def folder() -> Path:
    return folders.data() / "loads"
