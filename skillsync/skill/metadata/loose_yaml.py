"""Rewriting what people type as front matter, and some agents accept, into valid YAML."""

import json
import re
from collections.abc import Callable

# Pasted from a web page or typed through an input method, these pass for a space and a colon.
_LOOK_ALIKES = str.maketrans("\u00a0\u202f\u2009\u3000\t\uff1a", "     :")
_BLANKS = " \t\u00a0\u202f\u2009\u3000"
_KEY = re.compile(rf"( *[\w-]+)([{_BLANKS}]*[:\uff1a][{_BLANKS}]*)")
_BLOCK_SCALAR = re.compile(r"[|>][-+\d]*( +#.*)?")
_ANCHOR = re.compile(r"&\S+")


def mend(block: str, is_valid: Callable[[str], bool]) -> tuple[str, list[tuple[int, str]]]:
    """Return `block` as valid YAML of as many lines, and advice for each line that was changed."""
    written = block.split("\n")
    lines = [_spaced(line) for line in written]
    fixes, number = [], 0
    while number < len(lines):
        start, number = number, number + 1
        if lines[start] != written[start] and lines[start].strip():
            fixes.append((start, "indent with plain spaces"))
        entry = _KEY.match(lines[start])
        if entry is None or (_indent(entry[1]) and entry[2] == ":"):  # such as a wrapped URL
            continue
        key, value = entry[1], lines[start][entry.end() :].rstrip()
        if entry[2].translate(_LOOK_ALIKES) != entry[2] or (value and entry[2][-1] == ":"):
            fixes.append((start, f"write `{key.strip()}: ` with a plain colon and space"))
        lines[start] = f"{key}: {value}"
        if (not value and key != "description") or _ANCHOR.fullmatch(value):
            continue
        number = _end(lines, start)
        if _BLOCK_SCALAR.fullmatch(value):
            for inner in range(start + 1, number):
                if written[inner].startswith(" "):
                    lines[inner] = written[inner]
                elif lines[inner].strip():
                    fixes.append((inner, "indent with plain spaces"))
        elif not is_valid("\n".join(lines[start:number])):
            whole = " ".join(filter(None, map(str.strip, [value, *lines[start + 1 : number]])))
            quoted = f"{key}: {json.dumps(whole, ensure_ascii=False)}"
            lines[start:number] = [quoted] + [""] * (number - start - 1)
            fixes.append((start, f"put the value of `{key.strip()}` in quotes"))
    return "\n".join(lines), fixes


def _spaced(line: str) -> str:
    rest = line.lstrip(_BLANKS)
    return line.removesuffix(rest).replace("\t", "  ").translate(_LOOK_ALIKES) + rest


def _end(lines: list[str], start: int) -> int:
    """Return the line after the value that begins on line `start`."""
    end, indent = start + 1, _indent(lines[start])
    while end < len(lines) and (not lines[end].strip() or _indent(lines[end]) > indent):
        end += 1
    return end


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))
