"""What a skill's front matter asks for: tools, and other skills."""

import re
from typing import Any

from skillsync.skill import package
from skillsync.skill.metadata import front_matter, traits
from skillsync.skill.package import Package

_TOOL = re.compile(r"""[^\s,()\[\]"']+(?:\((?:[^()]|\([^()]*+\))*+\))?""")
TOOL_KEYS = ("allowed-tools", "allowed_tools", "allowedtools", "tools")


def tools(files: Package) -> set[str]:
    granted = (value for key, value in _fields(files).items() if key.lower() in TOOL_KEYS)
    listed = [item for value in granted for item in _items(value)]
    return {tool for item in listed if isinstance(item, str) for tool in _TOOL.findall(item)}


def _items(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return [name for name, state in value.items() if str(state).lower() != "false"]
    return value if isinstance(value, list) else [value]


def every_trait(files: Package) -> traits.Traits:
    contract = files.get(traits.CONTRACT_FILE)
    return traits.read(_fields(files)).with_steps(contract and contract.data)


def _fields(files: Package) -> dict[str, Any]:
    name = package.skill_file(files)
    return front_matter.parse(files[name].data).fields if name else {}
