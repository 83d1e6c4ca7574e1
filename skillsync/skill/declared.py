"""What a skill's front matter asks for: tools, and other skills."""

import re
from typing import Any

from skillsync.skill import front_matter, package
from skillsync.skill.package import Package

_TOOL = re.compile(r"[^\s,()]+(?:\([^()]*\))?")


def tools(files: Package) -> set[str]:
    fields = _fields(files)
    granted = (fields.get(key) for key in ("allowed-tools", "allowed_tools", "tools"))
    listed = [item for value in granted for item in (value if isinstance(value, list) else [value])]
    return {tool for item in listed if isinstance(item, str) for tool in _TOOL.findall(item)}


def requirements(files: Package) -> set[str]:
    """The references under `metadata.requires`. A top-level `requires` means something else."""
    metadata = _fields(files).get("metadata")
    value = metadata.get("requires") if isinstance(metadata, dict) else None
    listed = [
        item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)
    ]
    return {part.strip() for item in listed for part in item.split(",") if part.strip()}


def _fields(files: Package) -> dict[str, Any]:
    name = package.skill_file(files)
    return front_matter.parse(files[name].data).fields if name else {}
