"""What each agent tells a hook about a skill that it has loaded.

Only names and folders are taken. A payload may also hold the prompt, which goes no further.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

Payload = dict[str, Any]

TOOLS = {"claude": "Skill", "gemini": "activate_skill", "opencode": "skill"}
"""The tool by which each agent's model loads a skill."""

# Claude Code's other sources are plugins, MCP servers, an administrator and its own commands.
_FROM_FOLDERS = (None, "userSettings", "projectSettings")


class Loaded(NamedTuple):
    name: str
    """As the agent has it, which may be as the front matter spells it."""
    cwd: Path
    copy: Path | None
    """The skill's folder, if the agent says which it took."""


def parse(agent: str, payload: Payload) -> Loaded | None:
    """Return the load that a payload tells of, if any. One of another shape may raise anything."""
    # A matcher is a pattern, which the name of an MCP server's tool can fit too.
    if payload.get("tool_name") not in (None, TOOLS[agent]):
        return None
    name, copy = _NAMES[agent](payload), payload.get("skill_folder")
    return Loaded(name, Path(payload["cwd"]), Path(copy) if copy else None) if name else None


def _claude(payload: Payload) -> str | None:
    if "command_name" not in payload:
        return str.removeprefix(payload["tool_input"]["skill"], "/")
    return payload["command_name"] if payload.get("command_source") in _FROM_FOLDERS else None


def _named_in_input(payload: Payload) -> str | None:
    has_failed = payload.get("tool_response", {}).get("error")
    return None if has_failed else payload["tool_input"]["name"]


_NAMES: dict[str, Callable[[Payload], str | None]] = {
    "claude": _claude,
    "gemini": _named_in_input,
    "opencode": _named_in_input,
}
