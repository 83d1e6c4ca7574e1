"""Damage and unusual machines, after each of which an ordinary command is enough."""

import random
import resource
import shutil
import subprocess
import zlib

import pytest

from skillsync.git.objects import Objects
from skillsync.support.errors import CacheDamaged
from tests.harness import Repo, eventually, read, skill_md, write
from tests.workspace.scenes import install, revise, status, yank

DAMAGES = ["flipped", "garbage", "empty", "gone", "folder", "closed", "loop"]


def flip(path, chance):
    data = bytearray(path.read_bytes())
    for _ in range(1 + len(data) // 200 if data else 0):
        data[chance.randrange(len(data))] ^= 1 << chance.randrange(8)
    path.unlink()
    path.write_bytes(data)


def remove(path):
    shutil.rmtree(path) if path.is_dir() else path.unlink()


def spoil(path, kind, chance):
    if kind == "flipped" and path.is_file():
        flip(path, chance)
    elif kind == "closed":
        path.chmod(0)
    else:
        remove(path)
        if kind == "folder":
            (path / "inner").mkdir(parents=True)
        elif kind == "loop":
            path.symlink_to(path.name)
        elif kind != "gone":
            path.write_bytes(b"" if kind == "empty" else chance.randbytes(300))


@pytest.mark.parametrize("seed", [1, 7, 13])
def test_any_damage_to_the_cache_is_rebuilt(ann, team, seed):
    chance = random.Random(seed)
    # Files are named after commits, so a seed picks the same files only if the dates are fixed.
    ann.env |= dict.fromkeys(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"], "2025-01-01T00:00:00Z")
    ann.publish("a", "one")
    ann.publish("a", "two")
    ann.run("install", "a", "--target", "claude")
    ann.run("outcome", "a", "--success", "--push")
    commands = [["log", "a"], ["search", "a"], ["stats", "a"], ["show", "a"], ["outdated"]]
    expected = [ann.json(*command) for command in commands]
    for _ in range(6):
        path = chance.choice(sorted(ann.cache.rglob("*"), key=lambda p: (p.name, len(p.parts))))
        damage = path, chance.choice(DAMAGES)
        spoil(*damage, chance)
        shutil.rmtree(ann.installed("a"))
        ann.run(*chance.choice([["install"], ["install", "--frozen"], ["sync"], ["update"]]))
        assert ann.body("a") == "two", damage
        assert [ann.json(*command) for command in commands] == expected, damage


@pytest.mark.parametrize("kind", ["folder", "closed", "loop"])
def test_so_is_a_commit_that_is_no_readable_file_when_git_fetches(ann, bob, team, kind):
    ann.publish("a", "one")
    commit = ann.json("show", "a")["commit"]
    bob.publish("b")
    [loose] = ann.cache.glob(f"*/*/mirror.git/objects/{commit[:2]}/{commit[2:]}")
    spoil(loose, kind, chance=None)
    assert "rebuilding" in ann.run("install", "b").err


@pytest.mark.parametrize("setting", ["repositoryformatversion", "writeCommitGraph", "bare"])
def test_so_is_a_mirror_whose_settings_git_cannot_read(ann, team, setting):
    ann.publish("a")
    [config] = ann.cache.glob("*/*/mirror.git/config")
    config.write_text(config.read_text().replace(f"{setting} = ", f"{setting} = x"))
    assert "rebuilding" in ann.run("install", "a").err


@pytest.mark.parametrize("content", [b"x" * 99, b"tree 1x\0", b"leaf 0\0", b"tree 0\0"])
def test_so_is_a_spoilt_object_that_a_fetch_brings_again(ann, bob, team, content):
    ann.publish("a", "one")
    ann.publish("a", "two")
    tree = ann.json("show", "a@r1")["tree"]
    [loose] = ann.cache.glob(f"*/*/mirror.git/objects/{tree[:2]}/{tree[2:]}")
    loose.unlink()
    loose.write_bytes(zlib.compress(content))
    bob.run("revert", "a@r1")
    ann.run("install", "a", "--target", "claude")
    assert ann.body("a") == "one"


@pytest.mark.parametrize("content", [None, b"x" * 99, zlib.compress(b"tree 0\0")])
def test_so_is_a_spoilt_folder_that_a_write_builds_on(ann, tmp_path, content):
    ann.git("init", "-q", "--bare", path := tmp_path / "mirror.git")
    objects = Objects(path)
    root = objects.graft(None, {}, {"skills/a/SKILL.md": b"a", "skills/b/SKILL.md": b"b"})
    tree = objects.node(root, "skills").handle
    loose = f"objects/{tree[:2]}/{tree[2:]}"
    write(path, {loose: content})
    with pytest.raises(CacheDamaged):
        Objects(path).graft(root, {"skills/a": None})


def test_a_cache_without_room_is_not_taken_for_damaged(ann, team):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 19, 1 << 19))

    ann.publish("a")
    folder = ann.skill("a", files={"large.bin": random.Random(1).randbytes(1 << 20)})
    said = ann.run("publish", folder, code=1, preexec_fn=limit_files).err
    assert "Check the free space" in said and "rebuilding" not in said


@pytest.mark.parametrize("left", [b"", b"\0" * 40])
def test_install_repairs_what_a_power_cut_left_empty(ann, repo, left):
    repo.commit({"a/SKILL.md": skill_md("a"), "a/docs/more.md": "More"})
    install(ann, repo, "a")
    whole = read(ann.installed("a"))
    for path in [path for path in ann.installed("a").rglob("*") if path.is_file()]:
        path.unlink()
        path.write_bytes(left)
    status(ann, code=1)
    ann.run("install")
    assert read(ann.installed("a")) == whole and ann.json("rescue", "list") == []


def test_names_outside_ascii_install_under_a_latin_1_locale(ann, team, tmp_path):
    build = ["localedef", "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "latin"]
    if not shutil.which("localedef") or subprocess.run(build, capture_output=True).returncode:
        pytest.skip("this machine cannot build a Latin-1 locale")
    latin = {"LOCPATH": str(tmp_path), "LC_ALL": "latin"}
    folder = ann.skill("a", files={"größe.md": "x", "日本語/文.md": "y"})
    ann.run("publish", folder, env=latin)
    ann.run("install", "a", "--target", "claude", env=latin)
    assert read(ann.installed("a")) == read(folder)
    ann.run("status", "--check", env=latin)


def test_another_registrys_namesake_does_not_pass_for_a_pinned_skill(ann, team, repo):
    ann.publish("a", "ours")
    revise(repo, "theirs", "a")
    ann.run("registry", "add", "other", repo)
    ann.run("install", "team:a@r1", "--target", "claude")
    assert "skillsync uninstall a" in ann.run("install", "other:a", code=1).err
    assert ann.body("a") == "ours"


@pytest.mark.parametrize("by_daemon", [False, True])
def test_a_renamed_project_goes_on_obeying_yanks(ann, tmp_path, by_daemon):
    repo = Repo(tmp_path / "registry", ann)
    revise(repo, "good", "a")
    bad = revise(repo, "bad", "a")
    ann.run("registry", "add", "team", repo)
    install(ann, "team", "a")
    (ann.home / "archive").mkdir()
    if by_daemon:
        with ann.daemon():
            ann.project = ann.project.rename(ann.home / "archive/renamed")
            yank(repo, ("a", bad))
            eventually(lambda: ann.body("a") == "good")
    else:
        ann.project = ann.project.rename(ann.home / "archive/renamed")
        yank(repo, ("a", bad))
        assert "has moved" in ann.run("sync", "--all", cwd=ann.home).err
        assert ann.body("a") == "good"


@pytest.mark.parametrize("in_its_place", ["a link", "a clone"])
def test_a_project_is_followed_when_something_takes_its_place(ann, repo, in_its_place):
    bad = revise(repo, "bad", "a")
    install(ann, repo, "a")
    (ann.home / "archive").mkdir()
    old, ann.project = ann.project, ann.project.rename(ann.home / "archive/renamed")
    if in_its_place == "a link":
        old.symlink_to(ann.project)
    else:
        shutil.copytree(ann.project, old)
    yank(repo, ("a", bad))
    assert "has moved" in ann.run("sync", "--all", cwd=ann.home).err
    assert not ann.installed("a").exists()


def test_a_project_that_cannot_be_found_is_not_dropped_in_silence(ann, repo):
    revise(repo, "one", "a")
    install(ann, repo, "a")
    shutil.rmtree(ann.project)
    assert "no more updates or yanks" in ann.run("sync", "--all", cwd=ann.home).err
