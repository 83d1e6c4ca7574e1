"""Each role, with each action, at each of the three places that enforce it."""

import pytest

from tests.harness import skill_md, write
from tests.registry.roles.world import EARLIER, PEOPLE, POLICY, SCRIPT, grant, requiring, yank

# The least role; then the change as files, and as a command if it is not a publish.
ACTIONS = {
    "publish": ("editor", {"team/prose/SKILL.md": skill_md("prose", "Third.")}, None),
    "publish a new skill": ("editor", {"team/fresh/SKILL.md": skill_md("fresh")}, None),
    "revert": (
        "editor",
        {"team/prose/SKILL.md": EARLIER["team/prose/SKILL.md"]},
        "revert prose@r1",
    ),
    "unpublish": (
        "editor",
        {"team/prose/SKILL.md": None, "team/prose/notes.txt": None},
        "unpublish prose",
    ),
    "add a script": ("owner", {"team/prose/run.sh": SCRIPT}, None),
    "remove a script": ("owner", {"team/tool/run.sh": None}, None),
    "require scripts": ("owner", {"team/prose/SKILL.md": requiring("prose", "tool")}, None),
    "yank": ("owner", None, "yank prose@r2 --reason Wrong"),
    "grant": (
        "owner",
        {"registry.toml": POLICY + grant("new@example.com", "owner", "team/deep")},
        "access grant new@example.com owner --folder team/deep",
    ),
    "name a delegate": (
        "root",
        {"registry.toml": POLICY.replace('["robot"]', '["robot", "bot"]')},
        "access delegate bot",
    ),
}
each_action = pytest.mark.parametrize("action", ACTIONS)


def commit(world, action):
    files = ACTIONS[action][1]
    return world.work.commit(
        files or {"registry.toml": POLICY + yank("prose", world.tree("team/prose"))}
    )


def row(world, action, attempt):
    """Try it as each person in turn, undoing it whenever it lands."""
    least = ACTIONS[action][0]
    needs = "an owner of the root" if least == "root" else f"an {least} of team/"
    for person in PEOPLE:
        refusal = attempt(person)
        if PEOPLE.index(person) >= PEOPLE.index(least):
            assert not refusal, person
        else:
            assert f"needs {needs}" in refusal, person
            assert f"{least}@example.com" in refusal.partition("(ask ")[2]
        yield person, not refusal
        world.machine.git("update-ref", "refs/heads/main", world.base, cwd=world.bare)


@each_action
def test_the_command(world, action):
    _, files, command = ACTIONS[action]
    if command is None:
        folder = (write(world.work.path, files) / next(iter(files))).parent
        command = f"publish {folder} --folder team --replace"

    def attempt(person):
        world.machine.cache = world.folder / f"cache-{person}"
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("SKILLSYNC_CACHE_DIR", str(world.machine.cache))
            patch.setenv("SKILLSYNC_DATA_DIR", str(world.folder / f"data-{person}"))
            ran = world.command(person, *command.split())
        return ran.err if ran.code else ""

    for person, allowed in row(world, action, attempt):
        assert (world.tip() != world.base) == allowed, person


@each_action
def test_the_guard(world, action):
    made = commit(world, action)
    for person, allowed in row(world, action, world.push):
        assert world.tip() == (made if allowed else world.base), person


@each_action
def test_check(world, action):
    commit(world, action)
    allowed = [person for person, allowed in row(world, action, world.check) if allowed]
    assert allowed[0] == ACTIONS[action][0]
