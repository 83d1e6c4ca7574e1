"""Running a command that writes to the registry, and checking what it says against what it did."""

import json

from tests.harness import MARKER
from tests.simulation import marks
from tests.simulation.commands import KILLED


def push(world, person, rng, *arguments):
    registry, host = world.registry, world.host
    before, commits = registry.tip, len(registry.commits)
    hidden = {name: registry.now(name) for name in registry.history if not world.sees(person, name)}
    host.loses_answers = rng.random() < 0.15
    try:
        ran = world.run(person, *arguments)
    finally:
        host.loses_answers = False
    if obstacle := world.obstacle(person):
        assert ran.code != 0, f"false ok: it succeeded while {obstacle}"
        assert registry.tip == before, f"it changed the registry while {obstacle}"
    assert len(registry.commits) <= commits + 1, "once: one command made several commits"
    changed = [name for name, version in hidden.items() if registry.now(name) != version]
    assert not changed, f"no role: it changed {changed}, which this person cannot see"
    if registry.tip != before and ran.code != KILLED:
        denied = "nothing was published" in (ran.out + ran.err).lower()
        assert ran.code == 0 and not denied, "false answer: it reports a failure, but did publish"
    return ran


def publish(world, person, rng, name, folder, *arguments):
    """Publish, and check that the new lines arrived and that no colleague's line was dropped.

    The steps delete lines only with their whole file, so any other loss is the command's fault.
    """
    registry = world.registry
    at_stake = registry.current_lines(name)
    files = marks.read(folder)
    shipped = registry.files.get(marked_tree(files), {})
    at_stake -= marks.of_files({path: shipped[path] for path in shipped.keys() - files.keys()})
    held = marks.of_files(files)
    new = held - marks.private(held) - registry.marks
    message = world.mark("note", person)
    ran = push(world, person, rng, "publish", *arguments, "-m", message)
    now = registry.marks_of(registry.now(name).tree)
    if "--replace" not in arguments:
        dropped = sorted(one for one in at_stake - now if world.authors.get(one) != person.name)
        assert not dropped, f"never lose work: the publish dropped a colleague's {dropped}"
    if ran.code == 0:
        missing = new - now
        assert not missing, f"false ok: {sorted(missing)} was not published"
    return ran


def marked_tree(files):
    return json.loads(files[MARKER][0])["tree"] if MARKER in files else None


def new_files(world, rng, folder):
    """Return options that include the files that a person added, and not those a skill saved."""
    files = marks.read(folder)
    options = []
    for path in sorted(files.keys() - world.registry.files.get(marked_tree(files), {}).keys()):
        if path.startswith("extra"):
            options += ["--include", path]
        elif path.startswith("data/") and rng.random() < 0.5:
            options += ["--exclude", path]
    return options
