"""What workspaces do when a skill is renamed or unpublished."""

import shutil
from pathlib import Path

from tests.harness import skill_md, snapshot, write
from tests.registry.publish.test_rename import needing


def held(person):
    return sorted(path.name for path in person.installed("x").parent.glob("[!.]*"))


def test_sync_and_update_put_the_new_name_in_place_of_the_old(ann, bob, team):
    ann.publish("old", "one")
    ann.run("publish", write(ann.home / "user", {"SKILL.md": needing("user", "old")}))
    bob.run("install", "old", "user")
    manifest, lock = bob.project / "skillsync.toml", bob.project / "skillsync.lock"
    manifest.write_text(manifest.read_text().replace('old = "*"', '# Ours\nold = "*"  # keep'))
    old_files = manifest.read_text(), lock.read_text()
    write(bob.installed("old"), {"notes.json": "saved"})
    ann.run("rename", "old", "new")

    [row] = bob.json("outdated", code=None)
    assert (row["name"], row["renamed_to"], row["wanted"]) == ("old", "new", 2)
    assert "old is now called new" in bob.run("sync").err
    assert held(bob) == ["new", "user"] and old_files == (manifest.read_text(), lock.read_text())
    assert (bob.installed("new") / "notes.json").read_text() == "saved"
    settled = snapshot(bob.project / ".claude")
    for command in (["status", "--check"], ["install"], ["sync"], ["tree"]):
        bob.run(*command)
    assert snapshot(bob.project / ".claude") == settled

    for was, now in (("new", "newer"), ("newer", "old"), ("old", "new")):
        write(bob.installed(was), {"notes.json": now})
        ann.run("rename", was, "passing")
        ann.run("rename", "passing", now)
        assert "held" not in bob.run("sync").err
        if now == "newer":  # from here on, sync has moved the dependant as well
            ann.run("publish", write(ann.home / "user", {"more.md": "More"}))
            bob.run("sync")
        bob.run("status", "--check")
        assert held(bob) == [now, "user"] and (bob.installed(now) / "notes.json").read_text() == now

    bob.run("update", "new")
    assert manifest.read_text() == old_files[0].replace("\nold =", "\nnew =")
    assert bob.locked()["user"]["dependencies"] == ["new"] and "old" not in bob.locked()
    bob.run("install", "--frozen")

    write(bob.project, {"skillsync.toml": old_files[0], "skillsync.lock": old_files[1]})
    shutil.rmtree(bob.cache)
    bob.run("install", "--frozen")
    assert held(bob) == ["old", "user"]
    bob.run("sync")
    bob.run("uninstall", "new", "user")
    assert held(bob) == [] and bob.locked() == {}


def test_a_subscription_follows_unless_the_skill_is_pinned_excluded_or_unapproved(ann, bob, team):
    for name in ("a", "pinned", "unwanted"):
        ann.publish(name)
    bob.run("install", "--all")
    bob.run("install", "pinned@r1")
    bob.run("uninstall", "unwanted")
    for name in ("a", "pinned", "unwanted"):
        ann.run("rename", name, f"{name}2")

    bob.run("registry", "trust", "team", "--undo")
    said = bob.run("sync").err
    assert held(bob) == ["a", "pinned"] and "`skillsync update a`" in said
    assert "+name: a2" in bob.run("diff", "a").out
    bob.run("update", "a")
    assert held(bob) == ["a2", "pinned"]
    bob.trust("team")
    ann.run("rename", "a2", "a3")
    bob.run("sync")
    assert held(bob) == ["a3", "pinned"]
    bob.run("update")
    assert list(bob.locked()) == held(bob) == ["a3", "pinned"]
    assert "renamed to pinned2" in bob.run("status", "--check").out


def test_a_disabled_skill_stays_off_under_its_new_name(ann, bob, team):
    ann.publish("old")
    bob.run("install", "old")
    write(bob.installed("old"), {"notes.json": "saved"})
    bob.run("disable", "old")
    ann.run("rename", "old", "new")
    for command in (["sync"], ["install", "--frozen"], ["sync"], ["update", "new"]):
        bob.run(*command)
        bob.run("status", "--check")
        assert held(bob) == []
    bob.run("enable", "new")
    assert list(bob.locked()) == held(bob) == ["new"]
    assert (bob.installed("new") / "notes.json").read_text() == "saved"


def test_a_skill_is_never_there_under_two_names_or_under_none(ann, bob, team):
    for name in ("a", "b"):
        ann.publish(name)
    bob.run("install", "a", "b")
    ann.run("rename", "a", "a2")
    ann.run("rename", "b", "b2")
    ann.run("publish", write(ann.home / "user", {"SKILL.md": needing("user", "a2")}))
    write(bob.installed("b2"), {"SKILL.md": skill_md("b2", "mine")})
    bob.run("install", "user")
    assert list(bob.locked()) == ["a2", "b", "user"]
    assert "is in the way" in bob.run("sync").err
    assert held(bob) == ["a2", "b", "b2", "user"]


def test_updating_by_the_name_on_disk_follows_a_rename_that_was_undone(ann, bob, team):
    ann.publish("old")
    bob.run("install", "--all")
    ann.run("rename", "old", "new")
    bob.run("sync")
    ann.run("rename", "new", "old")
    bob.run("update", "new")
    assert held(bob) == ["old"] and bob.locked()["old"]["revision"] == 3


def test_a_proposal_and_its_rescued_edit_cross_a_rename(ann, bob, team):
    ann.publish("old")
    bob.run("install", "old")
    write(bob.project / bob.run("edit", "old").out.strip(), {"more.md": "More"})
    proposal = bob.json("publish", "old", "--propose", "--include", "more.md")[0]["proposal"]
    ann.run("rename", "old", "new")
    assert "has moved to skills/new" in ann.run("proposals", "accept", proposal["id"], code=1).err
    ann.run("proposals", "reject", proposal["id"])
    for _ in range(2):
        bob.run("sync")
    bob.run("edit", "old", "--rescued")
    assert "Published new r3" in bob.run("publish", "new", "--include", "more.md").out
    assert held(bob) == ["new"] and "more.md" in ann.run("show", "new").out


def test_an_open_edit_and_a_yank_cross_a_rename(ann, bob, team):
    for body in ("one", "two"):
        ann.publish("old", body)
    ann.run("install", "old@r2")
    bob.run("install", "old")
    copy = Path(bob.run("edit", "old").out.strip())
    ann.run("rename", "old", "new")
    (bob.project / copy / "SKILL.md").write_text(skill_md("old", "mine"))
    assert "until you publish" in bob.run("sync").err and held(bob) == ["old"]
    assert "Published new r4" in bob.run("publish", "old").out
    assert held(bob) == ["new"] and bob.body("new") == "mine"

    ann.run("yank", "new@r4", "--reason", "Worse")  # r5 restores r3
    assert ann.json("yank", "new@r3", "--reason", "Wrong")["identical"] == [2, 5]
    restored = ann.run("show", "new").out
    assert "new r6" in restored and "name: new" in restored and restored.split()[-1] == "one"
    for folder in (ann.cache, ann.data):
        shutil.rmtree(folder)
    assert "Wrong" in ann.run("install", "--frozen", code=1).err
    ann.run("sync")
    assert held(ann) == ["old"] and ann.body("old") == "one"
    ann.run("yank", "old@r2", "--undo")
    assert [one["revision"] for one in ann.json("log", "new") if one["yanked"]] == [4]
    assert ann.run("show", "new").out.split()[-1] == "two"


def test_the_reason_for_unpublishing_is_shown_and_outlasts_a_frozen_install(ann, bob, team):
    for name in ("named", "subscribed"):
        ann.publish(name)
    bob.run("install", "named", "*")
    ann.run("unpublish", "named", "subscribed", "-m", "Use deploy instead")
    told = f"was unpublished by {ann.author}: Use deploy instead"
    assert bob.run("sync").err.count(told) == 2
    assert told in bob.run("show", "named", code=1).err
    bob.run("install", "--frozen")
    assert all(told in row["held"] for row in bob.json("status"))
