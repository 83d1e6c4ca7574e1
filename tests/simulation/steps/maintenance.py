"""Changing the registry without publishing a folder: yanks, removals, and plain Git."""

from itertools import takewhile

from tests.simulation.registry import OPEN, VAULT, Version
from tests.simulation.steps import pushing
from tests.simulation.steps.kinds import published, step
from tests.simulation.world import first_text


def _reachable(world, person):
    return [] if person.token or world.host.outage else world.registry.published()


def _revisions(world, *, yanked):
    """Return all yanked revisions, or the others among each skill's last two: those in use."""
    registry = world.registry
    return [
        f"{name}@{label}"
        for name in sorted(registry.history)
        for label, tree in list(registry.revisions(name).items())[0 if yanked else -2 :]
        if (tree in registry.yanked) == yanked
    ]


@step(3, lambda world, person: _revisions(world, yanked=False), killable=True)
def yank(world, person, revision, rng):
    registry, (name, label) = world.registry, revision.split("@")
    tree, past = registry.revisions(name)[label], list(registry.history[name])
    ran = pushing.push(world, person, rng, "yank", revision, "--reason", world.mark("note", person))
    now = registry.now(name)
    here = list(takewhile(lambda version: version.folder == now.folder, reversed(past)))
    assert now in here, "no leak: the yank restored content from before a move"
    if ran.code != 0:
        return ran
    assert tree in registry.yanked, "false ok: the revision is not yanked"
    if now.tree == tree:
        older = {version.tree for version in past[: -len(here)]}
        good = {version.tree for version in here} - older - registry.yanked
        assert not good, "false ok: the yank left its text on the branch"
        assert "still holds" in ran.err, "false ok: it does not say that the branch holds the text"
    return ran


@step(2, lambda world, person: _revisions(world, yanked=True), killable=True)
def undo_yank(world, person, revision, rng):
    registry, (name, label) = world.registry, revision.split("@")
    if pushing.push(world, person, rng, "yank", revision, "--undo").code == 0:
        assert registry.revisions(name)[label] not in registry.yanked, "false ok: still yanked"


@step(1, published, killable=True)
def unpublish(world, person, name, rng):
    if pushing.push(world, person, rng, "unpublish", name).code == 0:
        assert world.registry.now(name) == Version(None, None), "false ok: still published"


@step(5, _reachable)
def commit_with_git(world, person, name, rng):
    folder, tree = world.registry.now(name)
    files = world.registry.files[tree]
    path = rng.choice([path for path in files if path.endswith(".md")])
    content = files[path][0] + f"{world.mark('line', person)}\n".encode()
    changed = {f"{folder}/{name}/{path}": (content, False)}
    world.log(f"line-{world.number}x >> {folder}/{name}/{path}")
    world.registry.commit(person, changed, world.mark("note", person))


@step(2, _reachable)
def move_with_git(world, person, name, rng, message=None):
    """Move a skill to the other folder. One that leaves the vault usually gets a new text."""
    old, tree = world.registry.now(name)
    new, files = OPEN if old == VAULT else VAULT, world.registry.files[tree]
    changed = {f"{old}/{name}/{path}": None for path in files}
    if new == OPEN and rng.random() < 0.7:
        files = {"SKILL.md": (first_text(name, world.mark("line", person)).encode(), False)}
        world.log("with a new text")
    changed |= {f"{new}/{name}/{path}": file for path, file in files.items()}
    world.log(f"from {old} to {new}")
    world.registry.commit(person, changed, message or world.mark("note", person))
