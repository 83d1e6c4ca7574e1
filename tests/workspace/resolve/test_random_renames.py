"""Whatever the order of renames and commands, a workspace holds each skill once, with its files."""

import random

import pytest

from tests.harness import skill_md, write
from tests.registry.publish.test_rename import needing
from tests.workspace.resolve.test_renames import held

# Every name of a skill starts with the same letter. The skill "c" requires "a" by its first name.
LETTERS = "abc"
STEPS = 30


def publish(person, name, step):
    text = needing(name, "a0") if name.startswith("c") else skill_md(name)
    folder = write(person.home / name, {"SKILL.md": text, "step.md": str(step)})
    person.run("publish", folder, "--replace")


@pytest.mark.parametrize(("seed", "subscribes"), [(4, False), (5, True)])
def test_each_skill_is_held_under_one_name(ann, bob, team, seed, subscribes):
    chance = random.Random(seed)
    published = {letter: f"{letter}0" for letter in LETTERS}
    for name in published.values():
        publish(ann, name, "first")
    bob.run("install", *(["--all"] if subscribes else published.values()))
    for name in published.values():
        write(bob.installed(name), {"notes.json": name[0]})

    for step in range(STEPS):
        letter = chance.choice(LETTERS)
        name, other = published[letter], f"{letter}{chance.randrange(3)}"
        if chance.random() < 0.2:
            publish(ann, name, step)
        elif other != name and chance.random() < 0.7:
            ann.run("rename", name, other)
            published[letter] = other

        on_disk = held(bob)[LETTERS.index(letter)]
        command = chance.choice(
            [
                ["sync"],
                ["update"],
                ["update", on_disk],
                ["install"],
                ["install", "--frozen"],
                ["install", "--all" if subscribes else published[letter]],
            ]
        )
        print(step, published, command)  # pytest shows the steps after a failure
        bob.run(*command)
        names = held(bob)
        assert [name[0] for name in names] == list(LETTERS)
        assert [(bob.installed(name) / "notes.json").read_text() for name in names] == list(LETTERS)
        if command == ["update"]:
            assert names == list(bob.locked()) == list(published.values())
        bob.run("status", "--check")
