"""A yank of the newest revision puts the last good content back on the branch."""

import pytest

from tests.harness import Repo, skill_md, write


@pytest.fixture
def clone(ann, team, tmp_path):
    """Plain Git beside the registry. Calling it commits files and pushes them."""
    work = Repo(tmp_path / "clone", ann)

    def change(files=None, *moved):
        work.git("pull", "-q", team, "main")
        if moved:
            work.git("mv", *moved)
        work.commit(files)
        work.git("push", "-q", team, "main")

    return change


def branch(person, team, folder="skills"):
    return person.git("show", f"HEAD:{folder}/a/SKILL.md", cwd=team).split()[-1]


def test_a_later_plain_commit_does_not_deliver_the_yanked_text(ann, bob, team, clone):
    ann.publish("a", "good")
    ann.publish("a", "bad")
    bob.run("install", "a", "--target", "claude")
    assert ann.json("yank", "a@r2", "--reason", "Wrong")["restored"] == 1
    clone({"skills/a/notes.md": "A note"})
    bob.run("sync")
    assert bob.body("a") == "good" and (bob.installed("a") / "notes.md").exists()


def test_undoing_undoes_both(ann, bob, team):
    for body in ("one", "two", "three"):
        ann.publish("a", body)
    ann.run("yank", "a@r3", "--reason", "Wrong")
    assert branch(ann, team) == "two"
    ann.run("yank", "a@r2", "--reason", "Wrong too")
    assert branch(ann, team) == "one"
    ann.run("yank", "a@r3", "--undo")
    assert branch(ann, team) == "three"
    bob.run("install", "a", "--target", "claude")
    assert bob.body("a") == "three"


def test_later_work_is_left_alone(ann, team):
    for body in ("one", "two"):
        ann.publish("a", body)
    ann.run("yank", "a@r2", "--reason", "Wrong")
    ann.publish("a", "mended")
    assert ann.json("yank", "a@r2", "--undo")["restored"] is None
    assert ann.json("yank", "a@r1", "--reason", "Old")["restored"] is None
    assert branch(ann, team) == "mended"


def test_a_draft_that_still_holds_the_yanked_change_is_refused(ann, team):
    ann.publish("a", "Good.")
    ann.publish("a", "Good.\nBad.")
    ann.run("yank", "a@r2", "--reason", "Wrong")
    draft = ann.skill("a", "Good.\nBad.\nMore.")
    for more in ([], ["--base", "r3"], ["--propose"]):
        assert "r2 was yanked" in ann.run("publish", draft, *more, code=1).err
    assert branch(ann, team) == "Good."


def test_so_is_an_edit_unless_it_mends_that_change(ann, bob, team):
    ann.publish("a", "Good.\nSecond.")
    ann.publish("a", "Bad.\nSecond.")
    bob.run("install", "a", "--target", "claude")
    bob.run("edit", "a")
    ann.run("yank", "a@r2", "--reason", "Wrong")
    write(bob.installed("a"), {"SKILL.md": skill_md("a", "Bad.\nMine.")})
    assert "r2 was yanked" in bob.run("publish", "a", code=1).err
    write(bob.installed("a"), {"SKILL.md": skill_md("a", "Mended.\nMine.")})
    bob.run("publish", "a")


def test_a_persons_own_return_to_old_content_is_work(ann, team, clone):
    ann.publish("a", "one")
    ann.publish("a", "two")
    clone({"skills/a/SKILL.md": skill_md("a", "one"), "registry.toml": "format = 1\n"})
    assert "r3 since" in ann.run("publish", ann.skill("a", "three"), code=1).err


def test_content_from_before_a_move_is_never_restored(ann, team, clone):
    ann.run("publish", ann.skill("a", "private"), "--folder", "hidden")
    clone({"open/a/SKILL.md": skill_md("a", "bad")}, "hidden", "open")
    assert "the branch still holds the text" in ann.run("yank", "a@r2", "--reason", "Wrong").err
    assert branch(ann, team, "open") == "bad"


def test_nor_is_content_that_was_moved_away_to_hide_it(ann, team, clone):
    ann.run("publish", ann.skill("a", "private"), "--folder", "open")
    clone({}, "open", "hidden")
    clone({"open/a/SKILL.md": skill_md("a", "bad")}, "hidden", "open")
    assert ann.json("yank", "a@r2", "--reason", "Wrong")["restored"] is None


def test_with_nothing_to_restore_it_says_so(ann, team):
    ann.publish("a", "bad")
    assert "the branch still holds the text" in ann.run("yank", "a@r1", "--reason", "Wrong").err


def test_a_waiting_proposal_cannot_bring_a_yanked_change_back(ann, bob, team):
    ann.publish("a", "good")
    waiting = bob.publish("a", "bad", {"more.md": "More"}, None, "--propose")["proposal"]["id"]
    ann.publish("a", "bad")
    ann.run("yank", "a@r2", "--reason", "Wrong")
    assert "r2 was yanked" in ann.run("proposals", "accept", waiting, code=1).err
    undoing = ann.json("yank", "a@r2", "--undo", "--propose")["proposal"]["id"]
    ann.run("proposals", "accept", undoing)
    assert branch(ann, team) == "bad"


def test_an_undone_yank_is_someones_work_again(ann, bob, team):
    ann.publish("a", "one")
    bob.publish("a", "two", None, None, "--base", "r1")
    ann.run("yank", "a@r2", "--reason", "Wrong")
    ann.run("yank", "a@r2", "--undo")
    assert "Bob" in ann.run("publish", draft := ann.skill("a", "one\nstale"), code=1).err
    assert "Bob" in ann.run("publish", draft.rename(ann.home / "moved"), code=1).err


def test_an_undone_yank_gives_its_version_back_to_ranges(ann, team):
    ann.publish("a", "one", None, "1.1.0")
    ann.publish("a", "major", None, "2.0.0")
    ann.run("yank", "a@r2", "--reason", "Too early")
    ann.publish("a", "fix", None, "1.2.0")
    ann.run("yank", "a@r2", "--undo")
    assert ann.json("show", "a@>=1")["version"] == "2.0.0"
