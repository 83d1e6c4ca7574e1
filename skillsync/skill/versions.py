"""Version labels and npm-style ranges."""

import re
from collections.abc import Iterable

from semantic_version import NpmSpec, Version

_LABEL = re.compile(r"[vV]?([0-9]{1,9})(\.[0-9]{1,9})?(\.[0-9]{1,9})?([-+][0-9A-Za-z.+-]+)?")


def parse(label: str) -> Version | None:
    """Reads `1.2` and `v1` as 1.2.0 and 1.0.0."""
    found = _LABEL.fullmatch(label)
    if found is None:
        return None
    numbers = ".".join(str(int((part or "0").lstrip("."))) for part in found.groups()[:3])
    try:
        return Version(numbers + (found[4] or ""))
    except ValueError:
        return None


def select(which: str, labels: Iterable[str]) -> set[str]:
    """The labels that spell the version `which`, or else the highest version in that range."""
    parsed = {label: parse(label) for label in labels}
    exact = parse(which)
    if same := {label for label, v in parsed.items() if label == which or (v and v == exact)}:
        return same
    try:
        best = NpmSpec(which).select(version for version in parsed.values() if version)
    except (ValueError, AttributeError):  # NpmSpec raises the latter for a malformed `a - b`
        return set()
    return {label for label, version in parsed.items() if best and version == best}
