"""The user's settings for an agent, without the parts that would bring other skills into a run."""

import json
import tomllib
from pathlib import Path
from typing import Any

from skillsync.integrations import builtin, entries, jsonc

Table = dict[str, Any]

SERVER = builtin.NAME
_SERVER_TABLES = ("mcpServers", "mcp_servers")
_PLUGIN_TABLES = ("enabledPlugins", "extraKnownMarketplaces", "plugins")


def read(path: Path) -> Table | None:
    """Return a TOML or JSON file's content, or None if it is missing or damaged."""
    try:
        text = path.read_text("utf-8-sig")
        return tomllib.loads(text) if path.suffix == ".toml" else parse_json(text)
    except (OSError, ValueError):
        return None


def parse_json(text: str) -> Table | None:
    """Return an object that may have comments and last commas, or None if it is damaged."""
    try:
        found = jsonc.Document(text, comments=True, last_commas=True).data
    except ValueError:
        return None
    return found if isinstance(found, dict) else None


def pick(path: Path, *keys: str) -> list[object]:
    """Return the values of these keys in a file, with None for each that it lacks."""
    found = read(path) or {}
    return [found.get(key) for key in keys]


def cleaned(path: Path) -> bytes | None:
    """Return a file without its plugins, and without skillsync's server and hooks.

    Return None for one that cannot be read, which is for the agent to complain of.
    """
    if (found := read(path)) is None:
        return None
    for key in _PLUGIN_TABLES:
        found.pop(key, None)
    for key in _SERVER_TABLES:
        table(found, key).pop(SERVER, None)
    for groups in table(found, "hooks").values():
        for group in tables(groups):
            if "hooks" in group:
                group["hooks"] = [one for one in tables(group["hooks"]) if not is_own_hook(one)]
    if path.suffix == ".toml":
        import tomlkit

        return tomlkit.dumps(found).encode()
    return json.dumps(found).encode()


def is_own_hook(hook: Table) -> bool:
    """Return whether a hook runs skillsync, whoever wrote it."""
    return entries.runs(hook, "session-start") or entries.runs(hook, "skill-loaded")


def table(parent: Table | None, key: str) -> Table:
    """Return the table at a key, or an empty one."""
    value = (parent or {}).get(key)
    return value if isinstance(value, dict) else {}


def tables(value: object) -> list[Table]:
    """Return the tables in a list, if that is what the value is."""
    return [one for one in value if isinstance(one, dict)] if isinstance(value, list) else []
