"""The folders that agents read."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from skillsync.skill import paths
from skillsync.support import files, words
from skillsync.support.errors import Error, UsageError
from skillsync.workspace.state import precedence
from skillsync.workspace.state.location import Workspace

_AGENTS = ("claude", "agents", "windsurf", "goose", "roo", "kiro", "junie", "qwen")
_USER_FOLDERS = {"windsurf": ".codeium/windsurf", "goose": ".config/goose"}
_READ_AGENTS = ("codex", "gemini", "opencode", "cursor", "copilot", "pi", "cline", "amp", "zed")
_ALIASES = {"claude-code": "claude", "gemini-cli": "agents"} | dict.fromkeys(_READ_AGENTS, "agents")
_USUAL = ("claude", "agents")
_OWN_FOLDERS = {"claude-code": "claude", "gemini-cli": "gemini", "copilot": "github"}
NAMES = (*_AGENTS, *_ALIASES)


class Target(NamedTuple):
    name: str
    path: Path
    """With every link resolved, so that two names for one folder are one target."""
    readers: frozenset[str] = frozenset()
    """The agents that load skills from it, of those whose needs are known."""


def spell(workspace: Workspace, typed: str) -> str:
    """Return a `--target` as the manifest records it."""
    if not _is_path(typed):
        return _agent(typed)
    path = Path(os.path.abspath(os.path.expanduser(typed)))
    if not workspace.is_global and path.is_relative_to(workspace.root):
        return f"./{path.relative_to(workspace.root).as_posix()}"
    return str(path)


def defaults(workspace: Workspace) -> tuple[str, ...]:
    """Return the agents with a skills folder, else with any folder here, else the usual two."""
    folders = {name: locate(workspace, name) for name in _AGENTS}
    return (
        tuple(name for name, path in folders.items() if path.is_dir())
        or tuple(name for name, path in folders.items() if path.parent.is_dir())
        or _USUAL
    )


def agents_of(names: Sequence[str]) -> list[str]:
    """Return each X for which a repository's `.X/skills` is meant for the first target.

    All targets get one copy. Where the first has no build, a neutral one suits them best.
    """
    name = (names or _USUAL)[0].lower()
    if _is_path(name):
        return [Path(name).parent.name.removeprefix(".")]
    return [_OWN_FOLDERS.get(name, name), _ALIASES.get(name, name)]


def locate(workspace: Workspace, name: str) -> Path:
    if _is_path(name):
        return workspace.root / os.path.expanduser(name)
    agent = _agent(name)
    if not workspace.is_global:
        return workspace.root / f".{agent}" / "skills"
    if agent == "claude" and workspace.claude_folder:
        return Path(workspace.claude_folder, "skills")
    return Path.home() / _USER_FOLDERS.get(agent, f".{agent}") / "skills"


def resolve(workspace: Workspace, names: Iterable[str]) -> list[Target]:
    found: dict[Path, Target] = {}
    start = None if workspace.is_global else workspace.root
    session = precedence.Session(workspace, start, tuple(precedence.SEARCHES))
    for name in names:
        path = Path(os.path.realpath(locate(workspace, name)))
        inside = path.relative_to(workspace.root) if path.is_relative_to(workspace.root) else path
        if workspace.root.is_relative_to(path) or ".git" in map(paths.fold, inside.parts):
            raise Error(
                f"the target {name} is {path}, where skills cannot go",
                "Use a folder of its own, such as ./tools/skills.",
            )
        if os.path.lexists(path) and not path.is_dir():
            raise Error(f"the target {path} is not a folder", "Move it aside, or choose another.")
        if not any(path == one or files.is_same(path, one) for one in found):
            # Who reads a folder goes by its path, as a link may make two folders one.
            found[path] = Target(name, path, frozenset(session.rivals(path)))
    for path in found:
        if outer := next((other for other in found if other in path.parents), None):
            raise Error(f"the target {path} is inside the target {outer}", "Keep one of them.")
    return list(found.values())


def in_use(workspace: Workspace, names: Iterable[str]) -> list[Target]:
    """Return the targets that a manifest names, or the default ones if it names none."""
    return resolve(workspace, tuple(names) or defaults(workspace))


def outside(workspace: Workspace, targets: Iterable[Target]) -> list[Target]:
    """Return the targets that need consent, since a manifest or a link may come with a clone."""
    if workspace.is_global:
        return []
    return [target for target in targets if not target.path.is_relative_to(workspace.root)]


def staging_areas(target: Path) -> tuple[Path, Path]:
    """Return where a target's skills are built: beside it, or failing that inside it."""
    return target.with_name(f"{paths.STAGING}-{target.name}"), target / paths.STAGING


def _is_path(name: str) -> bool:
    return "/" in name or os.sep in name or name.startswith((".", "~"))


def _agent(name: str) -> str:
    agent = _ALIASES.get(name.lower(), name.lower())
    if agent not in _AGENTS:
        raise UsageError(
            f"there is no target named {name}",
            f"{words.did_you_mean(name, NAMES)}Use {', '.join(_AGENTS)}, or a path like ./{name}.",
        )
    return agent
