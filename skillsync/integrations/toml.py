"""Editing TOML in place, so that comments and every byte of the other settings stay."""

import copy
import re
from contextlib import suppress
from typing import Any

import tomli
import tomlkit

from skillsync.integrations.jsonc import Keys

_COMMENT = re.compile(
    r'"""(?:\\.|[^\\])*?"{3,5}|\'\'\'.*?\'{3,5}|"(?:\\.|[^"\\])*"|\'[^\']*\'|(#[^\r\n]*)', re.DOTALL
)


class Document:
    """Raises ValueError for text that is not TOML."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.data: Any = tomli.loads(text)
        self.comments = [one for one in _COMMENT.findall(text) if one]

    def adding(self, keys: Keys, value: object) -> "Document":
        """Return a copy with `value`, a table or a table of one table, at `keys`."""
        nested: Any = value
        for key in reversed(keys):
            nested = {key: nested}
        newline = "\r\n" if "\r\n" in self.text else "\n"
        block = ("\n" if self.text else "") + tomlkit.dumps(nested)
        with suppress(ValueError):  # an inline table cannot be added to from outside
            return Document(self.text + block.replace("\n", newline))
        parsed = tomlkit.parse(self.text)
        _at(parsed, keys[:-1])[keys[-1]] = value
        return Document(parsed.as_string())

    def removing(self, keys: Keys) -> "Document":
        # tomlkit would take the comments that follow a table away with it.
        expected = copy.deepcopy(self.data)
        del _at(expected, keys[:-1])[keys[-1]]
        with suppress(ValueError):
            cut = Document(_without_table(self.text, ".".join(map(str, keys))))
            if cut.data in (expected, {k: v for k, v in expected.items() if v or k != keys[0]}):
                return cut
        parsed = tomlkit.parse(self.text)
        del _at(parsed, keys[:-1])[keys[-1]]
        return Document(parsed.as_string())


def _without_table(text: str, name: str) -> str:
    kept: list[str] = []
    inside = False
    for line in text.splitlines(keepends=True):
        bare = line.strip()
        if bare.startswith("["):
            inside = bare.startswith((f"[{name}]", f"[{name}."))
            if inside and kept and not kept[-1].strip():
                kept.pop()
        if not (inside and bare) or bare.startswith("#"):
            kept.append(line)
    return "".join(kept)


def _at(table: Any, keys: Keys) -> Any:
    for key in keys:
        table = table[key]
    return table
