"""Choosing changes by their author, as `git log --author` does."""

import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

# Git's basic regular expressions give these signs their meaning only after a backslash.
_INVERTED = re.compile(r"(\\?)([+?(){}|])|\\.")


def matcher(patterns: Sequence[str]) -> Callable[[Iterable[str]], bool]:
    """Return a test of whether any pattern occurs in any `Name <email>`, in any case.

    A pattern counts both as plain text and as a regular expression. With none, everything passes.
    """
    compiled = [re.compile(re.escape(pattern), re.IGNORECASE) for pattern in patterns]
    for pattern in patterns:
        with suppress(re.error, OverflowError), warnings.catch_warnings(action="ignore"):
            compiled.append(re.compile(_INVERTED.sub(_for_python, pattern), re.IGNORECASE))
    return lambda authors: not patterns or any(p.search(a) for a in authors for p in compiled)


def _for_python(found: re.Match[str]) -> str:
    backslash, sign = found.groups()
    if sign is None:
        return found[0]
    return sign if backslash else f"\\{sign}"
