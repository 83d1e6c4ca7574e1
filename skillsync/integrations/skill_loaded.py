"""The load hook: note that an agent has loaded a managed skill.

The agent waits for it, so it imports neither Click nor YAML, and reads no config.
"""

import json
import os
import re
import select
import time
from contextlib import suppress
from pathlib import Path

from skillsync.integrations import load_payloads
from skillsync.integrations.load_payloads import Loaded
from skillsync.registry.outcomes import spool
from skillsync.skill import marker, names, paths
from skillsync.workspace.state import location
from skillsync.workspace.state.location import Workspace
from skillsync.workspace.state.precedence import Session

_STDIN = 0
_WAIT_SECONDS = 0.5
_MAX_BYTES = 4 << 20  # Gemini CLI sends the skill's text


def run(arguments: list[str]) -> int:
    """Run `skillsync skill-loaded --agent NAME`, which says nothing and always returns 0."""
    with suppress(Exception):
        match arguments:
            case ["--agent", agent]:
                if loaded := load_payloads.parse(agent, json.loads(_input())):
                    _record(agent, loaded)
    return 0


def _input() -> bytes:
    """Return all of standard input, or nothing if it is too long or does not end in time."""
    data, deadline = bytearray(), time.monotonic() + _WAIT_SECONDS
    while len(data) <= _MAX_BYTES:
        if not select.select([_STDIN], [], [], max(0, deadline - time.monotonic()))[0]:
            break
        if not (chunk := os.read(_STDIN, _MAX_BYTES)):
            return bytes(data)
        data += chunk
    return b""


def _record(agent: str, loaded: Loaded) -> None:
    user, cwd = location.find(is_global=True), loaded.cwd.resolve(strict=True)
    copy = loaded.copy or _first_named(loaded.name, Session(user, cwd, [agent]).folders(agent))
    if copy and (found := marker.read(copy, copy.name)):
        target = copy.resolve().parent
        is_users = target in Session(user, None, [agent]).folders(agent)
        workspace = user if is_users else _project_of(target, cwd) or user
        spool.add(found.pin.name, found.pin.registry, workspace.root)


def _first_named(name: str, folders: list[Path]) -> Path | None:
    """Return the first skill that goes by this name in these folders, managed or not."""
    if os.sep in name:
        return None
    for folder in folders:
        if (folder / name / paths.SKILL_FILE).is_file():
            return folder / name
        if _declares(copy := folder / names.normalize(name), name):
            return copy
    return None


def _declares(copy: Path, name: str) -> bool:
    """Return whether a skill spells its name so, as `pdf-tools` may spell it `PDF Tools`."""
    file, line = copy / paths.SKILL_FILE, rf"""^name: +(["']?){re.escape(name)}\1 *$"""
    return file.is_file() and bool(
        re.search(line, file.read_text("utf-8", "replace"), re.MULTILINE)
    )


def _project_of(target: Path, cwd: Path) -> Workspace | None:
    """Return the project around a target, or the agent's own if a link leads out of it."""
    around = (location.find(start=start) for start in (target, cwd))
    return next((workspace for workspace in around if workspace.manifest.exists()), None)
