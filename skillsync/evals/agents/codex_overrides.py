"""The flags that keep the user's skills from Codex.

It gets no stand-in for its folder, since both its login in a keyring and its trust in the user's
hooks go by that folder's path.
"""

import json
import os
from collections.abc import Iterator
from pathlib import Path

from skillsync.evals.agents import settings
from skillsync.integrations import agents
from skillsync.skill import paths

# Unlike `--disable`, a setting is not refused by a release that lacks the feature.
_FEATURES_OFF = ("omit_skill_descriptions", "plugins", "skill_mcp_dependency_install")


def arguments() -> list[str]:
    """Return the settings for one run that turn off those skills, plugins, and `setup`'s work."""
    folder = agents.codex_folder()
    roots = (Path.home() / ".agents/skills", folder / "skills")
    config = settings.read(folder / "config.toml")
    theirs = settings.table(config, "skills").get("config")
    off = [{"path": file, "enabled": False} for root in roots for file in _skill_files(root)]
    overrides: dict[str, object] = {
        **{f"features.{name}": False for name in _FEATURES_OFF},
        "skills.config": [*settings.tables(theirs), *off],
    }
    if settings.SERVER in settings.table(config, "mcp_servers"):
        overrides[f"mcp_servers.{settings.SERVER}.enabled"] = False
    if hooks := list(_session_hooks(folder)):
        overrides["hooks.state"] = {key: {"enabled": False} for key in hooks}
    return [f"--config={key}={_toml(value)}" for key, value in overrides.items()]


def _skill_files(root: Path) -> Iterator[str]:
    """Yield each skill at any depth, through links, apart from those that come with Codex."""
    seen = set()
    for here, folders, names in os.walk(root, followlinks=True):
        real = os.path.realpath(here)
        folders[:] = [] if real in seen else sorted(set(folders) - {".system", ".git"})
        if real not in seen and paths.SKILL_FILE in names:
            yield os.path.realpath(os.path.join(here, paths.SKILL_FILE))
        seen.add(real)


def _session_hooks(folder: Path) -> Iterator[str]:
    """Yield the key by which Codex knows each of skillsync's hooks."""
    for file in (folder / "hooks.json", folder / "config.toml"):
        groups = settings.tables(settings.table(settings.read(file), "hooks").get("SessionStart"))
        for first, group in enumerate(groups):
            for second, hook in enumerate(settings.tables(group.get("hooks"))):
                if settings.is_own_hook(hook):
                    for spelled in {file, folder.resolve() / file.name}:
                        yield f"{spelled}:session_start:{first}:{second}"


def _toml(value: object) -> str:
    """Return a value as TOML on one line."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(one)}" for key, one in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)
