"""The environment of a run, in which an agent finds the user's login but none of their skills.

Each `for_` function makes stand-ins for the user's folders beside the project, and returns the
variables that lead to them. A known agent keeps the real HOME, so that a rule which denies it
`~/.ssh` still means the same folder.
"""

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from skillsync.evals.agents import mirror, settings
from skillsync.evals.agents.mirror import Change, Changes, StandIns
from skillsync.git.process import REPOSITORY_VARIABLES
from skillsync.integrations import agents
from skillsync.workspace.state import precedence, targets
from skillsync.workspace.state.location import Workspace

_STARTING_FOLDER = ("OLDPWD", "INIT_CWD", "CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR")
_OTHER_SKILLS = ("CLAUDE_CODE_PLUGIN_DIRS", "CLAUDE_CODE_PLUGIN_SEED_DIR")

_CLAUDE: Changes = {
    # Its commands are offered as skills too, and `projects` has what it remembers.
    **dict.fromkeys(("skills", "commands", "plugins", "projects"), Change.LEFT_OUT),
    **dict.fromkeys(("settings.json", ".claude.json"), Change.CLEANED),
    "backups": Change.LEFT_OUT,  # or those of the cleaned copy would push out the real ones
    ".credentials.json": Change.LOGIN,
}
_CODEX: Changes = {
    **dict.fromkeys(("skills", "plugins"), Change.LEFT_OUT),
    **dict.fromkeys(("config.toml", "hooks.json"), Change.CLEANED),
    "auth.json": Change.LOGIN,
}
_GEMINI: Changes = {
    **dict.fromkeys(("skills", "extensions", "tmp", "history", "projects.json"), Change.LEFT_OUT),
    "settings.json": Change.CLEANED,
    **dict.fromkeys(("oauth_creds.json", "mcp-oauth-tokens.json"), Change.LOGIN),
}
_OPENCODE: Changes = dict.fromkeys(("skill", "skills", "plugins/skillsync.js"), Change.LEFT_OUT)

Isolate = Callable[[StandIns], dict[str, str]]


@contextmanager
def environment(project: Path, isolate: Isolate) -> Iterator[dict[str, str]]:
    """Give the variables for a run in `project`. Afterwards, keep a login that it renewed."""
    dropped = (*REPOSITORY_VARIABLES, *_STARTING_FOLDER, *_OTHER_SKILLS)
    env = {key: value for key, value in os.environ.items() if key not in dropped}
    # To a skillsync that the agent starts, this is a user with no registries or skills.
    for kind in ("CONFIG", "DATA", "CACHE"):
        env[f"SKILLSYNC_{kind}_DIR"] = str(project.with_name("skillsync") / kind.lower())
    stand_ins = StandIns(project.parent)
    try:
        yield env | isolate(stand_ins) | {"PWD": str(project)}
    finally:
        stand_ins.keep_logins()


def for_claude(stand_ins: StandIns) -> dict[str, str]:
    folder = stand_ins.make("claude", agents.claude_folder(), _CLAUDE)
    state = Path.home() / ".claude.json"
    if not agents.path_from_env("CLAUDE_CONFIG_DIR") and state.exists():
        Path(folder, state.name).unlink(missing_ok=True)
        stand_ins.add(Path(folder, state.name), state, Change.CLEANED)
    return {"CLAUDE_CONFIG_DIR": folder, **_claudes_login("")}


def for_gemini(stand_ins: StandIns) -> dict[str, str]:
    return {"GEMINI_CLI_HOME": stand_ins.make("gemini", agents.gemini_home(), _home())}


def for_opencode(stand_ins: StandIns) -> dict[str, str]:
    env = {
        "XDG_CONFIG_HOME": stand_ins.make("config", agents.config_home(), _config()),
        # Despite its name, this is the only way to move where it looks for `~/.opencode`.
        "OPENCODE_TEST_HOME": stand_ins.make("home", Path.home(), _home()),
        **_opencodes_settings(stand_ins.holder),
    }
    if folder := agents.path_from_env("OPENCODE_CONFIG_DIR"):
        env["OPENCODE_CONFIG_DIR"] = stand_ins.make("opencode", folder, _OPENCODE)
    return env


def for_any_program(stand_ins: StandIns) -> dict[str, str]:
    """Return another HOME, and another value for each variable by which the user moves a folder."""
    movable: dict[str, Changes] = {
        "CLAUDE_CONFIG_DIR": _CLAUDE,
        "CODEX_HOME": _CODEX,
        "GEMINI_CLI_HOME": _home(),
        "XDG_CONFIG_HOME": _config(),
        "OPENCODE_CONFIG_DIR": _OPENCODE,
        "COPILOT_HOME": {"skills": Change.LEFT_OUT},
    }
    env = {
        "HOME": stand_ins.make("home", Path.home(), _home()),
        **_opencodes_settings(stand_ins.holder),
    }
    for variable, changes in movable.items():
        if real := agents.path_from_env(variable):
            env[variable] = stand_ins.make(variable.lower(), real, changes)
    # On macOS the login is in the keychain, under a name that a folder would change.
    return env | _claudes_login("" if sys.platform == "darwin" else str(agents.claude_folder()))


def _claudes_login(usual: str) -> dict[str, str]:
    """Return what makes Claude Code read, lock and replace its login where it always does."""
    variable = "CLAUDE_SECURESTORAGE_CONFIG_DIR"
    return {variable: os.environ.get(variable, os.environ.get("CLAUDE_CONFIG_DIR", usual))}


def _opencodes_settings(holder: Path) -> dict[str, str]:
    # Outside a repository it searches every folder above the project, which may include the home.
    env = {"OPENCODE_DISABLE_EXTERNAL_SKILLS": "1"}
    if any(os.path.isdir(folder / ".opencode") for folder in holder.parents):
        env["OPENCODE_DISABLE_PROJECT_CONFIG"] = "1"
    return env | {"OPENCODE_CONFIG_CONTENT": _opencodes_overrides()}


def _opencodes_overrides() -> str:
    """Return the settings that it lays over all its files, with the user's own among them."""
    text = os.environ.get("OPENCODE_CONFIG_CONTENT") or "{}"
    if (theirs := settings.parse_json(text)) is None:
        return text
    ours: dict[str, settings.Table] = {
        "skills": {"paths": [".agents/skills"], "urls": []},
        "mcp": {settings.SERVER: {"enabled": False}},
        # A refusal stands, but the model may then answer, as in the other agents.
        "experimental": {"continue_loop_on_deny": True},
    }
    merged = {key: settings.table(theirs, key) | value for key, value in ours.items()}
    return json.dumps(theirs | merged | {"share": "disabled"})


def _home() -> Changes:
    """Return the changes to a home, which leave out each target and all that an agent reads."""
    user = Workspace(Path.home(), is_global=True)
    places = (place for one in precedence.SEARCHES.values() for place in one.places.split())
    folders = (
        *(f"{place[2:]}/skills" for place in places if place.startswith("~/")),
        *(str(targets.locate(user, name).relative_to(user.root)) for name in targets.NAMES),
        ".cursor/skills",
    )
    return {
        **dict.fromkeys(folders, Change.LEFT_OUT),
        ".claude.json": Change.CLEANED,
        **mirror.below(".claude", _CLAUDE),
        **mirror.below(".codex", _CODEX),
        **mirror.below(".gemini", _GEMINI),
        **mirror.below(".opencode", _OPENCODE),
        **mirror.below(".config/opencode", _OPENCODE),
    }


def _config() -> Changes:
    return mirror.inside(".config", _home())
