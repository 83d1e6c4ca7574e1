"""The ownership marker, `.skillsync.json`, in each installed skill."""

import json
import os
from typing import NamedTuple

from skillsync.skill import package, paths, pin
from skillsync.skill.package import Fingerprint, Listing
from skillsync.skill.pin import Pin
from skillsync.support import formats

_HINT = "Run `skillsync install --adopt` to rescue that folder and install it afresh."
_NOTICE = (
    "Managed by skillsync, which undoes edits made here. To change this skill, edit a copy of "
    "this folder and run `skillsync publish` on it."
)


class Marker(NamedTuple):
    pin: Pin
    files: Listing
    """What was written, so that an edit is told from an update with no cache or network."""


def render(marker: Marker) -> bytes:
    head = {"format": formats.FORMAT, "notice": _NOTICE, **marker.pin.as_json()}
    files = {
        path: f"{'755' if file.executable else '644'} {file.size} {file.sha256}"
        for path, file in marker.files.items()
    }
    return (json.dumps(head | {"files": files}, indent=2, ensure_ascii=False) + "\n").encode()


def read(folder: str | os.PathLike[str], name: str) -> Marker | None:
    """The marker in `folder`, unless there is none or it was copied from another skill."""
    table = formats.read(os.path.join(folder, paths.MARKER), _HINT)
    if table is None or table.need("name", str) != name:
        return None
    installed, files = pin.read(table), {}
    for path, line in table.need("files", dict).items():
        try:
            mode, size, sha256 = line.split(" ")
            files[path] = Fingerprint(mode == "755", int(size), sha256)
        except (ValueError, AttributeError):
            raise table.wrong("files", f"has a damaged line for {path}") from None
    if package.digest(files) != installed.sha256:
        raise table.wrong("files", "does not match `sha256`")
    return Marker(installed, files)
