"""Registries that keep files in Git LFS, with the real git-lfs."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest

from skillsync.skill import package
from tests.harness import Repo, eventually, read, skill_md, write
from tests.serving import Server
from tests.workspace.scenes import pull, status

pytestmark = pytest.mark.skipif(not shutil.which("git-lfs"), reason="git-lfs is not installed")
POINTER = "version https://git-lfs"


@pytest.fixture
def release(ann, team, machine, tmp_path):
    """Push files as a colleague does who uses git-lfs itself."""
    work = Repo(tmp_path / "work", machine("maker"))
    work.git("lfs", "install", "--local")
    work.git("remote", "add", "origin", team.as_uri())

    def push(files):
        work.commit(files)
        work.git("push", "-q", "origin", "main")

    rules = "*.bin filter=lfs diff=lfs merge=lfs -text\n"
    push({".gitattributes": rules, "skills/a/SKILL.md": skill_md("a"), "skills/a/m.bin": "one"})
    return push


def model(person):
    return (person.installed("a") / "m.bin").read_text()


def stored(team, content):
    id = hashlib.sha256(content.encode()).hexdigest()
    return team / "lfs/objects" / id[:2] / id[2:4] / id


def test_the_real_content_is_installed_by_every_route(ann, bob, release):
    ann.run("install", "a", "--target", "claude")
    pull(bob, ann)
    bob.run("install", "--frozen")
    assert model(ann) == "one" and read(bob.installed("a")) == read(ann.installed("a"))
    assert status(ann)["a"]["state"] == "ok"
    release({"skills/a/m.bin": "two"})
    ann.run("sync")
    assert model(ann) == "two"
    with ann.daemon():
        release({"skills/a/m.bin": "three"})
        eventually(lambda: model(ann) == "three")


@pytest.mark.parametrize("served", [None, "owt"])
def test_content_that_is_missing_or_wrong_keeps_the_old_copy(ann, bob, team, release, served):
    ann.run("install", "a", "--target", "claude")
    release({"skills/a/m.bin": "two"})
    write(stored(team, "two").parent, {stored(team, "two").name: served})
    assert "Git LFS" in ann.run("update", code=1).err
    assert "Git LFS" in ann.run("sync", code=1).err
    assert model(ann) == "one" and ann.locked()["a"]["revision"] == 1
    release({"skills/b/SKILL.md": skill_md("b")})
    assert "Git LFS" in bob.run("install", "--all", code=1).err


def test_a_lock_of_pointers_keeps_its_bytes_until_an_update(ann, bob, team, release):
    ann.run("install", "a", "--target", "claude")
    raw = {
        name: package.File(f"{ann.git('show', f'HEAD:skills/a/{name}', cwd=team)}\n".encode())
        for name in ("SKILL.md", "m.bin")
    }
    pull(bob, ann)
    lock = bob.project / "skillsync.lock"
    old = package.digest(package.listing(raw))
    lock.write_text(lock.read_text().replace(ann.locked()["a"]["sha256"], old))
    bob.run("install", "--frozen")
    assert model(bob).startswith(POINTER)
    assert "Git LFS pointers" in bob.run("status", "--check", code=1).out
    bob.run("update")
    assert model(bob) == "one" and bob.locked() == ann.locked()


def test_publishing_commits_a_pointer_and_uploads_the_content(ann, bob, team, release):
    ann.run("install", "a", "--target", "claude")
    ann.run("edit", "a")
    write(ann.installed("a"), {"m.bin": "edited"})
    ann.run("publish", "a")
    ann.publish("b", files={"new.bin": "fresh"})
    for path, content in (("a/m.bin", "edited"), ("b/new.bin", "fresh")):
        assert ann.git("show", f"HEAD:skills/{path}", cwd=team).startswith(POINTER)
        assert stored(team, content).read_text() == content
    assert ann.publish("b", files={"new.bin": "fresh"})["action"] == "unchanged"
    bob.run("install", "a", "--target", "claude")
    assert model(bob) == model(ann) == "edited" and status(ann)["a"]["state"] == "ok"


def test_a_link_to_a_large_file_installs_its_content_and_stays_a_link(ann, team, release):
    release({"shared.bin": "shared", "skills/a/link.bin": Path("../../shared.bin")})
    ann.run("install", "a", "--target", "claude")
    assert (ann.installed("a") / "link.bin").read_text() == "shared"
    ann.run("edit", "a")
    write(ann.installed("a"), {"SKILL.md": skill_md("a", "Two")})
    ann.run("publish", "a")
    assert ann.git("show", "HEAD:skills/a/link.bin", cwd=team) == "../../shared.bin"


def test_without_the_program_nothing_is_installed_or_committed(ann, team, release, tmp_path):
    (tools := tmp_path / "bin").mkdir()
    for program in ("git", "sh", "unshare"):
        if found := shutil.which(program):
            (tools / program).symlink_to(found)
    bare, before = {"PATH": str(tools)}, ann.git("rev-parse", "HEAD", cwd=team)
    assert "git-lfs program" in ann.run("install", "a", env=bare, code=1).err
    folder = ann.skill("b", files={"new.bin": "fresh"})
    assert "git-lfs program" in ann.run("publish", folder, env=bare, code=1).err
    assert not ann.installed("a").exists() and ann.git("rev-parse", "HEAD", cwd=team) == before


def test_a_team_server_relays_the_content_both_ways(ann, bob, team, release):
    release({"vault/b/SKILL.md": skill_md("b"), "vault/b/m.bin": "hidden"})
    ann.run("access", "grant", "bob@example.com", "editor", "--folder", "skills")
    token = ann.run("token", "create", "bob@example.com").stdout
    ann.run("install", "a")
    with Server(ann) as server:
        bob.feed(token, "registry", "add", "team", server.url, "--token-stdin")
        pull(bob, ann)
        bob.run("install", "--frozen")
        assert model(bob) == "one"
        bob.publish("a", "Do the thing.", {"m.bin": "two"}, None, "--base", "r1")
        hidden = {"sha256": hashlib.sha256(b"hidden").hexdigest(), "size": 6}
        asked = server.request(
            "/registry/large-files", json.dumps(hidden), token=token.decode().strip()
        )
        assert asked.json["error"]["type"] == "NotFound"
    assert stored(team, "two").read_text() == "two"
    assert ann.git("show", "HEAD:skills/a/m.bin", cwd=team).startswith(POINTER)
