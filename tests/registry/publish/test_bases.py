"""A publish must not silently undo someone else's."""

from tests.harness import skill_md, write


def test_a_folders_last_publish_is_its_base(ann, bob, team):
    ann.publish("a", "One")
    bob.publish("a", "Bob's", None, None, "--base", "r1")
    folder = ann.skill("a", "Ann's")
    assert f"{bob.author} has published a r2" in ann.run("publish", folder, code=1).err
    ann.run("publish", folder, "--base", "r1", code=1)
    assert ann.json("publish", folder, "--base", "r2")[0]["revision"] == 3
    assert bob.publish("a", "Bob's again", None, None, "--replace")["revision"] == 4


def test_the_later_of_marker_and_last_publish_is_the_base(ann, bob, team):
    def edit(body, code=0):
        folder = write(bob.installed("a"), {"SKILL.md": skill_md("a", body)})
        return bob.run("publish", folder, code=code)

    ann.publish("a", "One")
    bob.run("install", "a")
    assert "replaces" not in edit("Two").err
    ann.run("revert", "a@r1")
    assert "has published a r3" in edit("Would undo the revert", code=1).err
    bob.run("update")
    assert "Published a r4" in edit("Four").out


def test_a_terminal_is_asked_when_the_base_is_unknown(ann, bob, team):
    ann.publish("a", "One")
    folder = bob.skill("a", "Two")
    assert "would remove 'One'" in bob.on_terminal("publish", folder, typed="n\n", code=1)
    assert "Published a r2" in bob.on_terminal("publish", folder, typed="y\n")


def test_a_line_that_was_brought_back_is_still_its_authors_work(ann, bob, team):
    def publish_from_elsewhere(body, code):
        folder = write(ann.home / f"elsewhere{code}" / "a", {"SKILL.md": skill_md("a", body)})
        return ann.run("publish", folder, code=code)

    bob.publish("a", "Bob's")
    ann.publish("a", "Ann's", None, None, "--replace")
    ann.publish("a", "Bob's\nAnn's")
    assert f"r1 by {bob.author}" in publish_from_elsewhere("Ann's", code=1).err
    assert "Published a r4" in publish_from_elsewhere("Bob's", code=0).out


def test_a_base_of_a_skill_that_is_not_there_is_refused(ann, team):
    assert "has no skill a" in ann.run("publish", ann.skill("a"), "--base", "r1", code=1).err
