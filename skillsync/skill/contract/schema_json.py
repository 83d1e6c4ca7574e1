"""JSON as skills exchange it: strict, and bounded in size and depth."""

import json
import math
import re
from collections.abc import Iterable
from typing import Any

MAX_BYTES = 16 << 20
MAX_DEPTH = 64
_TOO_DEEP = f"it is nested over the limit of {MAX_DEPTH} levels"


def loads(data: bytes | str) -> Any:
    """Parse JSON, or raise ValueError with the cause in words."""
    _check_size(len(data))
    try:
        text = data.decode("utf-8-sig") if isinstance(data, bytes) else data
        if not text.strip():
            raise ValueError("it is empty")
        value = json.loads(text, object_pairs_hook=_without_repeats)
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8") from None
    except json.JSONDecodeError as error:
        near = error.doc[error.pos : error.pos + 30]
        where = f"line {error.lineno}, " + (f"near {near!r}" if near else "at the end")
        raise ValueError(f"{error.msg.removesuffix(' at')} ({where})") from None
    except RecursionError:
        raise ValueError(_TOO_DEEP) from None
    _check(value, [])
    return value


def dumps(value: Any) -> bytes:
    """Encode JSON, or raise ValueError for what it cannot carry, such as a key that is not text."""
    _check(value, [])
    try:
        data = json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()
    except UnicodeEncodeError:
        raise ValueError("it holds text that is not Unicode") from None
    _check_size(len(data))
    return data


def place(steps: Iterable[str | int]) -> str:
    """Format a path into a value, as in `commits[2].type`."""
    spelled = (
        f".{step}" if isinstance(step, str) and re.fullmatch(r"[\w$-]+", step) else f"[{step!r}]"
        for step in steps
    )
    return "".join(spelled).removeprefix(".")


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise ValueError(f"it is over the limit of {MAX_BYTES >> 20} MiB")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        seen = set()
        for key, _ in pairs:
            if key in seen:
                raise ValueError(f"the key {key[:60]!r} is given twice")
            seen.add(key)
    return found


def _check(value: Any, at: list[str | int]) -> None:
    if value is None or isinstance(value, (str, int)):
        return
    if isinstance(value, float):
        if not math.isfinite(value):
            raise ValueError(f"{place(at) or 'it'} is {value}, which is not a JSON number")
        return
    if not isinstance(value, (dict, list, tuple)):
        raise ValueError(f"{place(at) or 'it'} is a {type(value).__name__}, which JSON lacks")
    if len(at) >= MAX_DEPTH:
        raise ValueError(_TOO_DEEP)
    if isinstance(value, dict) and not all(isinstance(key, str) for key in value):
        raise ValueError(f"{place(at) or 'it'} has a key that is not text")
    for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
        at.append(step)
        _check(inner, at)
        at.pop()
