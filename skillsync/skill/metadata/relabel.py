"""Changing the version label in a SKILL.md, and no other byte."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from skillsync.skill.metadata import front_matter, summary
from skillsync.support.errors import BadSkill

_MOST_TRIES = 50
_NEWLINE = re.compile(r"\r\n|\r|\n")
_LABEL = re.compile(
    r"""\bversion["']?[ \t]*:[ \t]*(?:["'\u201c\u2018]?[vV]?)([^\s"',}#\u201d\u2019]*)"""
)
_METADATA = re.compile(r"(?<=[\r\n])metadata[ \t]*:[ \t]*(?:(\{)|(?:#[^\r\n]*)?(?:\r\n|\r|\n))")
_INDENT = re.compile(r"(?:[ \t]*(?:#[^\r\n]*)?[\r\n]+)*+([ \t]*)")


def relabel(data: bytes, label: str) -> bytes:
    """Set the version label. Likely edits are tried until one reads back as that change alone."""
    content, before = data.decode(errors="surrogateescape"), summary.read(data, "skill")
    for edited in islice(_edits(content, label), _MOST_TRIES):
        new = edited.encode(errors="surrogateescape")
        after = summary.read(new, "skill")
        labelled = (after.version or "").lstrip("vV") == label and not after.fatal()
        if labelled and _rest(after.front.fields) == _rest(before.front.fields):
            return new
    raise BadSkill(
        f"the version of {before.name} is written in a way that --bump cannot change",
        f'Write `version: "{label}"` under `metadata:` yourself.',
    )


def _edits(content: str, label: str) -> Iterator[str]:
    bounds, line_end = front_matter.locate(content), _NEWLINE.search(content)
    if bounds is None or line_end is None:
        return
    end, newline, entry = bounds.end, line_end[0], f'version: "{label}"'
    for found in _LABEL.finditer(content, 0, end):
        gap = " " if content.endswith(":", 0, found.start(1)) else ""
        yield f"{content[: found.start(1)]}{gap}{label}{content[found.end(1) :]}"
    if found_metadata := _METADATA.search(content, 0, end):
        at = found_metadata.end()
        indent = _INDENT.match(content, at)
        line = f"{(indent and indent[1]) or '  '}{entry}{newline}"
        for addition in (f"{entry}, ", entry) if found_metadata[1] else (line,):
            yield content[:at] + addition + content[at:]
    else:
        yield f"{content[:end]}metadata:{newline}  {entry}{newline}{content[end:]}"


def _rest(fields: dict[str, Any]) -> dict[str, Any]:
    metadata = fields.get("metadata") or {}
    if isinstance(metadata, dict):
        metadata = {key: value for key, value in metadata.items() if key != "version"}
    return fields | {"version": None, "metadata": metadata}
