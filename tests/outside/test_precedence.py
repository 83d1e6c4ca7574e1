"""Real agents choose between namesakes as `workspace/state/precedence.py` says."""

import shutil
from collections.abc import Callable
from dataclasses import replace
from itertools import combinations_with_replacement
from pathlib import Path

import pytest

from skillsync.workspace.state import precedence
from skillsync.workspace.state.location import Workspace
from tests.outside import test_agents
from tests.outside.test_agents import LISTERS, SKILLSYNC, Listing, Machine

machine = test_agents.machine


def write_skill(folder: Path, description: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    text = f"---\nname: {folder.name}\ndescription: {description}\n---\n\nDo it.\n"
    (folder / "SKILL.md").write_text(text)


@pytest.mark.parametrize("list_skills", LISTERS)
def test_the_order(
    machine: Machine, list_skills: Callable[[Machine], Listing], monkeypatch: pytest.MonkeyPatch
) -> None:
    """Each pair of folders shares one name, and each folder has a name to itself."""
    monkeypatch.setenv("HOME", str(machine.home))
    agent, start = list_skills.__name__, machine.project / "package"
    order = precedence.Session(Workspace(machine.home, True), start, [agent]).folders(agent)
    bases = (machine.home, machine.project.parent, machine.project, start)
    usual = [base / name / "skills" for base in bases for name in (".claude", ".agents")]
    folders = list(dict.fromkeys([*order, *usual]))
    pairs = list(combinations_with_replacement(range(len(folders)), 2))
    for first, second in pairs:
        for place in (first, second):
            write_skill(folders[place] / f"s{first}-{second}", f"{place} is its place.")

    listing = list_skills(replace(machine, project=start))
    for first, second in pairs:
        named = (one for one in listing if one.name == f"s{first}-{second}")
        loaded = {int(one.description.split()[0]) for one in named}
        read = {place for place in (first, second) if place < len(order)}
        if agent == "opencode":
            assert loaded <= read and len(loaded) == bool(read)
        else:
            is_ordered = precedence.SEARCHES[agent].is_ordered
            assert loaded == (read & {first} if is_ordered else read)


@pytest.mark.parametrize("joins_first", [True, False])
@pytest.mark.parametrize("list_skills", LISTERS)
def test_joining_does_not_defeat_a_lock(
    machine: Machine, list_skills: Callable[[Machine], Listing], joins_first: bool
) -> None:
    def loaded(folder: Path) -> list[str]:
        return [one.description.split()[0] for one in list_skills(replace(machine, project=folder))]

    team, work = machine.home / "team.git", machine.home / "notes"
    assert loaded(machine.project) == []  # as a user of the agent has run it before
    machine.run(SKILLSYNC, "init", team)
    for description in ("First", "Second", "Third"):
        write_skill(work, description)
        machine.run(SKILLSYNC, "publish", work)
    targets = ("--target", "claude", "--target", "agents")
    commands = [("install", "notes@r1", *targets), ("join", str(team), "--no-daemon", *targets)]
    for command in (*(reversed(commands) if joins_first else commands), ("sync", "--all")):
        machine.run(SKILLSYNC, *command)
    assert loaded(machine.project) == ["First"]
    machine.run(SKILLSYNC, "status", "--check")

    shutil.rmtree(machine.project)
    machine.project.mkdir()
    machine.run(SKILLSYNC, "sync", "-g")
    assert loaded(machine.project) == ["Third"]
    machine.run(SKILLSYNC, "disable", "notes")
    assert loaded(machine.project) == []
