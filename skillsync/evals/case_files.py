"""The files that a case gives the agent: finding them in the skill, and placing them."""

import posixpath
import re
from collections.abc import Collection
from typing import Any

from skillsync.evals.checks import Unreadable
from skillsync.skill import paths
from skillsync.skill.package import File, Package
from skillsync.skill.paths import EVALS
from skillsync.support.errors import BadSkill

# With these, a case could add a skill, run a hook or grant itself permissions.
_AGENT_SETTINGS = re.compile(
    r"\.(claude|agents|codex|gemini|opencode)|opencode\.jsonc?|\.mcp\.json"
)


def gather(
    entries: Any, prompt: str, skill: Package, answers: Collection[str]
) -> tuple[str, Package]:
    """Return the prompt and the files as the agent gets them, with no `evals` folder.

    `answers` are the files that hold the cases, which the agent never gets.
    """
    if not isinstance(entries, list):
        raise Unreadable("has `files` that are not a list")
    given: Package = {}
    named = []
    for entry in entries:
        path = _written_path(entry)
        content = entry.get("content") if isinstance(entry, dict) else None
        if not isinstance(content, str):
            named.append(_find(path, skill))
        elif path.startswith(f"{EVALS}/"):  # it is placed as a file from there would be
            skill = skill | {path: File(content.encode(errors="replace"))}
            named.append(path)
        else:
            given[path] = File(content.encode(errors="replace"))
    if named:
        prompt, rewritten = _start_of_evals(named).subn("", prompt)
        root = "" if rewritten else _root(named, prompt)
        for path, file in skill.items():
            is_given = any(paths.within(path, one) for one in named)
            # The candidate's own SKILL.md would reach the baseline.
            if is_given and path not in answers and path != paths.SKILL_FILE:
                given[path.removeprefix(root).removeprefix(f"{EVALS}/")] = file
    _check_places(given)
    return prompt, given


def _written_path(entry: Any) -> str:
    written = entry.get("path", entry.get("name")) if isinstance(entry, dict) else entry
    if not (isinstance(written, str) and written.strip()):
        raise Unreadable("has an entry in `files` that is not a path")
    return posixpath.normpath(written.replace("\\", "/"))


def _find(written: str, skill: Package) -> str:
    """Return a path from the skill's folder. Authors also start at `evals`, or further up."""
    tail = written.rpartition(f"/{EVALS}/")[2]
    for path in (written, f"{EVALS}/{written}", f"{EVALS}/{tail}", f"{EVALS}/files/{written}"):
        if any(paths.within(held, path) for held in skill):
            return path
    raise Unreadable(f"names the file {written}, which is not in the skill, or is ignored")


def _root(named: list[str], prompt: str) -> str:
    """Return the start to cut from each path, so that the files are where the prompt says."""
    common = posixpath.commonpath([paths.parent(path) for path in named])
    starts = ["", *(f"{folder}/" for folder in (*paths.parents(common), common) if folder)]
    for start in starts:
        if any(_mention(path.removeprefix(start)).search(prompt) for path in named):
            return start
    usual = f"{EVALS}/files/"
    return usual if usual in starts else ""


def _start_of_evals(named: list[str]) -> re.Pattern[str]:
    """Return a pattern for a path as far as `evals/`, where it leads on to one of these inputs."""
    inner = {path.split("/")[1] for path in named if path.startswith(f"{EVALS}/")}
    following = "|".join(map(re.escape, inner)) or "(?!)"
    start = rf"(?<![\w./-])(?:[\w.-]+/){{0,9}}{EVALS}/"
    return re.compile(rf"{start}(?=(?:{following})(?![\w-]))", re.ASCII)


def _mention(path: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w-]){re.escape(path)}(?![\w-])", re.ASCII)


def _check_places(given: Package) -> None:
    try:
        paths.check_all(given)
    except BadSkill as error:
        raise Unreadable(f"has a file that cannot be written: {error.message}") from None
    for path in given:
        if _AGENT_SETTINGS.fullmatch(paths.fold(path.partition("/")[0])):
            raise Unreadable(f"has the file {path}, which would change the agent's own settings")
