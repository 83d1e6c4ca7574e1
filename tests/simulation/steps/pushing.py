"""Running a command that writes to the registry, and checking what it says against what it did."""

import json

from tests.harness import MARKER
from tests.simulation import marks
from tests.simulation.commands import KILLED


def push(world, person, dice, *arguments):
    registry, host = world.registry, world.host
    before = registry.tip
    host.loses_answers = dice.random() < 0.15
    try:
        ran = world.run(person, *arguments)
    finally:
        host.loses_answers = False
    if host.outage:
        assert ran.code != 0, f"false ok: it succeeded while the host was {host.outage}"
    if registry.tip != before and ran.code != KILLED:
        denied = "nothing was published" in (ran.out + ran.err).lower()
        assert ran.code == 0 and not denied, "false answer: it reports a failure, but did publish"
    return ran


def publish(world, person, dice, name, folder, *arguments):
    """Nobody here deletes a line but with its whole file, so any other that goes was not seen."""
    registry = world.registry
    at_stake = registry.standing_lines(name)
    files = marks.read(folder)
    shipped = registry.files.get(marked_tree(files), {})
    at_stake -= marks.of_files({path: shipped[path] for path in shipped.keys() - files.keys()})
    held = marks.of_files(files)
    new = held - marks.private(held) - registry.marks
    message = world.mark("note", person)
    ran = push(world, person, dice, "publish", *arguments, "-m", message)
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


def new_files(world, dice, folder):
    """The options of someone who shares the files that they added, and not what a skill saved."""
    files = marks.read(folder)
    options = []
    for path in sorted(files.keys() - world.registry.files.get(marked_tree(files), {}).keys()):
        if path.startswith("extra"):
            options += ["--include", path]
        elif path.startswith("data/") and dice.random() < 0.5:
            options += ["--exclude", path]
    return options
