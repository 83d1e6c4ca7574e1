"""Renaming and moving: what the registry keeps, and who may do it."""

from tests.harness import Repo, read, skill_md, write


def needing(name, requires):
    return f"---\nname: {name}\ndescription: Uses.\nmetadata:\n  requires: {requires}\n---\nGo.\n"


def test_a_renamed_skill_keeps_its_history_yanks_and_outcomes(ann, bob, team):
    ann.publish("old", "one")
    bob.run("publish", bob.skill("old", "bad"), "--base", "r1")
    ann.run("yank", "old@r2", "--reason", "Wrong")  # r3 restores r1
    ann.run("outcome", "old@r1", "--success")
    assert "Would rename old to new r4" in ann.run("rename", "old", "new", "--dry-run").out
    renamed = ann.json("rename", "old", "new")
    assert (renamed["revision"], renamed["path"], renamed["uses"]) == (4, "skills/new", 1)
    assert ann.json("rename", "old", "new")["action"] == "unchanged"

    log = bob.json("log", "new")
    assert [(one["revision"], one["yanked"]) for one in log] == [
        *((4, None), (3, None), (2, "Wrong"), (1, None))
    ]
    assert log[2]["author"] == bob.author and log[0]["files"] == ["SKILL.md"]
    assert [(one["name"], one["revision"]) for one in bob.json("log")] == [
        *(("new", 4), ("old", 3), ("old", 2), ("old", 1))
    ]
    assert "old is now called new" in bob.run("show", "old").err
    assert "Wrong" in bob.run("install", "new@r2", code=1).err
    assert "was renamed to new by Ann" in bob.run("publish", bob.skill("old", "x"), code=1).err
    assert "is now new" in bob.run("unpublish", "old", code=1).err

    ann.publish("new", "five", None, None, "--replace")
    assert ann.json("revert", "new@r1")[0]["revision"] == 6
    assert "name: new" in ann.run("show", "new", "--file", "SKILL.md").out
    assert ann.json("rename", "new", "old")["revision"] == 7
    assert [one["revision"] for one in bob.json("log", "new")] == [7, 6, 5, 4, 3, 2, 1]
    assert [one["revision"] for one in bob.json("log")] == [7, 6, 5, 4, 3, 2, 1]


def test_collections_and_dependants_follow_a_rename_and_a_move(ann, tmp_path):
    repo = Repo(tmp_path / "kit", ann)
    sets = '[collections]\nnamed = ["ops/old", "ops/tool"]\nwhole = ["ops/*"]\n'
    skills = {"ops/old/SKILL.md": skill_md("old"), "ops/tool/SKILL.md": skill_md("tool")}
    repo.commit(skills | {"user/SKILL.md": needing("user", "old, ops/tool"), "registry.toml": sets})
    ann.run("registry", "add", "kit", repo)
    assert "get new in its place: user" in ann.run("rename", "old", "new").err
    moved = ann.run("rename", "tool", "dev/")
    assert "Moved tool to kit (dev/tool)" in moved.out
    assert "leaves the collection whole" in moved.err and "named" not in moved.err
    assert "was the name of new" in ann.run("rename", "tool", "old", code=1).err
    assert "required by user" in ann.run("unpublish", "new", code=1).err

    ann.run("install", "user")
    assert ann.locked()["user"]["dependencies"] == ["new", "ops/tool"]
    ann.run("uninstall", "--all")
    ann.run("install", "--collection", "named")
    assert list(ann.locked()) == ["new", "tool"]


def test_a_rename_needs_the_skills_own_role_and_gives_no_way_round_another(ann, bob, team):
    for name in ("own", "shared"):
        ann.publish(name, "one", None, None, "--folder", "ops")
    user = write(ann.home / "user", {"SKILL.md": needing("user", "own")})
    ann.run("publish", user, "--folder", "core")
    ann.run("access", "grant", "ann@example.com", "owner")
    ann.run("access", "grant", "bob@example.com", "owner", "--folder", "ops/own")
    ann.run("access", "grant", "bob@example.com", "owner", "--folder", "bob")
    assert "needs an editor" in bob.run("rename", "shared", "mine", code=1).err
    assert "keeps its name" in bob.run("rename", "own", "mine").err
    assert bob.json("show", "mine")["path"] == "ops/own"
    scripted = bob.skill("mine", "two", {"run.sh": "#!/bin/sh\n"})
    assert "gives scripts to the users" in bob.run("publish", scripted, "--replace", code=1).err

    # Saying so in a SKILL.md takes nobody's subscribers.
    claim = "---\nname: thief\ndescription: x\nmetadata:\n  renamed-from: shared\n---\n"
    bob.run("publish", write(bob.home / "thief", {"SKILL.md": claim}), "--folder", "bob")
    ann.run("unpublish", "shared")
    assert "unpublished" in bob.run("install", "shared", code=1).err


def test_only_the_name_and_its_record_change_in_a_file_as_people_save_it(ann, tmp_path):
    repo = Repo(tmp_path / "kit", ann)
    head = "\ufeff---\r\nname: 'Old' \r\ndescription: x\r\nmetadata:\r\n    tags: a\r\n"
    repo.commit({"old/SKILL.md": f"{head}---\r\nname: old\r\n", "old/run.sh": "#!/bin/sh\n"})
    before = read(repo.path / "old")
    ann.run("registry", "add", "kit", repo)
    ann.run("rename", "old", "New Name")
    assert (repo.path / "new-name/SKILL.md").read_bytes().decode() == (
        "\ufeff---\r\nname: new-name\r\ndescription: x\r\nmetadata:\r\n"
        '    renamed-from: "old"\r\n    tags: a\r\n---\r\nname: old\r\n'
    )
    assert read(repo.path / "new-name")["run.sh"] == before["run.sh"]


def test_a_fork_follows_a_rename_on_either_side(ann, team, tmp_path):
    upstream = Repo(tmp_path / "oss", ann)
    upstream.commit({"tool/SKILL.md": skill_md("tool")})
    ann.run("registry", "add", "oss", upstream)
    ann.run("fork", "oss:tool", "--to", "team")
    ann.run("rename", "team:tool", "ours")
    ann.run("rename", "oss:tool", "theirs")
    upstream.commit({"theirs/fix.md": "Fixed"})
    ann.run("fork", "--update")
    assert ann.run("show", "ours", "--file", "fix.md").out == "Fixed"
