import pytest

from tests.harness import read, write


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
