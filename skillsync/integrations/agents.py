"""Where each agent keeps the user's settings, and how it spells a server."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from skillsync.integrations import jsonc, toml
from skillsync.integrations.settings import Document

# Codex gives a server almost none of its own environment, and Git needs these to reach a registry.
_FOR_GIT = (
    *("SSH_AUTH_SOCK", "GIT_SSH_COMMAND"),
    *("http_proxy", "https_proxy", "no_proxy", "HTTPS_PROXY", "NO_PROXY"),
)


class CodingAgent(NamedTuple):
    files: list[Path]
    """All that may name a server. The first that exists takes ours, else the first."""
    parse: Callable[[str], Document]
    servers: str
    server_entry: Callable[[list[str]], dict[str, Any]]
    skills: Path
    env_key: str = "env"
    expands: str | None = None
    """A pattern that the agent would replace in our paths."""
    hooks: Path | None = None


def find(name: str) -> CodingAgent:
    return {"claude": _claude, "codex": _codex, "gemini": _gemini, "opencode": _opencode}[name]()


def path_from_env(variable: str) -> Path | None:
    value = os.environ.get(variable)
    return Path(os.path.abspath(os.path.expanduser(value))) if value else None


def _claude() -> CodingAgent:
    moved = path_from_env("CLAUDE_CONFIG_DIR")
    folder = moved or Path.home() / ".claude"
    return CodingAgent(
        [(moved or Path.home()) / ".claude.json"],
        jsonc.Document,
        "mcpServers",
        lambda command: {"type": "stdio", **_split(command)},
        folder / "skills",
        expands=r"\$\{",
        hooks=folder / "settings.json",
    )


def _codex() -> CodingAgent:
    return CodingAgent(
        [(path_from_env("CODEX_HOME") or Path.home() / ".codex") / "config.toml"],
        toml.Document,
        "mcp_servers",
        lambda command: {**_split(command), "env_vars": list(_FOR_GIT)},
        Path.home() / ".agents/skills",
    )


def _gemini() -> CodingAgent:
    home = path_from_env("GEMINI_CLI_HOME") or Path.home()
    return CodingAgent(
        [home / ".gemini/settings.json"],
        partial(jsonc.Document, comments=True),
        "mcpServers",
        _split,
        home / ".agents/skills",
        expands=r"\$[\w{]",
    )


def _opencode() -> CodingAgent:
    folder = (path_from_env("XDG_CONFIG_HOME") or Path.home() / ".config") / "opencode"
    return CodingAgent(
        [folder / name for name in ("opencode.json", "opencode.jsonc", "config.json")],
        partial(jsonc.Document, comments=True, last_commas=True),
        "mcp",
        lambda command: {"type": "local", "command": command},
        Path.home() / ".agents/skills",
        env_key="environment",
        expands=r"\{(env|file):",
    )


def _split(command: list[str]) -> dict[str, Any]:
    return {"command": command[0], "args": command[1:]}
