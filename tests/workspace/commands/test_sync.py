"""What sync moves, and what it leaves."""

import shutil

from tests.harness import eventually, finish, snapshot, write
from tests.servers import GitServer
from tests.workspace.scenes import bodies, configure, install, pull, revise, status, sync


def test_each_copy_moves_as_far_as_its_entry_allows(ann, repo):
    names = ["free", "pinned", "ranged", "branch", "gone", "broken"]
    revise(repo, "one", *names, version="1.0.0")
    repo.git("branch", "next")
    install(ann, repo, "free@latest", "pinned@r1", "ranged@^1", "branch@next", "gone", "broken")
    repo.git("switch", "-q", "next")
    revise(repo, "side", "branch")
    repo.git("switch", "-q", "main")
    revise(repo, "two", *names, version="1.1.0")
    revise(repo, "three", "free", "ranged", version="2.0.0")
    repo.commit({"skills/gone/SKILL.md": None, "skills/broken/SKILL.md": "---\nname: broken\n---"})
    before = snapshot(ann.project)
    planned = sync(ann, "--dry-run", "--json").json
    assert snapshot(ann.project) == before
    assert {r["name"] for r in planned if r["action"] == "update"} == {"free", "ranged"}
    sync(ann)
    moved = {"free": "three", "ranged": "two"}
    assert bodies(ann) == dict.fromkeys(names, "one") | moved
    rows = status(ann)
    assert {name for name in rows if rows[name]["ahead"]} == moved.keys()
    assert {name for name in rows if rows[name]["held"]} == {"gone", "broken", "branch"}
    assert rows["free"]["locked_revision"] == 1


def test_a_copy_stays_ahead_until_the_lock_or_a_person_says_otherwise(ann, repo):
    revise(repo, "one", "a")
    install(ann, repo, "a")
    lock = ann.project / "skillsync.lock"
    first = lock.read_text()
    revise(repo, "two", "a")
    sync(ann)
    assert "stays" in ann.run("install").err and ann.body("a") == "two"
    ann.run("install", "--frozen")
    assert ann.body("a") == "one"
    sync(ann)
    ann.run("update")
    revise(repo, "three", "a")
    sync(ann)
    assert (ann.body("a"), ann.locked()["a"]["revision"]) == ("three", 2)
    lock.write_text(first)
    ann.run("install")
    assert ann.body("a") == "one"


def test_without_following_sync_only_repairs(ann, repo):
    revise(repo, "one", "a", "b")
    install(ann, repo, "a")
    configure(ann, "follow = false")
    revise(repo, "two", "a")
    write(ann.installed("a"), {"SKILL.md": "mine"})
    assert "rescued" in sync(ann).err and ann.body("a") == "one"
    with (ann.project / "skillsync.toml").open("a") as manifest:
        manifest.write('b = "*"\n')
    assert "not in the lock" in sync(ann, code=1).err


def test_a_removed_skill_stays_until_the_lock_drops_it(ann, bob, repo):
    revise(repo, "one", "a", "b", "named")
    install(ann, repo, "--all")
    ann.run("install", "named")
    pull(bob, ann)
    bob.trust(repo)
    bob.run("install")
    revise(repo, "two", "a", "named")
    sync(bob)
    repo.commit({"skills/a/SKILL.md": None, "skills/named/SKILL.md": None})
    assert "a is held" in sync(bob).err and bob.body("a") == "two"
    ann.run("update")
    pull(bob, ann)
    sync(bob)
    bob.run("update")
    assert bodies(bob) == {"b": "one", "named": "two"}


def test_a_rewritten_history_waits_for_update(ann, repo):
    first = revise(repo, "one", "a")
    install(ann, repo, "a")
    revise(repo, "two", "a")
    sync(ann)
    repo.git("reset", "-q", "--hard", first)
    revise(repo, "other", "a")
    shutil.rmtree(ann.cache)
    assert "rewritten" in sync(ann).err and ann.body("a") == "two"
    ann.run("update")
    assert ann.body("a") == "other" and status(ann)["a"]["held"] is None


def test_a_hung_registry_delays_no_other_and_removes_nothing(ann, repo, tmp_path):
    revise(repo, "one", "near", "far")
    other = ann.home / "other"
    other.mkdir()
    with GitServer(tmp_path / "host") as server:
        ann.git("clone", "-q", "--bare", repo, server.root / "far.git")
        install(ann, server.url("far.git"), "far")
        ann.trust(repo)
        ann.run("install", "near", "--from", repo, "--target", "claude", cwd=other)
        revise(repo, "two", "near")
        server.hang = True
        child = ann.start("sync", "--all")
        eventually(lambda: "two" in (other / ".claude/skills/near/SKILL.md").read_text())
    assert "Updated near r1 -> r2" in finish(child, code=1).out
    assert "stale since" in status(ann)["far"]["stale"]
