"""Writing in installed copies, with and without `edit`, and publishing from them."""

import re

from tests.simulation.steps import pushing
from tests.simulation.steps.kinds import installed, step

_CONFLICT = re.compile(rb"^(<{7}|={7}|>{7}|\|{7}).*\n", re.MULTILINE)


def _open(world, person):
    return sorted(person.edits())


def _closed(world, person):
    return [name for name in person.installed_names() if name not in person.edits()]


def _conflicted(world, person):
    return [name for name, copy in sorted(person.edits().items()) if _conflicts(copy)]


def _rescued(world, person):
    names = {path.name.rpartition("-")[0] for path in person.data.glob("rescues/*")}
    return [name for name in person.installed_names() if name in names]


@step(4, _closed, killable=True)
def edit(world, person, name, rng):
    if world.run(person, "edit", name).code == 0:
        assert name in person.edits(), "false ok: no copy is open for editing"
        write_in_edit(world, person, name, rng)


@step(1, _rescued, killable=True)
def edit_rescued(world, person, name, rng):
    world.run(person, "edit", name, "--rescued")


@step(5, _open)
def write_in_edit(world, person, name, rng):
    file = rng.choice(["SKILL.md", "SKILL.md", "notes.md", None])
    copy = person.edits()[name]
    file = file if file in copy.files else f"extra{world.number}.md"
    world.write(person, "line", copy.path / file)


@step(6, _conflicted)
def settle_conflict(world, person, name, rng):
    """Resolve the conflicts by keeping both sides."""
    copy = person.edits()[name]
    for path in _conflicts(copy):
        (copy.path / path).write_bytes(_CONFLICT.sub(b"", copy.files[path][0]))


@step(1, _open, killable=True)
def discard_edit(world, person, name, rng):
    world.run(person, "edit", name, "--discard")


@step(6, _open, killable=True)
def publish_edit(world, person, name, rng):
    copy = person.edits()[name]
    if rng.random() < 0.2:
        _save_file(world, person, copy, rng)
    options = ["--replace"] if rng.random() < 0.08 else []
    options += pushing.new_files(world, rng, copy.path)
    pushing.publish(world, person, rng, name, copy.path, name, *options)


@step(2, installed, killable=True)
def publish_copy_by_path(world, person, name, rng):
    copy = person.copies[_some_copy(person, name, rng)]
    if rng.random() < 0.3:
        _save_file(world, person, copy, rng)
    options = pushing.new_files(world, rng, copy.path)
    pushing.publish(world, person, rng, name, copy.path, copy.path, *options)


@step(4, _closed)
def tamper(world, person, name, rng):
    key = _some_copy(person, name, rng)
    copy = person.copies[key]
    person.touched.add(key)
    if "notes.md" in copy.files and rng.random() < 0.2:
        (copy.path / "notes.md").unlink()
        world.log(f"rm {copy.path}/notes.md")
        world.forget_deleted(person)
    else:
        world.write(person, "line", copy.path / "SKILL.md")


@step(4, installed)
def skill_saves_file(world, person, name, rng):
    _save_file(world, person, person.copies[_some_copy(person, name, rng)], rng)


def _save_file(world, person, copy, rng):
    world.write(person, "private", copy.path / "data" / rng.choice(["cookies.json", "log.txt"]))


def _some_copy(person, name, rng):
    return rng.choice([key for key in person.copies if key[1] == name])


def _conflicts(copy):
    return [path for path, (content, _) in copy.files.items() if _CONFLICT.search(content)]
