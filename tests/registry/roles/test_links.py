"""Roles and content checks follow symlinks to what they lead to."""

from pathlib import Path

from tests.harness import skill_md
from tests.registry.roles.world import SCRIPT, requiring


def test_a_link_needs_the_right_to_read_its_target_and_an_owner_for_scripts(world):
    world.work.commit({"team/prose/theirs.md": Path("../../other/theirs/SKILL.md")})
    assert "linking to other/theirs/SKILL.md needs a reader" in world.guard("editor")
    world.work.commit({"team/prose/theirs.md": Path("../loose/notes.txt")})
    assert world.guard("editor") != ""  # each commit is judged
    world.work.git("reset", "-q", "--hard", world.base)
    world.work.commit({"team/prose/more.txt": Path("../loose/notes.txt")})
    assert world.guard("editor") == ""
    world.work.commit({"team/prose/more.txt": Path("../tool/run.sh")})
    assert "which has scripts" in world.guard("editor") and world.guard("owner") == ""


def test_a_change_to_a_target_is_a_change_to_each_skill_that_links_to_it(world):
    world.given({"other/theirs/notes.md": Path("../../team/prose/notes.txt")})
    world.work.commit({"team/prose/SKILL.md": skill_md("prose", "Third.")})
    assert world.guard("editor") == ""
    world.work.commit({"team/prose/notes.txt": "Changed"})
    said = world.guard("editor")
    assert "that a skill links to" in said and "theirs" not in said
    assert "publishing theirs through its symlink needs an editor" in world.check("reader")
    assert world.guard("owner") == ""
    world.work.commit({"team/prose/notes.txt": SCRIPT})
    assert "that a skill links to" in world.guard("owner") and world.guard("root") == ""


def test_hidden_text_in_a_target_is_found_and_so_are_scripts_in_a_later_push(world):
    world.given(
        {
            "team/prose/more.txt": Path("../loose/notes.txt"),
            "other/theirs/go": Path("../../team/tool/run.sh"),
        }
    )
    world.work.commit({"team/loose/notes.txt": "A\u202eB"})
    assert "bidirectional override" in world.guard("root")
    world.work.git("reset", "-q", "--hard", world.base)
    world.work.commit({"team/prose/SKILL.md": requiring("prose", "theirs")})
    for _ in range(2):  # the second time, the guard's index is from an earlier run
        assert "requires theirs, with scripts" in world.guard("editor")
