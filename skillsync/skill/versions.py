"""Version labels and npm-style ranges."""

import re
from functools import lru_cache
from typing import Literal

from semantic_version import NpmSpec, Version

Part = Literal["major", "minor", "patch"]
_LABEL = re.compile(r"[vV]?([0-9]{1,9})(\.[0-9]{1,9})?(\.[0-9]{1,9})?([-+][0-9A-Za-z.+-]+)?")
_LOOSE = re.compile(r"(?<![\w.+-])[vV](?=[0-9])|(?<=[\^~<>=]) +[vV]?")
_LONGEST_RANGE = 200


@lru_cache(maxsize=4096)
def parse(label: str) -> Version | None:
    """Parse a label, reading `1.2` and `v1` as 1.2.0 and 1.0.0."""
    found = _LABEL.fullmatch(label)
    if found is None:
        return None
    numbers = ".".join(str(int((part or "0").lstrip("."))) for part in found.groups()[:3])
    try:
        return Version(numbers + (found[4] or ""))
    except ValueError:
        return None


@lru_cache(maxsize=4096)
def is_same_version(which: str, label: str) -> bool:
    return which == label or (parse(label) is not None and parse(label) == parse(which))


@lru_cache(maxsize=65536)
def allows(which: str, label: str) -> bool:
    """Whether `label` is in a range. A pre-release needs a range that names one of its version."""
    if is_same_version(which, label):
        return True
    version, spec = parse(label), _range(which)
    return version is not None and spec is not None and bool(spec.match(version))


def is_range(text: str) -> bool:
    """Return whether npm would read `text` as a range. A single version is one too."""
    return _range(text) is not None


def is_prerelease(label: str | None) -> bool:
    version = parse(label or "")
    return bool(version and version.prerelease)


def caret(label: str | None) -> str | None:
    """Return the range of what is compatible with `label`, if that is a version."""
    version = parse(label or "")
    # A date reads as a pre-release of its year, and promises nothing about the next one.
    if version is None or re.fullmatch(r"[0-9]{4}-[0-9-]+", label or ""):
        return None
    return f"^{version.truncate('prerelease')}"


def bump(version: Version, part: Part) -> str:
    return str(getattr(version, f"next_{part}")())


@lru_cache(maxsize=4096)
def _range(which: str) -> NpmSpec | None:
    try:
        return NpmSpec(_LOOSE.sub("", which)) if len(which) <= _LONGEST_RANGE else None
    except (ValueError, AttributeError):  # NpmSpec raises the latter for a malformed `a - b`
        return None
