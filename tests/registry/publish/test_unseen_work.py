"""A publish with no known base never drops what its author has not seen."""

import pytest

from tests.harness import Repo, skill_md, write


def text(person, registry):
    return person.git("show", "HEAD:skills/a/SKILL.md", cwd=registry)


@pytest.fixture
def moved(ann, bob, team):
    """Ann's draft, moved after Bob has added a line to the skill."""
    ann.publish("a", "First.")
    bob.publish("a", "First.\nBob's line.", None, None, "--base", "r1")
    return ann.skill("a", "First.\nAnn's line.").rename(ann.home / "moved")


def test_a_moved_draft_says_what_would_go(ann, team, moved):
    refusal = ann.run("publish", moved, code=1).err
    assert "r2 by Bob" in refusal and "Bob's line." in refusal and "--replace" in refusal
    assert "Bob's line." in ann.on_terminal("publish", moved, typed="n\n", code=1)
    assert "Bob's line." in text(ann, team)
    ann.on_terminal("publish", moved, typed="y\n")
    assert "Ann's line." in text(ann, team)


def test_a_proposal_needs_no_base(ann, team, moved):
    ann.run("publish", moved, "--propose")
    assert "Bob's line." in text(ann, team)


def test_a_later_revision_of_my_own_does_not_hide_a_colleagues(ann, team, moved):
    ann.publish("a", "First.\nBob's line.\nMore.", None, None, "--base", "r2")
    assert "r2 by Bob" in ann.run("publish", moved, code=1).err


def test_my_own_work_may_be_replaced(ann, team):
    ann.publish("a", "First.")
    ann.run("publish", ann.skill("a", "Second.").rename(ann.home / "moved"))
    assert "Second." in text(ann, team)


@pytest.mark.parametrize("more", [[], ["--bump", "patch"]])
def test_ci_knows_its_base_from_the_folders_history(ann, bob, team, machine, tmp_path, more):
    source = Repo(tmp_path / "source", ann)

    def job(name, code=0):
        runner = machine(name)
        runner.git("clone", "-q", source, "checkout")
        return runner.run("publish", "checkout/a", "--to", team, *more, code=code)

    source.commit({"a/SKILL.md": skill_md("a", "One."), "a/.env": "KEY=1"})
    job("first")
    source.commit({"a/SKILL.md": skill_md("a", "Two.")})
    source.git("mv", "a", "b")
    source.commit()
    source.git("mv", "b", "a")
    source.commit({"a/SKILL.md": skill_md("a", "Three.")})
    job("second")
    assert "Three." in text(ann, team)

    bob.run("publish", write(bob.home / "a", {"SKILL.md": skill_md("a", "Bob's.")}), "--replace")
    source.commit({"a/SKILL.md": skill_md("a", "Four.")})
    assert "by Bob" in job("third", code=1).err
    assert "Bob's." in text(ann, team)


def test_an_old_job_cannot_roll_a_skill_back(ann, team, tmp_path):
    source = Repo(tmp_path / "source", ann)
    first = source.commit({"a/SKILL.md": skill_md("a", "One.")})
    ann.run("publish", source.path / "a")
    source.commit({"a/SKILL.md": skill_md("a", "Two.")})
    ann.run("publish", source.path / "a")
    source.git("checkout", "-q", first)
    ann.git("clone", "-q", source, "fresh")
    write(ann.project, {"fresh/a/late.md": "From a job that finished late."})
    for folder in (source.path / "a", "fresh/a"):
        assert "has published a r2 since" in ann.run("publish", folder, code=1).err


def test_another_branch_is_not_the_folder_that_was_published(ann, bob, team, tmp_path):
    source = Repo(tmp_path / "source", ann)
    source.commit({"a/SKILL.md": skill_md("a", "One.")})
    source.git("branch", "old")
    ann.run("publish", source.path / "a")
    bob.publish("a", "One.\nBob's.", None, None, "--base", "r1")
    source.commit({"a/SKILL.md": skill_md("a", "One.\nBob's.\nAnn's.")})
    ann.run("publish", source.path / "a", "--base", "r2")
    write(source.path, {"a/SKILL.md": skill_md("a", "One.\nBob's.\nAmended.")})
    source.git("commit", "-qa", "--amend", "-m", "Amended")
    ann.run("publish", source.path / "a")
    source.git("switch", "-q", "old")
    source.commit({"a/SKILL.md": skill_md("a", "Other.")})
    assert "by Bob" in ann.run("publish", source.path / "a", code=1).err


def test_a_shallow_checkout_is_told_how_to_show_its_base(ann, bob, team, tmp_path):
    source = Repo(tmp_path / "source", ann)
    source.commit({"a/SKILL.md": skill_md("a", "One.")})
    ann.run("publish", source.path / "a")
    source.commit({"a/SKILL.md": skill_md("a", "Two.")})
    bob.git("clone", "-q", "--depth=1", source.path.as_uri(), "job")
    assert "git fetch --unshallow" in bob.run("publish", "job/a", code=1).err
    bob.git("fetch", "-q", "--unshallow", cwd=bob.project / "job")
    bob.run("publish", "job/a")
