"""`disable` and `enable`."""

import json

from tests.harness import skill_md, snapshot, write


def test_a_skill_stays_off_until_it_is_enabled_and_loses_nothing(ann, repo):
    repo.commit({"notes/SKILL.md": skill_md("notes", "first")})
    ann.trust(repo)
    ann.run("install", "notes", "--from", repo)
    ann.git("add", "-A")
    ann.git("commit", "-qm", "Add notes")
    write(ann.installed("notes"), {"saved/log.txt": "kept", "SKILL.md": "an edit"})
    before = snapshot(ann.project, ann.data)
    assert "Would remove notes" in ann.run("disable", "notes", "--dry-run").out
    assert snapshot(ann.project, ann.data) == before

    ann.run("disable", "notes")
    assert [path.read_text() for path in ann.data.glob("rescues/*/files/SKILL.md")] == ["an edit"]
    ann.project = ann.project.rename(ann.home / "moved")
    repo.commit({"notes/SKILL.md": skill_md("notes", "second")})
    ann.run("sync")
    assert "skillsync enable notes" in ann.run("install", "--frozen").err
    assert not ann.installed("notes").exists() and ann.git("status", "--porcelain") == ""
    rows = ann.json("status", "--check")
    assert {(row["state"], row["disabled"]) for row in rows} == {("missing", True)}

    ann.run("enable", "notes")
    assert ann.body("notes") == ann.body("notes", ".agents") == "first"
    assert (ann.installed("notes") / "saved/log.txt").read_text() == "kept"
    assert ann.git("status", "--porcelain") == ""


def test_a_team_skill_from_inside_a_project_and_a_yank_meanwhile(ann, team):
    ann.publish("notes", "first")
    ann.publish("notes", "second")
    ann.run("join", team, "--no-daemon")
    assert "every folder" in ann.run("disable", "notes").err
    ann.run("yank", "notes@r2", "--reason", "Bad")
    ann.run("sync", "-g")
    copy = ann.home / ".claude/skills/notes"
    assert not copy.exists() and "notes" not in ann.run("session-start").out
    ann.run("enable", "notes")
    assert "first" in (copy / "SKILL.md").read_text()
    told = json.loads(ann.run("session-start").out)["hookSpecificOutput"]["additionalContext"]
    assert told.endswith('- notes r3 by "Ann" (user, in place of the yanked r2)')


def test_dependants_edits_uninstalling_and_vendoring(ann, repo):
    needs = "---\nname: top\ndescription: Top.\nmetadata:\n  requires: base\n---\n"
    repo.commit({"base/SKILL.md": skill_md("base"), "top/SKILL.md": needs})
    ann.run("install", "top", "--from", repo, "--target", "claude")
    assert "`skillsync disable base top`" in ann.run("disable", "base", code=1).err
    ann.run("disable", "base", "top")
    assert "top" in ann.run("enable", "top").out and ann.installed("base").exists()
    ann.run("disable", "top")
    ann.run("uninstall", "top")
    ann.run("install", "top", "--from", repo)
    ann.run("edit", "top")
    assert "edit that is not published" in ann.run("disable", "top", code=1).err
    manifest = ann.project / "skillsync.toml"
    manifest.write_text(f"vendor = true\n{manifest.read_text()}")
    assert "top is vendored" in ann.run("disable", "top", code=1).err
