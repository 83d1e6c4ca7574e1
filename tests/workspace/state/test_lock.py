"""Same lock, same bytes: on another machine, and whatever has been tampered with."""

import re
import shutil
import sqlite3
import zlib

import pytest

from tests.harness import MARKER, read, skill_md, snapshot, write


@pytest.fixture
def locked(ann, bob, team):
    """Bob has a checkout of Ann's project, which locks `a` at r1 and `b`. Returns a's files."""
    ann.publish("a", "one", {"x.txt": "x"})
    ann.publish("b")
    ann.run("install", "a", "b", "--target", "claude")
    for name in ("skillsync.toml", "skillsync.lock"):
        shutil.copy(ann.project / name, bob.project)
    ann.publish("a", "two")
    return read(ann.installed("a"))


def change(path, pattern, replacement):
    content, changes = re.subn(pattern, replacement, path.read_text(), count=1)
    assert changes == 1
    path.write_text(content)


def test_a_cold_frozen_install_takes_the_locked_bytes_and_no_history(ann, bob, locked):
    before = snapshot(bob.project / "skillsync.toml", bob.project / "skillsync.lock")
    bob.run("install", "--frozen")
    assert read(bob.installed("a")) == locked
    assert (bob.installed("a") / MARKER).read_bytes() == (ann.installed("a") / MARKER).read_bytes()
    assert snapshot(*before) == before
    (store,) = bob.cache.glob("registries/*/*.git")
    kinds = bob.git("cat-file", "--batch-all-objects", "--batch-check=%(objecttype)", cwd=store)
    assert (kinds.count("commit"), kinds.count("blob")) == (3, 3)  # the third says what is yanked
    assert [entry["revision"] for entry in bob.json("log", "a")] == [2, 1]


def test_a_host_that_serves_only_branches_still_reproduces_the_lock(bob, locked):
    bob.git("config", "--global", "protocol.version", "0")
    bob.run("install", "--frozen")
    assert read(bob.installed("a")) == locked


def test_the_cache_serves_a_lock_without_the_registry(bob, team, locked):
    bob.run("install")
    shutil.rmtree(bob.project / ".claude")
    shutil.rmtree(team)
    bob.run("install")
    assert read(bob.installed("a")) == locked
    shutil.rmtree(bob.project / ".claude")
    shutil.rmtree(bob.cache)
    assert "does not exist on this machine" in bob.run("install", code=1).err


def test_rolling_the_lock_back_rolls_the_copies_back(ann, locked):
    saved = {
        name: (ann.project / name).read_text() for name in ("skillsync.toml", "skillsync.lock")
    }
    ann.publish("c")
    ann.run("install", "a", "c")
    write(ann.project, saved)
    states = {row["name"]: row["stale"] for row in ann.json("status", "--check", code=1)}
    assert states == {"a": "the lock has r1", "b": None, "c": "it is no longer in the lock"}
    ann.run("install")
    assert read(ann.installed("a")) == locked and not ann.installed("c").exists()


@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [
        ('a = "\\*"', 'a = "r2"'),
        ('a = "\\*"', ""),
        ("\\Z", "\n[[subscriptions]]\n"),
        ("team.git", "x.git"),
    ],
)
def test_frozen_refuses_a_stale_lock(bob, locked, pattern, replacement):
    change(bob.project / "skillsync.toml", pattern, replacement)
    assert "is stale" in bob.run("install", "--frozen", code=1).err
    assert not (bob.project / ".claude").exists()


def test_frozen_refuses_a_missing_lock(bob, locked):
    (bob.project / "skillsync.lock").unlink()
    assert "is missing" in bob.run("install", "--frozen", code=1).err


def test_a_tampered_lock_installs_nothing(bob, locked):
    lock, other = bob.project / "skillsync.lock", bob.locked()["b"]
    original = lock.read_text()
    for key, value, cause in [
        ("sha256", other["sha256"], "locked sha256"),
        ("tree", other["tree"], "does not hold that tree"),
        ("path", other["path"], "does not hold that tree"),
        ("commit", other["tree"], "is not a commit"),
        ("commit", "--upload-pack=x", "hexadecimal"),
        ("name", "../../escape", "no skill can be called"),
        ("name", "b", "twice"),
        ("registry", "ext::sh -c x", "not a source"),
    ]:
        lock.write_text(original)
        change(lock, f'\n{key} = ".*"', f'\n{key} = "{value}"')
        assert cause in bob.run("install", "--frozen", code=1).err, key
        assert list(bob.project.rglob("SKILL.md")) == []


def flip_bytes(cache):
    for pack in cache.glob("*.git/objects/pack/*.pack"):
        data = pack.read_bytes()
        write(pack.parent, {pack.name: data[:12] + bytes(b ^ 0x55 for b in data[12:])})


def lie_in_the_index(cache):
    with sqlite3.connect(next(cache.glob("*.sqlite"))) as index:
        index.execute("UPDATE revisions SET tree = (SELECT tree FROM revisions WHERE name = 'b')")


def garble(pattern):
    return lambda cache: [path.write_text("garbage") for path in cache.glob(pattern)]


def delete_packs(cache):
    shutil.rmtree(cache / "mirror.git/objects/pack")


@pytest.mark.parametrize(
    "damage",
    [
        *(flip_bytes, lie_in_the_index, delete_packs),
        *map(garble, ["*.sqlite", "*/refs/tips/*", "*/config", "*/HEAD"]),
    ],
)
def test_a_damaged_cache_is_rebuilt(ann, bob, team, damage):
    ann.publish("a")
    ann.publish("b")
    bob.run("list")
    damage(next(bob.cache.glob("registries/*")))
    bob.run("install", "a")
    assert read(bob.installed("a")) == read(ann.home / "work/a")


def test_a_forged_object_in_the_cache_is_never_installed(ann, team):
    ann.publish("a", "honest")
    blob = ann.git("rev-parse", "HEAD:skills/a/SKILL.md", cwd=team)
    forged = skill_md("a", "forged").encode()
    (stored,) = ann.cache.glob(f"registries/*/mirror.git/objects/{blob[:2]}/{blob[2:]}")
    write(stored.parent, {stored.name: zlib.compress(b"blob %d\0%s" % (len(forged), forged))})
    assert "rebuilding" in ann.run("install", "a").err
    assert read(ann.installed("a")) == read(ann.home / "work/a")
