"""Changing the name or the version label in a SKILL.md, and no other byte.

Likely edits are tried until one reads back as that change alone.
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from skillsync.skill.metadata import front_matter, summary, traits
from skillsync.support.errors import BadSkill

_MOST_TRIES = 50
_NEWLINE = re.compile(r"\r\n|\r|\n")
_VALUE = r"""["']?[ \t]*:[ \t]*(?:["'\u201c\u2018]?{})([^\s"',}}#\u201d\u2019]*)"""
_METADATA = re.compile(r"(?<=[\r\n])metadata[ \t]*:[ \t]*(?:(\{)|(?:#[^\r\n]*)?(?:\r\n|\r|\n))")
_INDENT = re.compile(r"(?:[ \t]*(?:#[^\r\n]*)?[\r\n]+)*+([ \t]*)")
_NAME_ENTRY = re.compile(
    r"""(?<=[\r\n])([ \t]*)["']?name["']?[ \t]*:[^\r\n]*(?:[\r\n]+\1[ \t]+[^\s#][^\r\n]*)*"""
)


def relabel(data: bytes, label: str) -> bytes:
    """Set the version label."""
    before = summary.read(data, "skill")
    for new, after in _with_metadata(data, "version", label, prefix="[vV]?"):
        if (after.version or "").lstrip("vV") == label:
            return new
    raise BadSkill(
        f"the version of {before.name} is written in a way that --bump cannot change",
        f'Write `version: "{label}"` under `metadata:` yourself.',
    )


def with_name(data: bytes, name: str, hint: str) -> bytes:
    """Set the `name`. A file without one is left to take its folder's."""
    before = summary.read(data, name)
    if before.name == name:
        return data
    content = data.decode(errors="surrogateescape")
    bounds = front_matter.locate(content)
    for found in _NAME_ENTRY.finditer(content, 0, bounds.end if bounds else 0):
        for value in (name, f'"{name}"'):
            edited = f"{content[: found.start()]}{found[1]}name: {value}{content[found.end() :]}"
            new = edited.encode(errors="surrogateescape")
            if summary.read(new, name).front.fields == before.front.fields | {"name": name}:
                return new
    raise BadSkill(
        f"the name of {before.name} is written in a way that cannot be changed to {name}", hint
    )


def renamed(data: bytes, old: str, new: str) -> bytes:
    """Set the `name`, and record the former one."""
    hint = f"With Git, commit `name: {new}` and, under `metadata:`, `{traits.RENAMED_FROM}: {old}`."
    for edited, after in _with_metadata(with_name(data, new, hint), traits.RENAMED_FROM, old):
        if after.traits.renamed_from == old:
            return edited
    raise BadSkill(f"the metadata of {old} is written in a way that cannot be added to", hint)


def _with_metadata(
    data: bytes, key: str, value: str, prefix: str = ""
) -> Iterator[tuple[bytes, summary.Summary]]:
    """Yield the edits that may set a key and change no other. `prefix` matches what may stay."""
    content, before = data.decode(errors="surrogateescape"), summary.read(data, "skill")
    for edited in islice(_edits(content, key, value, prefix), _MOST_TRIES):
        new = edited.encode(errors="surrogateescape")
        after = summary.read(new, "skill")
        if not after.fatal() and _rest(after.front.fields, key) == _rest(before.front.fields, key):
            yield new, after


def _edits(content: str, key: str, value: str, prefix: str) -> Iterator[str]:
    bounds, line_end = front_matter.locate(content), _NEWLINE.search(content)
    if bounds is None or line_end is None:
        return
    end, newline, entry = bounds.end, line_end[0], f'{key}: "{value}"'
    for found in re.compile(rf"\b{key}{_VALUE.format(prefix)}").finditer(content, 0, end):
        gap = " " if content.endswith(":", 0, found.start(1)) else ""
        yield f"{content[: found.start(1)]}{gap}{value}{content[found.end(1) :]}"
    if found_metadata := _METADATA.search(content, 0, end):
        at = found_metadata.end()
        indent = _INDENT.match(content, at)
        line = f"{(indent and indent[1]) or '  '}{entry}{newline}"
        for addition in (f"{entry}, ", entry) if found_metadata[1] else (line,):
            yield content[:at] + addition + content[at:]
    else:
        yield f"{content[:end]}metadata:{newline}  {entry}{newline}{content[end:]}"


def _rest(fields: dict[str, Any], key: str) -> dict[str, Any]:
    metadata = fields.get("metadata") or {}
    if isinstance(metadata, dict):
        metadata = {name: value for name, value in metadata.items() if name != key}
    return fields | {key: None, "metadata": metadata}
