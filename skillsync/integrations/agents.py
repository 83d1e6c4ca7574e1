"""Where each agent keeps the user's settings, and how it spells a server and a hook."""

import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

from skillsync.integrations import jsonc, toml
from skillsync.integrations.load_payloads import TOOLS
from skillsync.integrations.settings import Document

# Codex gives a server almost none of its own environment, and Git needs these to reach a registry.
_FOR_GIT = (
    *("SSH_AUTH_SOCK", "GIT_SSH_COMMAND"),
    *("http_proxy", "https_proxy", "no_proxy", "HTTPS_PROXY", "NO_PROXY"),
)


class Hook(NamedTuple):
    command: Literal["session-start", "skill-loaded"]
    event: str
    files: list[Path]
    """All that may name one. The first takes ours."""
    matcher: str | None = None
    """The tool that it is for, if the event is about tools."""
    timeout: int = 10
    """Ten seconds, in the agent's unit."""


class CodingAgent(NamedTuple):
    files: list[Path]
    """All that may name a server. The first that exists takes ours, else the first."""
    parse: Callable[[str], Document]
    """Reads `files`. A hook in a file of its own is plain JSON."""
    servers: str
    server_entry: Callable[[list[str]], dict[str, Any]]
    skills: Path
    env_key: str = "env"
    expands: str | None = None
    """A pattern that the agent would replace in our paths."""
    session_hook: Hook | None = None
    consent: str = ""
    """What the person must do before the agent runs the session hook."""
    load_hooks: tuple[Hook, ...] = ()
    """Each sees one way of loading a skill, so no load is seen twice."""
    load_plugin: Path | None = None
    """A file of code that stands in for `load_hooks`."""
    plugin_needs: Path | None = None
    """What the agent downloads, and waits for, before it starts with any plugin."""
    needs_servers: bool = False
    """Whether it refuses a file that has no table of servers, which must then stay."""
    passes_on: Mapping[str, str] = {}
    """Variables that the agent would otherwise keep from the server."""


def find(name: str) -> CodingAgent:
    return _AGENTS[name]()


def path_from_env(variable: str) -> Path | None:
    value = os.environ.get(variable)
    return Path(os.path.abspath(os.path.expanduser(value))) if value else None


def claude_folder() -> Path:
    return path_from_env("CLAUDE_CONFIG_DIR") or Path.home() / ".claude"


def codex_folder() -> Path:
    return path_from_env("CODEX_HOME") or Path.home() / ".codex"


def gemini_home() -> Path:
    return path_from_env("GEMINI_CLI_HOME") or Path.home()


def config_home() -> Path:
    return path_from_env("XDG_CONFIG_HOME") or Path.home() / ".config"


def _claude() -> CodingAgent:
    folder = claude_folder()
    settings = [folder / "settings.json"]
    return CodingAgent(
        [(path_from_env("CLAUDE_CONFIG_DIR") or Path.home()) / ".claude.json"],
        jsonc.Document,
        "mcpServers",
        lambda command: {"type": "stdio", **_split(command)},
        folder / "skills",
        expands=r"\$\{",
        session_hook=_session_hook(settings),
        load_hooks=(
            Hook("skill-loaded", "PostToolUse", settings, TOOLS["claude"]),
            Hook("skill-loaded", "UserPromptExpansion", settings),
        ),
    )


def _codex() -> CodingAgent:
    folder = codex_folder()
    return CodingAgent(
        [folder / "config.toml"],
        toml.Document,
        "mcp_servers",
        lambda command: {**_split(command), "env_vars": list(_FOR_GIT)},
        Path.home() / ".agents/skills",
        session_hook=_session_hook([folder / "hooks.json", folder / "config.toml"]),
        consent="Codex runs the hook once you have trusted it: type /hooks there",
    )


def _gemini() -> CodingAgent:
    home = gemini_home()
    settings, timeout = [home / ".gemini/settings.json"], 10_000
    return CodingAgent(
        settings,
        partial(jsonc.Document, comments=True),
        "mcpServers",
        _split,
        home / ".agents/skills",
        expands=r"\$[\w{]",
        session_hook=_session_hook(settings)._replace(timeout=timeout),
        load_hooks=(Hook("skill-loaded", "AfterTool", settings, TOOLS["gemini"], timeout),),
        passes_on={"SSH_AUTH_SOCK": "$SSH_AUTH_SOCK"},
    )


def _opencode() -> CodingAgent:
    folder = config_home() / "opencode"
    return CodingAgent(
        [folder / name for name in ("opencode.json", "opencode.jsonc", "config.json")],
        partial(jsonc.Document, comments=True, last_commas=True),
        "mcp",
        lambda command: {"type": "local", "command": command},
        Path.home() / ".agents/skills",
        env_key="environment",
        expands=r"\{(env|file):",
        load_plugin=folder / "plugins/skillsync.js",
        plugin_needs=folder / "node_modules",
    )


def _cursor() -> CodingAgent:
    return CodingAgent(
        [Path.home() / ".cursor/mcp.json"],
        partial(jsonc.Document, comments=True, last_commas=True),
        "mcpServers",
        lambda command: {"type": "stdio", **_split(command)},
        Path.home() / ".agents/skills",
        expands=r"\$\{",
        needs_servers=True,
    )


def _copilot() -> CodingAgent:
    moved = path_from_env("COPILOT_HOME")
    return CodingAgent(
        [(moved or Path.home() / ".copilot") / "mcp-config.json"],
        partial(jsonc.Document, comments=True, last_commas=True),
        "mcpServers",
        lambda command: {"type": "local", **_split(command), "tools": ["*"]},
        (moved or Path.home() / ".agents") / "skills",  # once moved, it reads no shared folder
        expands=r"\$[\w{]",
        needs_servers=True,
    )


def _session_hook(files: list[Path]) -> Hook:
    return Hook("session-start", "SessionStart", files)


def _split(command: list[str]) -> dict[str, Any]:
    return {"command": command[0], "args": command[1:]}


_AGENTS = {
    "claude": _claude,
    "codex": _codex,
    "copilot": _copilot,
    "cursor": _cursor,
    "gemini": _gemini,
    "opencode": _opencode,
}
