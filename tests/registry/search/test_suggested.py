from tests.harness import Repo
from tests.registry.search.registries import skill


def on_github(machine, name, files):
    """The harness's `insteadOf` sends github.com to this folder."""
    Repo(machine.home / "no-network" / f"{name}.git", machine).commit(files)


def listed(machine):
    entries = machine.json("registry", "list")
    return {entry["name"]: (entry["default"], entry["trusted"]) for entry in entries}


def test_those_that_answer_are_added_as_public_and_searched_last(ann, repo):
    repo.commit(skill("review", "Look at a change", "Mind the tests."))
    ann.run("registry", "add", "anthropics", repo)
    assert "no suggested registry" in ann.run("registry", "add", "--suggested", code=1).err
    on_github(ann, "anthropics/skills", skill("review", "Review tests, and more tests"))
    on_github(ann, "obra/superpowers", skill("tdd", "Write tests before any of the code"))
    assert "Dry run" in ann.run("registry", "add", "--suggested", "--dry-run").out
    added = ann.run("registry", "add", "--suggested")
    assert "Added superpowers" in added.out and "left out google" in added.err
    assert listed(ann) == {
        "anthropics": (True, True),
        "anthropics-2": (False, False),
        "superpowers": (False, False),
    }
    hits = ann.json("search", "tests")
    assert [hit["registry"] for hit in hits] == ["anthropics", "anthropics-2", "superpowers"]

    ann.run("registry", "trust", "superpowers")
    again = ann.json("registry", "add", "--suggested")
    assert [(one["name"], one["trusted"]) for one in again] == [
        ("anthropics-2", False),
        ("superpowers", True),
    ]
    for wrong in (["name"], ["name", "--suggested"]):
        assert "either NAME and SOURCE" in ann.run("registry", "add", *wrong, code=2).err


def test_they_neither_become_the_default_nor_take_a_name(ann):
    on_github(ann, "anthropics/skills", skill("review", "Theirs") | skill("extra", "Theirs"))
    ann.run("registry", "add", "--suggested", "--offline")
    assert "of your own" in ann.run("install", "--all", code=1).err
    ann.publish("review", "Ours")
    assert listed(ann)["personal"] == (True, True)
    assert "left out" not in ann.run("install", "review").err
    assert ann.body("review") == "Ours"
    assert "left out" in ann.run("install", "extra").err
    ann.run("registry", "remove", "personal")
    assert set(listed(ann).values()) == {(False, False)}
