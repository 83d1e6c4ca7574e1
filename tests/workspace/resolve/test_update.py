import re
import shutil

import pytest

from tests.harness import skill_md, write
from tests.workspace.resolve.in_process import skill


def revisions(machine):
    return {name: block.get("revision") for name, block in machine.locked().items()}


def body(machine, name="a"):
    return (machine.installed(name) / "SKILL.md").read_text().split()[-1]


def test_only_update_moves_and_only_what_is_named(ann, bob, team):
    for name in "ab":
        ann.publish(name)
    bob.run("install", "a", "b", "--target", "claude")
    for name in "ab":
        ann.publish(name, "two")
    before = bob.locked()
    bob.run("install")
    assert bob.locked() == before
    rows = bob.json("outdated")
    assert [(r["name"], r["status"], r["revision"], r["latest"]) for r in rows] == [
        ("a", "outdated", 1, 2),
        ("b", "outdated", 1, 2),
    ]
    bob.run("update", "a")
    assert body(bob) == "two" and bob.locked()["b"] == before["b"]
    assert not (bob.project / ".agents").exists()


def test_a_subscription_gains_loses_and_excludes_skills(ann, bob, team):
    for name in "abc":
        ann.publish(name)
    bob.run("install", "--all")
    bob.run("uninstall", "b")
    ann.publish("d")
    ann.run("unpublish", "c")
    bob.run("install", "--frozen")
    assert {row["name"]: row["status"] for row in bob.json("outdated")} == {
        "c": "removed",
        "d": "new",
    }
    bob.run("update")
    assert list(bob.locked()) == ["a", "d"] and not bob.installed("c").exists()


def test_a_named_skill_outlives_its_unpublishing(ann, team):
    ann.publish("a")
    ann.run("install", "a")
    ann.run("unpublish", "a")
    assert "a stays at r1: a was unpublished" in ann.run("update").err
    assert ann.installed("a").is_dir()


def test_a_pin_holds_until_it_is_let_go(ann, team):
    ann.publish("a", "one")
    ann.publish("a", "two")
    ann.run("install", "a@r1")
    ann.run("update")
    ann.run("install", "a")
    assert body(ann) == "one" and ann.json("outdated")[0]["status"] == "pinned"
    ann.run("install", "a@latest")
    assert body(ann) == "two"


def test_a_range_moves_within_itself(ann, team):
    ann.publish("a", "first", version="1.9.0")
    ann.run("install", "a@^1.2")
    ann.publish("a", "minor", version="1.10.0")
    ann.publish("a", "major", version="2.0.0")
    ann.run("update")
    assert body(ann) == "minor"


def test_a_moved_tag_does_not_rebind_but_a_branch_is_followed(ann, repo):
    repo.commit({f"{name}/SKILL.md": skill_md(name, "one") for name in "ab"})
    repo.git("tag", "stable")
    repo.git("branch", "feature/x")
    ann.run("install", "a@stable", "b@feature/x", "--from", repo)
    repo.commit({f"{name}/SKILL.md": skill_md(name, "two") for name in "ab"})
    repo.git("tag", "-f", "stable")
    repo.git("branch", "-f", "feature/x")
    assert "a@stable now means other content" in ann.run("update").err
    assert (body(ann, "a"), body(ann, "b")) == ("one", "two")


def test_a_broken_revision_leaves_the_old_one_and_the_rest_update(ann, repo):
    repo.commit({f"{name}/SKILL.md": skill_md(name, "one") for name in "ab"})
    ann.run("install", "--all", "--from", repo)
    repo.commit({"a/SKILL.md": "---\nbroken", "b/SKILL.md": skill_md("b", "two")})
    assert "a stays at r1" in ann.run("update", code=1).err
    assert (body(ann, "a"), body(ann, "b")) == ("one", "two")


def test_a_move_changes_no_block_and_a_namesake_takes_no_place(ann, repo):
    repo.commit({"old/a/SKILL.md": skill_md("a", "one")})
    ann.run("install", "a", "--from", repo)
    before = ann.locked()
    repo.git("mv", "old", "new")
    repo.commit()
    ann.run("update")
    assert ann.locked() == before
    repo.commit({"new/a/SKILL.md": skill_md("a", "two"), "aaa/a/SKILL.md": skill_md("a", "other")})
    ann.run("update")
    assert body(ann) == "two" and ann.locked()["a"]["path"] == "new/a"


@pytest.mark.parametrize("command", ["update", "outdated"])
def test_an_unreachable_registry_is_never_up_to_date(ann, team, command):
    ann.publish("a")
    ann.run("install", "--all")
    shutil.rmtree(team)
    ran = ann.run(command, code=1)
    assert ran.err.count("does not exist") == 1
    assert "up to date" not in ran.out and "Nothing" not in ran.out
    assert revisions(ann) == {"a": 1} and ann.installed("a").is_dir()


def test_a_rewritten_branch(ann, bob, repo):
    first = repo.commit({f"{name}/SKILL.md": skill_md(name, "one") for name in "ab"})
    repo.commit({f"{name}/SKILL.md": skill_md(name, "two") for name in "ab"})
    ann.run("install", "a", "b@r2", "--from", repo)
    repo.git("reset", "--hard", first)
    repo.commit({f"{name}/SKILL.md": skill_md(name, "rewritten") for name in "ab"})
    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("gc", "--prune=now")

    ann.run("list")
    shutil.rmtree(ann.project / ".claude")
    ann.run("install", "--frozen")
    assert body(ann) == "two"

    for name in ("skillsync.toml", "skillsync.lock"):
        shutil.copy(ann.project / name, bob.project)
    assert "history was rewritten" in bob.run("install", "--frozen", code=1).err
    assert not bob.installed("a").exists()

    said = ann.run("update").err
    assert "history was rewritten" in said and "b@r2 now means other content" in said
    assert (body(ann, "a"), body(ann, "b")) == ("rewritten", "two")


def test_a_workspace_follows_a_registry_move_and_keeps_its_pins(ann, tmp_path):
    ann.publish("a", "one")
    ann.run("install", "a")
    ann.publish("a", "two")
    shared = tmp_path.resolve() / "shared.git"
    ann.run("registry", "move", "personal", shared)
    ann.run("install")
    assert (ann.locked()["a"]["registry"], body(ann)) == (str(shared), "one")
    ann.publish("a", "three")
    ann.run("update")
    assert body(ann) == "three"


def test_locking_what_sync_has_already_moved_is_reported(ann, team):
    ann.publish("a")
    ann.run("install", "a")
    ann.publish("a", "two")
    ann.run("sync")
    assert ann.run("update", "--dry-run").out == "Would lock a r2\n"
    assert ann.run("update").out == "Locked a r2\n"
    assert ann.run("update").out.startswith("Nothing to update")


def test_sync_reports_a_pinned_skill_that_was_unpublished(ann, team):
    ann.publish("a")
    ann.run("install", "a@r1")
    ann.run("unpublish", "a")
    assert "it was unpublished" in ann.run("sync").err
    assert ann.installed("a").is_dir()


def test_updating_a_dependency_fails_when_its_registry_is_gone(project):
    project.push("lib 1.0.0", "app 1.0.0 lib")
    project("install", "app")
    project.repo.path.rename(project.repo.path.with_name("away"))
    assert project("update", "lib", code=None).code != 0
    assert project.locked() == {"app": "1.0.0", "lib": "1.0.0"}


def test_updating_a_dependency_fails_when_the_yanks_are_unknown(project):
    project.push("lib 1.0.0", "app 1.0.0 lib")
    project("install", "app")
    project.push("lib 1.1.0", files={"registry.toml": "[broken"})
    assert "registry.toml" in project("update", "lib", code=1).err
    assert project.locked() == {"app": "1.0.0", "lib": "1.0.0"}


def test_a_skill_whose_entry_is_gone_passes_to_another_registrys_subscription(project):
    other = write(project.machine.home / "other", {"a/SKILL.md": skill("a", "2.0.0")})
    project.push("a 1.0.0", "b 1.0.0")
    project("install", "a", "b")
    project("install", "--all", "--from", other)
    manifest, lock = (project.machine.project / f"skillsync.{end}" for end in ("toml", "lock"))
    manifest.write_text(re.sub(r"(?m)^a = .*\n", "", manifest.read_text()))
    lock.write_text(re.sub(r"\[\[subscription\]\]\n(.+\n)+", "", lock.read_text()))  # it is new
    project("install")
    assert project.locked() == project.copies() == {"a": "2.0.0", "b": "1.0.0"}


def test_a_preview_forgets_the_yanks_of_a_rewritten_history_only_in_memory(project):
    project.push("a 1.0.0")
    project("install", "a")
    project.push("a 1.1.0")
    tree = project.repo.git("rev-parse", "HEAD:skills/a")
    yank = f'[[yanked]]\nname = "a"\ntree = "{tree}"\nreason = "Bad"\n'
    project.repo.commit({"registry.toml": yank})
    project("sync")
    project.repo.git("reset", "--hard", "HEAD~")
    assert [row["wanted"] for row in project("outdated", "--json").json] == [2]
    assert [row["revision"] for row in project("update", "--dry-run", "--json").json] == [2]
    assert "was yanked" in project("install", "a@r2", code=None).err
    project("update")
    assert project.copies() == {"a": "1.1.0"}


def test_a_skill_that_cannot_be_added_again_keeps_its_pin(project):
    project.push("lib 1.0.0")
    project("install", "lib@r1")
    project.push("lib 2.0.0")
    project.push("app 1.0.0 lib@^2", files={"skills/lib/SKILL.md": "---\n[broken\n"})
    project("install", project.repo.path, code=None)
    assert 'lib = "r1"' in (project.machine.project / "skillsync.toml").read_text()
    assert project.locked()["lib"] == "1.0.0"
