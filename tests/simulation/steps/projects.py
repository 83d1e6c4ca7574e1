"""What people do to their projects with Git and the shell."""

import subprocess
import tomllib

import pygit2
import tomlkit

from tests.simulation.people import LOCK, MANIFEST, pins, toml
from tests.simulation.steps import results
from tests.simulation.steps.kinds import step, when


def _has_changes(world, person):
    tree = _head(person).tree
    return any(tree[name].data != (person.project / name).read_bytes() for name in (MANIFEST, LOCK))


def _mergeable(world, person):
    """Return the branches and colleagues that have commits to merge."""
    git = pygit2.Repository(person.project)
    tips = {name: git.branches[name].target for name in ("main", "side")}
    tips |= {other.name: _head(other).id for other in world.team}
    ours = git.head.target
    return [
        name
        for name, tip in tips.items()
        if tip not in git or not (tip == ours or git.descendant_of(ours, tip))
    ]


@step(4, when(_has_changes))
def commit(world, person, _, rng):
    person.git("commit", "-qam", f"Step {world.number}")


@step(3)
def switch_branch(world, person, _, rng):
    if _has_changes(world, person):
        commit(world, person, _, rng)
    on_main = pygit2.Repository(person.project).head.shorthand == "main"
    person.git("switch", "-q", "side" if on_main else "main")
    person.lock_may_be_stale = True


@step(3, _mergeable)
def merge(world, person, whose, rng):
    if _has_changes(world, person):
        commit(world, person, whose, rng)
    source = [world.people[whose].project, "HEAD"] if whose in world.people else [".", whose]
    person.git("fetch", "-q", *source)
    git = pygit2.Repository(person.project)
    sides = [git.revparse_single(name).tree for name in ("HEAD", "FETCH_HEAD")]
    command = ["git", "merge", "-q", "--no-edit", "FETCH_HEAD"]
    done = subprocess.run(command, cwd=person.project, env=person.env, capture_output=True)
    assert done.returncode in (0, 1), done.stderr
    person.lock_may_be_stale = True
    if done.returncode or not toml(person.project / MANIFEST):
        _resolve_merge(world, person, sides)


@step(2, when(lambda world, person: person.copies))
def git_clean(world, person, _, rng):
    person.git("clean", "-qfdx")
    world.forget_deleted(person, keep=person.backed_up)


@step(1)
def move_project(world, person, _, rng):
    person.project = person.project.rename(person.home / f"project{world.number}")
    person.has_moved = True


def _resolve_merge(world, person, sides):
    """Mend the manifest by hand, and leave the lock to `install`."""
    ours, theirs = (tomllib.loads(side[MANIFEST].data.decode()) for side in sides)
    mended = toml(person.project / MANIFEST)
    if not mended or (mended.get("skills") and not mended.get("registries")):
        tables = {key: theirs.get(key, {}) | ours.get(key, {}) for key in ("registries", "skills")}
        (person.project / MANIFEST).write_text(tomlkit.dumps(theirs | ours | tables))
    world.log("the merge conflicts, and the manifest is mended")
    person.read_project()
    merged = (person.project / LOCK).read_text()  # Git itself drops what one side uninstalled
    if not results.run(world, person, "install"):
        person.git("reset", "-q", "--hard")
        return
    results.match_lock(world, person, person.lock)
    locks = [pins(tomllib.loads(side[LOCK].data.decode())) for side in sides]
    for name, pin in person.lock.items():
        was_kept = f'name = "{name}"' in merged
        trees = [lock[name]["tree"] for lock in locks if name in lock and was_kept]
        asked_alike = all(lock.get(name, pin)["requested"] == pin["requested"] for lock in locks)
        moved = trees and asked_alike and pin["tree"] not in trees
        assert not moved, f"same bytes: merging the lock moved the pin of {name}"
    person.git("commit", "-qam", f"Step {world.number}", "--allow-empty")
    person.lock_may_be_stale = False


def _head(person):
    return pygit2.Repository(person.project).head.peel()
