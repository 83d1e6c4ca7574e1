"""What sync may take with nobody watching."""

from functools import partial

from tests.harness import MARKER, skill_md, write
from tests.registry.roles.world import requiring
from tests.servers import GitServer
from tests.workspace import scenes
from tests.workspace.scenes import bodies, pull, revise, status, sync, yank

install = partial(scenes.install, trusted=False)
SCRIPT = {"skills/a/scripts/run.sh": "echo hello"}


def test_every_change_from_an_untrusted_source_waits_for_update(ann, repo):
    revise(repo, "one", "a", "plain")
    install(ann, repo, "--all")
    revise(repo, "two", "a", "plain", "new")
    repo.commit(SCRIPT)
    assert "new is held" in sync(ann).err
    assert "plain is held" in ann.run("install").err
    assert bodies(ann) == {"a": "one", "plain": "one"}
    ann.run("update", "new")
    sync(ann)
    assert bodies(ann) == {"a": "one", "plain": "one", "new": "two"}
    ann.run("update")
    assert ann.body("a") == "two" and status(ann)["a"]["held"] is None


def test_an_untrusted_yank_brings_only_what_was_here_before(ann, bob, repo):
    revise(repo, "one", "a")
    install(ann, repo, "a")
    revise(repo, "unread", "a")
    bad = revise(repo, "bad", "a")
    ann.run("update")
    install(bob, repo, "a")
    yank(repo, ("a", bad))
    sync(ann)
    sync(bob, code=1)
    assert (bodies(ann), bodies(bob)) == ({"a": "one"}, {})


def test_the_advised_diff_shows_all_that_waits_or_else_my_edit(ann, repo):
    revise(repo, "one", "a")
    install(ann, repo, "a")
    repo.commit(SCRIPT)
    revise(repo, "mended", "a")
    assert "`skillsync diff a`" in sync(ann).err
    shown = ann.run("diff", "a").out
    assert "+echo hello" in shown and "+mended" in shown
    ann.run("edit", "a")
    write(ann.installed("a"), {"SKILL.md": skill_md("a", "mine")})
    shown = ann.run("diff", "a").out
    assert "-one" in shown and "+mine" in shown and "hello" not in shown


def test_a_copy_held_behind_a_pulled_lock_is_not_ahead(ann, bob, repo):
    revise(repo, "one", "a")
    install(ann, repo, "a")
    install(bob, repo, "a")
    repo.commit(SCRIPT)
    ann.run("update")
    pull(bob, ann)
    sync(bob)
    row = status(bob, code=1)["a"]
    assert (row["revision"], row["ahead"]) == (1, False) and "waits for you" in row["held"]
    bob.run("edit", "a")
    write(bob.installed("a"), {"SKILL.md": "mine", "new.md": "mine"})
    bob.run("edit", "a", "--discard")
    assert bob.body("a") == "one"
    assert "held" not in bob.run("install").err
    assert status(bob)["a"]["revision"] == 2


def test_trust_covers_the_registrys_own_branch_only(ann, repo):
    revise(repo, "one", "a", "b")
    repo.git("branch", "next")
    ann.run("registry", "add", "ours", repo)
    install(ann, repo, "a", "b@next")
    repo.commit(SCRIPT)
    repo.git("switch", "-q", "next")
    repo.commit({"skills/b/run.py": "print()"})
    repo.git("switch", "-q", "main")
    assert "not on the registry's branch" in sync(ann).err
    assert (ann.installed("a") / "scripts").exists()
    assert not (ann.installed("b") / "run.py").exists()


def test_an_approved_tree_does_not_vouch_for_other_files(ann, bob, repo):
    revise(repo, "one", "a", "b")
    repo.commit(SCRIPT)
    install(ann, repo, "a", "b")
    install(bob, repo, "b")
    pull(bob, ann)
    lock, hashes = bob.project / "skillsync.lock", [one["sha256"] for one in ann.locked().values()]
    lock.write_text(lock.read_text().replace(hashes[1], hashes[0]))
    sync(bob, code=1)
    assert not list(bob.project.rglob("run.sh"))


def test_a_source_never_used_by_hand_is_never_contacted(ann, bob, repo, tmp_path):
    revise(repo, "one", "a")
    with GitServer(tmp_path / "host") as server:
        ann.git("clone", "-q", "--bare", repo, server.root / "r.git")
        install(ann, server.url("r.git"), "--all")
        pull(bob, ann)
        server.requests.clear()
        assert "you have not used" in sync(bob, code=1).err
        assert server.requests == [] and bodies(bob) == {}
        assert "held" not in bob.run("install").err
        assert sync(bob).err == ""


def test_a_marker_without_its_files_vouches_for_nothing(ann, bob, repo):
    revise(repo, "one", "a", "b")
    repo.commit(SCRIPT)
    install(ann, repo, "a", "b")
    install(bob, repo, "b")
    pull(bob, ann)
    write(bob.installed("a"), {MARKER: (ann.installed("a") / MARKER).read_bytes()})
    assert "waits for you" in sync(bob).err and not list(bob.project.rglob("run.sh"))


def test_publishing_an_edit_approves_nobody_elses_scripts(ann, bob, team):
    (bob.config / "config.toml").unlink()
    ann.publish("a", "one")
    install(bob, team, "a")
    bob.run("edit", "a")
    write(bob.installed("a"), {"SKILL.md": skill_md("a", "mine")})
    ann.publish("a", "one", {"run.sh": "echo hello"})
    assert "skillsync update a" in bob.run("publish", "a", "--to", "team").err
    assert not list(bob.project.rglob("run.sh"))


def test_a_pulled_manifest_cannot_lend_trust_to_a_proposal_branch(ann, bob, team):
    ann.publish("a")
    bob.run("install", "a")
    branch = ann.publish("a", "Run it.", {"run.sh": "#!/bin/sh\n"}, None, "--propose")["proposal"]
    manifest = bob.project / "skillsync.toml"
    manifest.write_text(manifest.read_text().replace(str(team), f"{team}#{branch['branch']}"))
    assert "not on the registry's branch" in bob.run("sync", code=None).err
    assert not (bob.installed("a") / "run.sh").exists()


def test_the_advised_diff_shows_the_dependencies_that_come_along(ann, repo):
    revise(repo, "one", "b")
    install(ann, repo, "b")
    repo.commit(SCRIPT | {"skills/a/SKILL.md": skill_md("a")})
    repo.commit({"skills/b/SKILL.md": requiring("b", "a")})
    assert "`skillsync diff b`" in sync(ann).err
    shown = ann.run("diff", "b")
    assert "+echo hello" in shown.out and "../a/scripts/run.sh" in shown.err
