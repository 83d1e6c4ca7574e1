"""A yanked revision leaves, and does not come back."""

import shutil

import pytest

from tests.harness import eventually
from tests.servers import GitServer
from tests.workspace.scenes import bodies, configure, install, pull, revise, status, sync, yank


def test_every_copy_moves_off_and_back_when_undone(ann, repo):
    revise(repo, "one", "free", "pinned")
    bad = revise(repo, "bad", "free", "pinned", "sole")
    install(ann, repo, "free", "pinned@r2", "sole")
    yank(repo, ("free", bad), ("pinned", bad), ("sole", bad))
    assert all("Leaks" in row["yanked"] for row in sync(ann, "--json").json)
    assert bodies(ann) == {"free": "one", "pinned": "one"}
    assert all(row["yanked"] and not row["ahead"] for row in status(ann, code=1).values())
    ann.run("update", "pinned")
    shutil.rmtree(ann.cache)
    assert "Leaks" in ann.run("install", code=1).err
    assert "Leaks" in ann.run("install", "--frozen", "--offline", code=1).err
    assert bodies(ann) == {"free": "one", "pinned": "one"}
    yank(repo)
    sync(ann)
    assert bodies(ann) == dict.fromkeys(["free", "pinned", "sole"], "bad")


def test_the_nearest_revision_is_taken_when_the_newest_is_broken(ann, repo):
    revise(repo, "one", "a")
    install(ann, repo, "a")
    revise(repo, "two", "a")
    bad = revise(repo, "bad", "a")
    sync(ann)
    repo.commit({"skills/a/SKILL.md": "---\nname: a\n---"})
    yank(repo, ("a", bad))
    sync(ann)
    assert ann.body("a") == "two"


def test_a_yank_is_no_way_in_for_a_rewritten_history(ann, repo):
    first = revise(repo, "bad", "a")
    repo.commit()
    install(ann, repo, "a")
    repo.git("reset", "-q", "--hard", first)
    revise(repo, "other", "a")
    yank(repo, ("a", first))
    assert "Leaks" in sync(ann, code=1).err and bodies(ann) == {}


def test_a_vendored_copy_is_only_reported(ann, repo):
    revise(repo, "one", "a")
    bad = revise(repo, "bad", "a")
    install(ann, repo, "a")
    configure(ann, "vendor = true")
    yank(repo, ("a", bad))
    assert "Leaks" in sync(ann).err and ann.body("a") == "bad"
    assert "Leaks" in status(ann, code=1)["a"]["yanked"]
    ann.run("update")
    assert status(ann)["a"]["revision"] == 1


def test_a_cold_install_learns_of_yanks_without_history(ann, bob, repo, tmp_path):
    bad = revise(repo, "bad", "a", "b")
    with GitServer(tmp_path) as server:
        install(ann, server.url("repo/.git"), "a", "b")
        pull(bob, ann)
        yank(repo, ("a", bad))
        assert "Leaks" in bob.run("install", code=1).err and bodies(bob) == {"b": "bad"}
        assert "Leaks" in bob.run("install", "--frozen", code=1).err
        assert not list(bob.cache.rglob("mirror.git"))
        repo.git("reset", "-q", "--hard", bad)
        assert "Leaks" in bob.run("install", "--frozen", code=1).err
        bob.run("install", "--frozen", "--allow-yanked")
        assert bob.body("a") == "bad"


def test_a_frozen_install_sees_an_undo(ann, bob, repo):
    bad = revise(repo, "bad", "a")
    install(ann, repo, "a")
    pull(bob, ann)
    yank(repo, ("a", bad))
    bob.run("install", "--frozen", code=1)
    assert bodies(bob) == {}
    yank(repo)
    bob.run("install", "--frozen")
    assert bob.body("a") == "bad"


def test_a_damaged_list_of_yanks_is_never_a_pass(ann, repo):
    revise(repo, "one", "a")
    install(ann, repo, "a")
    configure(ann, "follow = false")
    repo.commit({"registry.toml": "[[yanked"})
    for command in (["sync"], ["status", "--check"], ["install", "--frozen"]):
        assert "registry.toml" in ann.run(*command, code=1).err
    assert "registry.toml" in ann.run("install").err and ann.body("a") == "one"


def test_the_command_moves_even_a_frozen_workspace_and_can_be_undone(ann, bob, team):
    for body in ("one", "bad"):
        ann.publish("a", body)
    bob.run("install", "a")
    bob.run("install", "--frozen")
    ann.run("yank", "a@r2", code=2)
    with bob.daemon():
        ann.run("yank", "a@r2", "--reason", "Leaks")
        eventually(lambda: bob.body("a") == "one")
        assert [entry["yanked"] for entry in ann.json("log", "a")] == [None, "Leaks", None]
        assert ann.json("list")[0]["revision"] == 3
        assert ann.json("yank", "a@r2", "--undo")["changed"]
        eventually(lambda: bob.body("a") == "bad")
    assert not ann.json("yank", "a@r2", "--undo")["changed"]


@pytest.mark.parametrize("kind", ["tag", "branch"])
def test_a_yank_binds_a_source_that_names_another_ref(ann, bob, repo, kind):
    revise(repo, "one", "a")
    bad = revise(repo, "bad", "a")
    repo.git(kind, "stable")
    ann.trust(repo)
    ann.run("install", "a", "--from", f"{repo}#stable")
    yank(repo, ("a", bad))
    for name in ("skillsync.toml", "skillsync.lock"):
        shutil.copy(ann.project / name, bob.project)
    for person in (ann, bob):
        assert "Leaks" in person.run("install", "--frozen", code=1).err
    ann.run("sync")
    assert ann.body("a") == "one"


def test_the_hint_for_a_yanked_pin_is_a_command_that_works(ann, repo):
    bad = revise(repo, "bad", "a")
    revise(repo, "two", "a")
    install(ann, repo, "a@r1")
    yank(repo, ("a", bad))
    assert "`skillsync install a@latest`" in ann.run("install", "--frozen", code=1).err
    ann.run("install", "a@latest")
    ann.run("install", "--frozen")
    assert ann.body("a") == "two"
