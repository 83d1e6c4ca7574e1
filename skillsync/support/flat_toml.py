"""TOML with one plain value a line, as locks are written, at several times a library's speed.

Anything less plain goes through tomlkit or tomllib, so the result is always theirs.
With tomllib alone, an install of 1,000 skills that has nothing to do takes a fifth longer.
"""

import re
import tomllib
from typing import Any

_TEXT = r'"[^"\\\x00-\x1f\x7f]*"'
_LINE = re.compile(
    rf"^(?:(\w+) = ({_TEXT}|0|[1-9][0-9]{{0,17}}|\[(?:{_TEXT}(?:, {_TEXT})*)?\])"
    r"|\[\[(\w+)\]\]|#[ -~]*|)\n",
    re.ASCII | re.MULTILINE,
)


def loads(content: str) -> dict[str, Any]:
    return (content.endswith("\n") and _load_flat(content)) or tomllib.loads(content)


def lines(values: dict[str, Any]) -> str:
    """Render a table's keys, without those whose value is None."""
    return "".join(_line(key, value) for key, value in values.items() if value is not None)


def _load_flat(content: str) -> dict[str, Any] | None:
    found = _LINE.findall(content)
    if len(found) != content.count("\n"):
        return None
    top: dict[str, Any] = {}
    arrays: dict[str, list[dict[str, Any]]] = {}
    table = top
    for key, value, header in found:
        if header in top or key in table:
            return None
        if header:
            table = {}
            arrays.setdefault(header, []).append(table)
        elif value.startswith('"'):
            table[key] = value[1:-1]
        elif key:
            table[key] = value.split('"')[1::2] if value.startswith("[") else int(value)
    return top | arrays


def _line(key: str, value: Any) -> str:
    if key.isascii() and key.isalnum() and (simple := _simple(value)):
        return f"{key} = {simple}\n"
    import tomlkit

    inline = tomlkit.array()
    inline.append(value)
    return f"{tomlkit.key(key).as_string()} = {inline.as_string()[1:-1]}\n"


def _simple(value: Any) -> str | None:
    if isinstance(value, str) and value.isprintable() and '"' not in value and "\\" not in value:
        return f'"{value}"'
    if isinstance(value, list) and all(items := [_simple(item) or "" for item in value]):
        return f"[{', '.join(items)}]"
    return str(value) if type(value) is int else None
