"""The ownership marker, `.skillsync.json`, in each installed skill."""

import json
import os
from collections.abc import Iterable
from typing import NamedTuple

from skillsync.skill import package, paths, pin
from skillsync.skill.package import Fingerprint, Listing
from skillsync.skill.pin import Pin
from skillsync.support import formats

_HINT = "Run `skillsync install --adopt` to rescue that folder and install it afresh."
_NOTICE = (
    "Managed by skillsync, which undoes edits made here. To change this skill, run "
    "`skillsync edit {0}`, make the change, then run `skillsync publish {0}`."
)
_NO_CONTENT = Fingerprint(False, 0, "0" * 64)


class Marker(NamedTuple):
    pin: Pin
    files: Listing
    """What was written, so that an edit is told from an update with no cache or network."""
    editing: tuple[str, ...] | None = None
    """Set while a person edits the copy, to what the skill had saved there before they began."""

    def claiming(self, extra: Iterable[str]) -> "Marker":
        """Return a marker by which `extra` count as edited, so a repair rescues and drops them."""
        files = {**self.files, **dict.fromkeys(extra, _NO_CONTENT)}
        return Marker(self.pin._replace(sha256=package.digest(files)), files)

    @property
    def shipped(self) -> Listing:
        """The files that came with the skill, without any that were only claimed."""
        return {path: one for path, one in self.files.items() if one != _NO_CONTENT}

    @property
    def unclaimed(self) -> Pin:
        """The pin as it was before `claiming`."""
        files = self.shipped
        return self.pin._replace(sha256=package.digest(files))


def render(marker: Marker) -> bytes:
    head = {
        "format": formats.FORMAT,
        "notice": _NOTICE.format(marker.pin.name),
        **marker.pin.as_json(),
    }
    files = {
        path: f"{'755' if file.executable else '644'} {file.size} {file.sha256}"
        for path, file in marker.files.items()
    }
    if marker.editing is not None:
        head["editing"] = {"saved": list(marker.editing)}
    content = json.dumps(head | {"files": files}, indent=2, ensure_ascii=False) + "\n"
    return content.encode(errors="backslashreplace")


def read(folder: str | os.PathLike[str], name: str | None) -> Marker | None:
    """Return the marker in `folder`, unless it is of a skill other than `name`, if one is given."""
    table = formats.read(os.path.join(folder, paths.MARKER), _HINT)
    if table is None or name not in (None, table.need("name", str)):
        return None
    return from_table(table)


def from_table(table: formats.Table) -> Marker:
    installed, files = pin.read(table), {}
    for path, line in table.need("files", dict).items():
        try:
            mode, size, sha256 = line.split(" ")
            files[path] = Fingerprint(mode == "755", int(size), sha256)
        except (ValueError, AttributeError):
            raise table.wrong("files", f"has a damaged line for {path}") from None
    if package.digest(files) != installed.sha256:
        raise table.wrong("files", "does not match `sha256`")
    editing = table.table("editing").strings("saved") if "editing" in table.data else None
    return Marker(installed, files, editing)
