"""The stamp in a downloaded skill, which says what revision the files started from."""

import json
from pathlib import Path

from skillsync.skill import paths
from skillsync.skill.package import File
from skillsync.support import formats

_HINT = "Delete that file, or download the skill again."


def render(name: str, revision: int | None, tree: str | None) -> File:
    about = {"format": formats.FORMAT, "name": name, "revision": revision, "tree": tree}
    return File(f"{json.dumps(about, indent=2)}\n".encode())


def read_tree(folder: Path, name: str) -> str | None:
    """Return the tree that `folder` was downloaded at, if it was downloaded as this skill."""
    table = formats.read(folder / paths.STAMP, _HINT)
    return tree_in(table, name) if table else None


def tree_in(table: formats.Table, name: str) -> str | None:
    return table.need("tree", str) if table.need("name", str) == name else None
