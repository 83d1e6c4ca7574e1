import pytest

from tests.harness import eventually, read, write


@pytest.fixture
def proposed(ann, bob, team):
    ann.publish("a", files={"x.md": "x", "y.md": "y"})
    bob.run("install", "a", "--target", "claude")
    bob.run("edit", "a")
    write(bob.installed("a"), {"x.md": "better", "new.md": "n"})
    (outcome,) = bob.json("publish", "a", "--propose", "--include", "new.md")
    return outcome["proposal"]["id"]


def state(machine):
    machine.run("sync")
    return machine.json("status")[0]["state"]


def test_an_edited_copy_stays_until_its_proposal_is_merged(ann, bob, proposed):
    ann.publish("a", files={"y.md": "meanwhile"})
    assert state(bob) == "editing" and (bob.installed("a") / "x.md").read_text() == "better"
    ann.run("proposals", "accept", proposed)
    assert state(bob) == "ok"
    texts = {path: data.decode() for path, (data, _) in read(bob.installed("a")).items()}
    assert texts.items() >= {"x.md": "better", "y.md": "meanwhile", "new.md": "n"}.items()
    assert bob.json("rescue", "list") == []


def test_work_done_since_the_proposal_keeps_the_copy_open(ann, bob, proposed):
    write(bob.installed("a"), {"y.md": "more work"})
    ann.run("proposals", "accept", proposed)
    assert state(bob) == "editing" and (bob.installed("a") / "y.md").read_text() == "more work"


def test_the_author_learns_of_a_rejection_and_gets_the_work_back(ann, bob, proposed):
    ann.run("proposals", "reject", proposed, "-m", "Too vague")
    assert "Too vague" in bob.run("sync", "--dry-run").err
    assert "rejected by Ann" in bob.run("sync").err
    [copy] = bob.json("status")
    assert copy["state"] == "ok" and "Too vague" in copy["proposal"]
    assert read(bob.installed("a")).keys() == {"SKILL.md", "x.md", "y.md"}
    assert "Too vague" in bob.run("proposals", "list").out

    bob.run("edit", "a", "--rescued")
    assert state(bob) == "editing" and (bob.installed("a") / "x.md").read_text() == "better"

    [restored] = ann.json("proposals", "restore", proposed, "back")
    assert read(ann.project / "back/a") == read(bob.installed("a")) and restored["base"] == "r1"
    assert "is taken" in ann.run("proposals", "restore", proposed, "back", code=1).err
    assert ann.json("publish", "back/a", "--propose", "--base", "r1")[0]["proposal"]


def test_only_a_registry_that_answers_can_end_a_proposal(bob, team, proposed):
    bob.git("branch", "-D", f"proposals/{proposed}", cwd=team)
    away = team.rename(team.with_name("away"))
    bob.run("sync", code=1)
    [copy] = bob.json("status")
    assert copy["state"] == "editing" and "waiting for review" in copy["proposal"]
    away.rename(team)
    with bob.daemon():
        eventually(lambda: (bob.installed("a") / "x.md").read_text() == "x")
    assert "without a recorded verdict" in bob.run("sync").err


def test_work_done_since_a_rejected_proposal_keeps_the_copy_open(ann, bob, team, proposed):
    ann.git("config", "receive.advertiseAtomic", "false", cwd=team)
    write(bob.installed("a"), {"y.md": "more work"})
    ann.run("proposals", "reject", proposed, "--reason", "No")
    bob.project = bob.project.rename(bob.home / "moved")
    assert "worked on it since" in bob.run("sync").err
    assert bob.json("status")[0]["state"] == "editing"
