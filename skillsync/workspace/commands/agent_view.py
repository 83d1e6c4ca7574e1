"""The targets as agents see them: which skills they miss, and how much description they get."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from skillsync.skill import limits, package
from skillsync.skill.checks import loading
from skillsync.skill.checks.agent_needs import SkillFile
from skillsync.skill.checks.loading import Miss
from skillsync.skill.metadata import summary
from skillsync.workspace.disk import survey
from skillsync.workspace.state.targets import Target

DESCRIPTION_BUDGET = 8000


class SeenSkill(NamedTuple):
    description: str
    misses: list[Miss]


def of_skill(target: Target, name: str) -> SeenSkill:
    file = _skill_file(target.path / name)
    if file is None:
        return SeenSkill("", [])
    return SeenSkill(file.about.description, loading.among(loading.misses(file), target.readers))


def of_targets(targets: Iterable[Target]) -> dict[Target, dict[str, SeenSkill]]:
    """Return every skill in each target, unmanaged ones too."""
    return {one: {name: of_skill(one, name) for name in survey.listed(one.path)} for one in targets}


def over_budget(seen: dict[Target, dict[str, SeenSkill]]) -> dict[Target, int]:
    """Return the targets whose descriptions pass what agents show, with their total length."""
    totals = {
        target: sum(len(skill.description) for skill in skills.values())
        for target, skills in seen.items()
    }
    return {target: total for target, total in totals.items() if total > DESCRIPTION_BUDGET}


def _skill_file(folder: Path) -> SkillFile | None:
    with suppress(OSError):
        name = package.skill_file(os.listdir(folder))
        if name and os.path.isfile(path := os.path.join(folder, name)):
            with open(path, "rb") as file:
                data = file.read(min(os.path.getsize(path), limits.SKILL_FILE_BYTES))
            return SkillFile(name, data, summary.read(data, folder.name))
    return None
