"""Hosts that answer wrongly or vanish, damaged caches, and clocks that jump."""

import os
import shutil

from tests.simulation import marks
from tests.simulation.steps.kinds import step, when

_DAY = 24 * 3600
_JUMPS = (-400 * _DAY, -_DAY, -90, 90, _DAY, 400 * _DAY)
_CACHED = ("*.sqlite*", "objects/*/*", "refs/*/*", "mirror.git/*", "*")


def _has_cache(world, person):
    return any(person.cache.glob("registries/*/mirror.git/HEAD"))


@step(2, lambda world, person: [] if world.host.outage else world.host.OUTAGES)
def host_fails(world, person, how, rng):
    world.host.fail(how)
    world.registry.git = world.host.repository()


@step(12, when(lambda world, person: world.host.outage))
def host_recovers(world, person, _, rng):
    world.host.recover()
    world.registry.git = world.host.repository()


@step(3, when(_has_cache))
def cache_rots(world, person, _, rng):
    pattern, how = rng.choice(_CACHED), rng.choice(["flip", "flip", "cut", "delete"])
    files = [path for path in person.cache.rglob(pattern) if path.is_file()]
    files.sort(key=lambda path: (path.suffix, path.stat().st_size, path))  # names hold hashes
    if not files or rng.random() < 0.1:
        world.log("the whole cache is deleted")
        shutil.rmtree(person.cache)
        return
    for path in rng.sample(files, min(len(files), rng.choice([1, 3, 1000]))):
        world.log(f"{how} {path}")
        content = bytearray(path.read_bytes())
        path.unlink()  # Git may have linked it to the registry's own file
        at = int(rng.random() * len(content))
        if how == "flip" and content:
            before = marks.found_in(content)
            content[at] ^= 1 << rng.randrange(8)
            person.garbled |= marks.found_in(content) - before
        if how != "delete":
            path.write_bytes(content[:at] if how == "cut" else content)


@step(1, when(lambda world, person: not world.obstacle(person) and _has_cache(world, person)))
def ask_before_and_after_rot(world, person, _, rng):
    name = rng.choice(sorted(world.registry.history))
    question = rng.choice([["list"], ["log", name], ["show", name], ["search", "thing"]])
    before = world.run(person, *question, "--json")
    cache_rots(world, person, _, rng)
    after = world.run(person, *question, "--json")
    same = (before.code, before.out) == (after.code, after.out)
    assert same, f"only Git: a rotten cache changed the answer\n{before.out}\n{after.out}"


@step(2)
def clock_jumps(world, person, _, rng):
    """Shift either the clock that commands see, or the times of a folder's files."""
    jump = rng.choice(_JUMPS)
    folder = rng.choice([None, None, person.data, person.cache, person.project])
    world.log(f"{folder or 'the clock'} is {jump:+} s off")
    if folder is None:
        person.clock_errors.append(jump)
        return
    for path in folder.rglob("*"):
        moved = path.lstat().st_mtime_ns + jump * 10**9
        os.utime(path, ns=(moved, moved), follow_symlinks=False)
