"""The environment of a run, in which an agent finds the user's login but none of their skills.

Each `for_` function makes stand-ins for the user's folders beside the project, and returns the
variables that lead to them. A known agent keeps the real HOME, so that a rule which denies it
`~/.ssh` still means the same folder.
"""

import json
import os
import sys
from pathlib import Path

from skillsync.evals.agents import mirror, settings
from skillsync.evals.agents.mirror import Changes
from skillsync.git.process import _REPOSITORY_VARIABLES
from skillsync.workspace.state import precedence, targets
from skillsync.workspace.state.location import Workspace

_STARTING_FOLDER = ("OLDPWD", "INIT_CWD", "CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR")
_OTHER_SKILLS = ("CLAUDE_CODE_PLUGIN_DIRS", "CLAUDE_CODE_PLUGIN_SEED_DIR")

_CLAUDE: Changes = {
    # Its commands are offered as skills too, and `projects` has what it remembers.
    **dict.fromkeys(("skills", "commands", "plugins", "projects")),
    **dict.fromkeys(("settings.json", ".claude.json"), settings.cleaned),
}
_CODEX: Changes = {
    **dict.fromkeys(("skills", "plugins")),
    **dict.fromkeys(("config.toml", "hooks.json"), settings.cleaned),
}
_GEMINI: Changes = {
    **dict.fromkeys(("skills", "extensions", "tmp", "history", "projects.json")),
    "settings.json": settings.cleaned,
}
_OPENCODE: Changes = dict.fromkeys(("skill", "skills", "plugins/skillsync.js"))


def environment(project: Path) -> dict[str, str]:
    """Return this process's variables, without those that lead back to where it started."""
    dropped = (*_REPOSITORY_VARIABLES, *_STARTING_FOLDER, *_OTHER_SKILLS)
    env = {key: value for key, value in os.environ.items() if key not in dropped}
    # To a skillsync that the agent starts, this is a user with no registries or skills.
    for kind in ("CONFIG", "DATA", "CACHE"):
        env[f"SKILLSYNC_{kind}_DIR"] = str(project.with_name("skillsync") / kind.lower())
    return env | {"PWD": str(project)}


def claude_folder() -> Path:
    return _moved("CLAUDE_CONFIG_DIR") or Path.home() / ".claude"


def codex_folder() -> Path:
    return _moved("CODEX_HOME") or Path.home() / ".codex"


def gemini_home() -> Path:
    return _moved("GEMINI_CLI_HOME") or Path.home()


def config_home() -> Path:
    return _moved("XDG_CONFIG_HOME") or Path.home() / ".config"


def for_claude(project: Path) -> dict[str, str]:
    folder = project.with_name("claude")
    mirror.make(claude_folder(), folder, _CLAUDE)
    state = Path.home() / ".claude.json"
    if not _moved("CLAUDE_CONFIG_DIR") and state.exists():
        (folder / state.name).unlink(missing_ok=True)
        mirror.copy_or_link(state, folder / state.name, settings.cleaned(state))
    return {"CLAUDE_CONFIG_DIR": str(folder), **_claudes_login("")}


def for_gemini(project: Path) -> dict[str, str]:
    return {"GEMINI_CLI_HOME": mirror.make(gemini_home(), project.with_name("gemini"), _home())}


def for_opencode(project: Path) -> dict[str, str]:
    in_config = mirror.below("opencode", _OPENCODE)
    env = {
        "XDG_CONFIG_HOME": mirror.make(config_home(), project.with_name("config"), in_config),
        "OPENCODE_TEST_HOME": mirror.make(Path.home(), project.with_name("home"), _home()),
        "OPENCODE_CONFIG_CONTENT": _opencodes_overrides(),
    }
    if folder := _moved("OPENCODE_CONFIG_DIR"):
        env["OPENCODE_CONFIG_DIR"] = mirror.make(folder, project.with_name("opencode"), _OPENCODE)
    return env


def for_any_program(project: Path) -> dict[str, str]:
    """Return another HOME, and another value for each variable by which the user moves a folder."""
    moved: dict[str, Changes] = {
        "HOME": _home(),
        "CLAUDE_CONFIG_DIR": _CLAUDE,
        "CODEX_HOME": _CODEX,
        "GEMINI_CLI_HOME": _home(),
        "XDG_CONFIG_HOME": _config(),
        "OPENCODE_CONFIG_DIR": _OPENCODE,
        "COPILOT_HOME": {"skills": None},
    }
    env = {"OPENCODE_CONFIG_CONTENT": _opencodes_overrides()}
    for variable, changes in moved.items():
        if real := Path.home() if variable == "HOME" else _moved(variable):
            env[variable] = mirror.make(real, project.with_name(variable.lower()), changes)
    # On macOS the login is in the keychain, under a name that a folder would change.
    return env | _claudes_login("" if sys.platform == "darwin" else str(claude_folder()))


def _claudes_login(usual: str) -> dict[str, str]:
    """Return what makes Claude Code read, lock and replace its login where it always does."""
    variable = "CLAUDE_SECURESTORAGE_CONFIG_DIR"
    return {variable: os.environ.get(variable, os.environ.get("CLAUDE_CONFIG_DIR", usual))}


def _opencodes_overrides() -> str:
    theirs = settings.parse_json(os.environ.get("OPENCODE_CONFIG_CONTENT") or "{}")
    if theirs is None:
        return os.environ["OPENCODE_CONFIG_CONTENT"]
    servers = theirs.get("mcp", {}) | {settings.SERVER: {"enabled": False}}
    return json.dumps(theirs | {"skills": {"paths": [], "urls": []}, "mcp": servers})


def _home() -> Changes:
    """Return the changes to a home: no folder that is a target or that an agent reads is left."""
    home = Path.home()
    user = Workspace(home, True)
    places = {place for one in precedence.SEARCHES.values() for place in one.places.split()}
    return {
        **{f"{place[2:]}/skills": None for place in places if place.startswith("~/")},
        **{targets.locate(user, one).relative_to(home).as_posix(): None for one in targets.NAMES},
        ".cursor/skills": None,
        ".claude.json": settings.cleaned,
        **mirror.below(".claude", _CLAUDE),
        **mirror.below(".codex", _CODEX),
        **mirror.below(".gemini", _GEMINI),
        **mirror.below(".opencode", _OPENCODE),
        **mirror.below(".config/opencode", _OPENCODE),
    }


def _config() -> Changes:
    return mirror.inside(".config", _home())


def _moved(variable: str) -> Path | None:
    value = os.environ.get(variable)
    return Path(os.path.abspath(os.path.expanduser(value))) if value else None
