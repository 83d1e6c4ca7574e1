from pathlib import Path

from tests.harness import Machine, skill_md

REQUEST = (None, None, "--request-id", "job-1")


def test_a_retry_replays_after_later_publishes_and_from_another_machine(ann, bob, team, tmp_path):
    first = ann.publish("a", "One", *REQUEST)
    bob.publish("a", "Two", None, None, "--base", "r1")
    laptop = Machine(tmp_path / "laptop", "ann")
    laptop.run("registry", "add", "team", team)
    for machine in (ann, laptop):
        assert machine.publish("a", "One", *REQUEST) == first | {"replayed": True}
    assert "has published a r2" in laptop.run("publish", laptop.skill("a", "Three"), code=1).err
    assert [entry["message"] for entry in bob.json("log")] == ["Publish a"] * 2


def test_an_unchanged_first_result_is_replayed_too(ann, bob, repo):
    repo.commit({"a/SKILL.md": skill_md("a", "One"), "a/link.md": Path("SKILL.md")})
    request = ("One", {"link.md": Path("SKILL.md")}, *REQUEST[1:], "--to", repo)
    first = ann.publish("a", *request)
    repo.commit({"a/SKILL.md": skill_md("a", "Two")})
    assert first["action"] == "unchanged"
    assert ann.publish("a", *request) == first | {"replayed": True}


def test_an_id_belongs_to_one_person_and_one_content(ann, bob, team):
    ann.publish("a", "One", *REQUEST)
    assert "already used" in ann.run("publish", ann.skill("a", "Two"), *REQUEST[2:], code=1).err
    assert bob.publish("b", "One", *REQUEST)["replayed"] is False
    assert "is empty" in ann.run("publish", ann.skill("a"), "--request-id", "", code=2).err
