from tests.harness import skill_md


def test_revert_is_a_new_revision_with_old_content(ann, bob, team):
    first = ann.publish("a", "One")
    ann.publish("a", "Two", {"extra": "Text"})
    assert bob.json("revert", "a@r1", "--dry-run")[0]["commit"] is None
    (third,) = bob.json("revert", "a@r1")
    assert (third["revision"], third["tree"], third["author"]) == (3, first["tree"], bob.author)
    assert bob.json("revert", "a@r1")[0]["action"] == "unchanged"
    assert "say which revision" in bob.run("revert", "a", code=2).err


def test_an_unpublished_skill_keeps_its_history_and_place(ann, bob, team):
    ann.publish("a", "One", None, None, "--folder", "web")
    assert len(bob.json("unpublish", "a", "a")) == 1
    assert f"unpublished by {bob.author}" in ann.run("show", "a", code=1).err
    assert "already unpublished" in ann.run("unpublish", "a", code=1).err
    back = ann.run("publish", ann.skill("a", "Two"))
    assert "a r2 to team (web/a)" in back.out
    assert f"{bob.author} unpublished" in back.err
    assert [entry["revision"] for entry in ann.json("log", "a")] == [2, None, 1]


def test_a_revert_to_the_root_does_not_wipe_what_is_there_now(ann, repo):
    repo.commit({"SKILL.md": skill_md("a")})
    head = repo.commit({"SKILL.md": None, "README": "Something else now"})
    ann.run("registry", "add", "one", repo)
    assert "not a skill" in ann.run("revert", "a@r1", code=1).err
    assert repo.git("rev-parse", "HEAD") == head
