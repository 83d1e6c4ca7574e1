"""Publishing from folders of one's own, which go stale, move, and lie beside private files."""

import shutil

from tests.harness import MARKER, write
from tests.simulation import marks
from tests.simulation.registry import OPEN, VAULT
from tests.simulation.steps import pushing
from tests.simulation.steps.kinds import installed, published, step, when
from tests.simulation.world import IGNORED, SKILLS, first_text


def drafts(world, person):
    return sorted(person.drafts)


@step(1, lambda world, person: SKILLS)
def draft_from_nothing(world, person, name, rng):
    folder = _new_draft(world, person, name)
    write(folder, {"SKILL.md": first_text(name, world.mark("line", person))})


@step(4, published)
def draft_from_registry(world, person, name, rng):
    files = world.registry.files[world.registry.now(name).tree]
    write(_new_draft(world, person, name), {path: data for path, (data, _) in files.items()})
    person.bases[name] = list(world.registry.revisions(name))[-1]
    write_in_draft(world, person, name, rng)


@step(1, installed)
def draft_from_copy(world, person, name, rng):
    copy = rng.choice([copy for copy in person.copies.values() if copy.path.name == name])
    shutil.copytree(copy.path, _new_draft(world, person, name))
    write_in_draft(world, person, name, rng)


@step(4, drafts)
def write_in_draft(world, person, name, rng):
    folder = person.drafts[name]
    path = folder / rng.choice(["SKILL.md", "notes.md"])
    # Writing a deleted file anew would remove colleagues' lines by hand, and pass for lost work.
    was_deleted = (folder / MARKER).exists() and not path.exists()
    world.write(person, "line", folder / "SKILL.md" if was_deleted else path)


@step(2, drafts)
def keep_secret_in_draft(world, person, name, rng):
    world.write(person, "private", person.drafts[name] / rng.choice([IGNORED, IGNORED, ".env"]))


@step(2, drafts)
def move_draft(world, person, name, rng):
    moved = person.drafts[name].parent.rename(person.home / "work" / f"moved{world.number}")
    person.drafts[name] = moved / name


@step(8, drafts, killable=True)
def publish_draft(world, person, name, rng):
    folder, options = person.drafts[name], []
    if rng.random() < 0.5:
        write_in_draft(world, person, name, rng)
    if rng.random() < 0.25:
        keep_secret_in_draft(world, person, name, rng)
    if (folder / MARKER).exists():
        options += pushing.new_files(world, rng, folder)
    if not world.registry.now(name).tree:
        options += ["--folder", rng.choice([OPEN, VAULT])]
    if rng.random() < 0.15:
        options += ["--replace"]
    elif name in person.bases and rng.random() < 0.6:
        options += ["--base", person.bases[name]]
    if pushing.publish(world, person, rng, name, folder, folder, *options).code == 0:
        person.bases.pop(name, None)


def _personal_places(world, person):
    """Return where an unmanaged skill could go. One place has the name of a team skill."""
    places = (".claude/skills/diary", ".agents/skills/alpha")
    return [place for place in places if not (person.home / place / MARKER).exists()]


@step(1, _personal_places)
def write_personal_skill(world, person, place, rng):
    folder = person.home / place
    if not folder.exists():
        write(folder, {"SKILL.md": first_text(folder.name, "at home")})
    world.write(person, "private", folder / "SKILL.md")
    person.personal[folder] = marks.read(folder)


@step(1, when(lambda world, person: person.personal), killable=True)
def act_on_home_folder(world, person, _, rng):
    choices = [["install", "-g", "team:alpha"], ["install", "-g", "team:beta"]]
    if (person.home / ".claude/skills/diary").exists():
        choices += [["publish", person.home / ".claude/skills"]] * 2
    world.run(person, *rng.choice(choices))


def _new_draft(world, person, name):
    if name in person.drafts:
        shutil.rmtree(person.drafts[name])
        world.forget_deleted(person)
    person.bases.pop(name, None)
    person.drafts[name] = person.home / "work" / f"draft{world.number}" / name
    return person.drafts[name]
