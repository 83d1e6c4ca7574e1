"""What the command line and a team server must agree on: routes, errors, and files as JSON."""

import base64
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from skillsync.git.failures import PushInDoubt, PushRaced, PushRefused
from skillsync.registry.roles.refusals import NeedsReview, Refused
from skillsync.skill import limits, paths
from skillsync.skill.tree import Kind, Node
from skillsync.support.errors import BadSkill, Error, NotFound, RemoteError, UsageError
from skillsync.support.formats import Table

if TYPE_CHECKING:
    from skillsync.git.objects import Objects

PREFIX = "/registry/"
ABOUT = {"service": "skillsync", "protocol": 1}
"""The answer of `about`, the one route that needs no token."""
STALE_HEADER = "Skillsync-Stale-Since"
PERSON_HEADER = "Skillsync-Person"
"""With a listing: the email of its reader, percent-encoded."""
MAX_REQUEST_BYTES = 48 << 20
HOLD_SECONDS = 25
"""How long a request may wait for news. Many proxies end one after 30 s of silence."""
TREES_A_PACK = 500
ERRORS: dict[str, type[Error]] = {
    kind.__name__: kind
    for kind in (
        *(NeedsReview, Refused, PushRaced, PushInDoubt, PushRefused),
        *(NotFound, BadSkill, UsageError, RemoteError, Error),
    )
}
"""The errors that keep their type on the way to a client, the more specific first."""

_OBJECT_ID = re.compile("[0-9a-f]{40}")
_FILE_KINDS: dict[str, Kind] = {"file": "file", "executable": "executable", "link": "link"}


def is_object_id(value: object) -> bool:
    return isinstance(value, str) and bool(_OBJECT_ID.fullmatch(value))


def object_id(table: Table, key: str) -> str | None:
    value = table.get(key, str)
    if value is not None and not is_object_id(value):
        raise table.wrong(key, "must be the id of a Git object")
    return value


def need_object_id(table: Table, key: str) -> str:
    return object_id(table, key) or table.need(key, str)


def encode(data: bytes) -> str:
    return base64.b64encode(data).decode()


def decode(table: Table, key: str) -> bytes:
    try:
        return base64.b64decode(table.need(key, str), validate=True)
    except ValueError:
        raise table.wrong(key, "must be in Base64") from None


def tree_as_json(objects: "Objects", tree: str) -> dict[str, Any]:
    """Return a skill's files with their content.

    An id would not do: a lock tells the ids of hidden skills, which could then be copied out.
    """
    leaves = objects.leaves(tree)
    if odd := [path for path, node in leaves.items() if node.kind not in _FILE_KINDS]:
        raise BadSkill(f"{odd[0]} is not a file or a symlink", "Remove it.")
    return {
        path: _file_as_json(node.kind, objects.read(node.handle)) for path, node in leaves.items()
    }


def read_files(table: Table) -> dict[str, tuple[Kind, bytes]]:
    """Return the files that `tree_as_json` spelt, once their paths and sizes are checked."""
    found, budget = {}, limits.Budget()
    for path in table.data:
        budget.visit(path)
        entry = table.table(path)
        kind = _FILE_KINDS.get(entry.need("kind", str))
        if kind is None:
            raise entry.wrong("kind", "must be file, executable or link")
        found[path] = kind, decode(entry, "data")
        budget.add_file(len(found[path][1]))
    paths.check_all(found)
    return found


def write_tree(objects: "Objects", files: Mapping[str, tuple[Kind, bytes]]) -> str:
    """Store the files that `read_files` gave, and return their tree."""
    nodes = {path: Node(kind, objects.write_blob(data)) for path, (kind, data) in files.items()}
    return objects.write_nodes(None, nodes) if nodes else objects.graft(None, {})


def _file_as_json(kind: Kind, data: bytes) -> dict[str, str]:
    return {"kind": kind, "data": encode(data)}
