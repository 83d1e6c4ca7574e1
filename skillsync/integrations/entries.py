"""The server, the hooks and the plugin as they are written.

Each carries a hash of the rest of itself. That tells one that an earlier setup wrote, perhaps from
another installation, from one that a person wrote or edited, with no record to lose.
"""

import json
import re
import shlex
import sys
from importlib import resources
from string import Template
from typing import Any

from skillsync.integrations import agents
from skillsync.integrations.agents import CodingAgent, Hook
from skillsync.integrations.load_payloads import TOOLS
from skillsync.support import folders
from skillsync.support.errors import Error

_STAMP = "SKILLSYNC_SETUP"
_HOOK_STAMP = f" # {_STAMP}="
_PLUGIN_STAMP = f"// {_STAMP}="
_PLUGIN_MILLISECONDS = 10_000
_FORWARDED = ("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "CLAUDE_CONFIG_DIR")


def server(agent: CodingAgent) -> dict[str, Any]:
    environment = _environment()
    for path in (sys.executable, *environment.values()):
        if not path.isprintable() or (agent.expands and re.search(agent.expands, path)):
            raise Error(
                f"the agent would not read the path {path!r} as it is written",
                "Move that folder to a plainer path, and run the command again.",
            )
    environment |= agent.passes_on
    entry = agent.server_entry(_command("mcp")) | {agent.env_key: environment}
    return entry | {agent.env_key: environment | {_STAMP: _hash(entry)}}


def is_our_server(agent: CodingAgent, entry: object) -> bool:
    if not (isinstance(entry, dict) and isinstance(entry.get(agent.env_key), dict)):
        return False
    environment = dict(entry[agent.env_key])
    stamp = environment.pop(_STAMP, None)
    # `gemini mcp add` saves every entry with its variables expanded, which is nobody's edit.
    environment |= {key: value for key, value in agent.passes_on.items() if key in environment}
    return bool(stamp == _hash(entry | {agent.env_key: environment}))


def hook(name: str, spelling: Hook) -> dict[str, Any]:
    command = _shell_line(name, spelling.command)
    entry = {"type": "command", "command": command, "timeout": spelling.timeout}
    return entry | {"command": command + _HOOK_STAMP + _hash(entry)}


def group(spelling: Hook, hooks: list[Any]) -> dict[str, Any]:
    """Return the item of an event's list that holds these hooks."""
    return ({"matcher": spelling.matcher} if spelling.matcher else {}) | {"hooks": hooks}


def runs(entry: object, command: str) -> bool:
    """Return whether a hook, ours or not, runs this command of skillsync."""
    pattern = rf"\bskillsync['\"]? +{command}\b"
    return isinstance(entry, dict) and bool(re.search(pattern, str(entry.get("command"))))


def is_our_hook(entry: dict[str, Any]) -> bool:
    command, _, stamp = str(entry["command"]).rpartition(_HOOK_STAMP)
    return stamp == _hash(entry | {"command": command})


def plugin(name: str) -> str:
    template = resources.files("skillsync.integrations") / f"{name}_plugin.js"
    code = Template(template.read_text("utf-8")).substitute(
        command=json.dumps(_shell_line(name, "skill-loaded")),
        tool=json.dumps(TOOLS[name]),
        timeout=_PLUGIN_MILLISECONDS,
    )
    return f"{code}{_PLUGIN_STAMP}{_hash(code)}\n"


def is_our_plugin(text: str) -> bool:
    code, _, stamp = text.rpartition(_PLUGIN_STAMP)
    return stamp.strip() == _hash(code)


def _shell_line(name: str, command: str) -> str:
    variables = [f"{key}={shlex.quote(value)}" for key, value in _environment().items()]
    # Session hooks that earlier releases wrote name no agent, and mean Claude Code.
    is_implied = (name, command) == ("claude", "session-start")
    words = _command(command) + ([] if is_implied else ["--agent", name])
    # The shell answers for a skillsync that has been uninstalled.
    return " ".join([*variables, shlex.join(words), "2>/dev/null || true"])


def _command(name: str) -> list[str]:
    # -P, or a project's own folder named skillsync would be imported instead.
    return [sys.executable, "-P", "-m", "skillsync", name]


def _environment() -> dict[str, str]:
    forwarded = {key: str(path) for key in _FORWARDED if (path := agents.path_from_env(key))}
    return forwarded | folders.overrides()


def _hash(entry: object) -> str:
    return folders.key(json.dumps(entry, sort_keys=True, default=str))
