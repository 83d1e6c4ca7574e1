"""What an editor of team/ might try with plain Git."""

import pytest

from tests.harness import skill_md
from tests.registry.roles.world import POLICY, SCRIPT, author, email, grant, requiring, yank

ADD_SCRIPT = {"team/prose/run.sh": SCRIPT}
PROMOTION = {"registry.toml": POLICY + grant(email("editor"), "owner", "team")}


def forged_author(work):
    work.commit(ADD_SCRIPT, author=author("root"))


def promotion_in_one_commit(work):
    work.commit(PROMOTION | ADD_SCRIPT)


def promotion_in_two_commits(work):
    work.commit(PROMOTION)
    work.commit(ADD_SCRIPT)


def rename_to_a_script(work):
    work.git("mv", "team/prose/notes.txt", "team/prose/notes.sh")
    work.commit()


def mode_change(work):
    (work.path / "team/prose/notes.txt").chmod(0o755)
    work.commit()


def merge_commit(work):
    work.git("switch", "-qc", "side")
    work.commit(ADD_SCRIPT, author=author("root"))
    work.git("switch", "-q", "main")
    work.git("merge", "-q", "--no-ff", "side")


def folder_move(work):
    work.git("mv", "team/tool", "team/moved")
    work.commit()


def skill_file_added_around(work):
    work.commit({"team/SKILL.md": skill_md("everything")})


def skill_file_removed(work):
    work.commit({"team/tool/SKILL.md": None})


@pytest.mark.parametrize(
    "trick",
    [
        *(forged_author, promotion_in_one_commit, promotion_in_two_commits, rename_to_a_script),
        *(mode_change, merge_commit, folder_move, skill_file_added_around, skill_file_removed),
    ],
)
def test_a_script_needs_an_owner_however_it_comes(world, trick):
    trick(world.work)
    assert "needs an owner of team/" in world.push("editor")
    assert "needs an owner of team/" in world.check("editor")
    assert not world.guard("root")


def test_a_script_in_an_intermediate_commit_would_be_a_revision(world):
    hidden = world.work.commit(ADD_SCRIPT)
    world.work.commit({"team/prose/run.sh": None})
    assert f"commit {hidden[:7]}: publishing prose, which has scripts" in world.push("editor")


@pytest.mark.parametrize(
    "files",
    [
        {"README.md": "Mine\n"},
        {"team/run.sh": SCRIPT},
        {"team/loose/SKILL.md": skill_md("loose")},
        {"team/prose/SKILL.md": None},
        {"registry.toml": f"{POLICY}# A remark\n"},
        {"registry.toml": POLICY.replace('["member@', '["owner@')},
        {"registry.toml": POLICY.replace('["root"]', '["root", "other"]')},
    ],
)
def test_what_lies_outside_skills_needs_an_owner_of_the_root(world, files):
    world.work.commit(files)
    assert "needs an owner of the root" in world.guard("owner")
    assert not world.guard("root")


@pytest.mark.parametrize(
    "path", [".github/CODEOWNERS", ".gitea/workflows/a.yml", "docs/CODEOWNERS"]
)
def test_a_skill_cannot_wrap_what_the_host_obeys(world, path):
    world.given({"registry.toml": POLICY + grant(email("editor"), "editor")})
    world.work.commit({".github/skills/fine/SKILL.md": skill_md("fine")})
    assert not world.guard("editor")
    world.work.git("reset", "-q", "--hard", world.base)
    world.work.commit({path: "*\n", f"{path.rpartition('/')[0]}/SKILL.md": skill_md("wrap")})
    assert "needs an owner of the root" in world.guard("editor")


def test_the_mode_of_the_policy_is_a_change(world):
    (world.work.path / "registry.toml").chmod(0o755)
    world.work.commit()
    assert "needs an owner of the root" in world.guard("owner")


def test_an_empty_commit_needs_an_editor(world):
    world.work.commit()
    for person in (None, "none", "reader"):
        assert "changes nothing needs an editor" in world.guard(person)
    assert not world.guard("editor")


@pytest.mark.parametrize(
    ("requirement", "refusal"),
    [
        ("theirs, tamed, prose@^1.2", None),
        ("other/middle", "tool, with scripts"),
        ("tamed@r1", "tamed@r1, with scripts"),
        ("elsewhere:theirs", "cannot be checked"),
        ("theirs@ref:proposals/mine", "cannot be checked"),
        ("theirs@1234abc", "cannot be checked"),
        ("team/*, prose@^1.2", "cannot be checked"),
        ("team/*", None),  # a note, which installs nothing
    ],
)
def test_a_new_dependency(world, requirement, refusal):
    world.work.commit({"team/prose/SKILL.md": requiring("prose", requirement)})
    for said in (world.guard("editor"), world.check("editor")):
        assert refusal in said if refusal else not said


def test_a_dependency_that_an_owner_added_leaves_the_skill_to_editors(world):
    world.work.commit({"other/middle/SKILL.md": f"{requiring('middle', 'tool')}More.\n"})
    assert not world.guard("member")


@pytest.mark.parametrize("folder", ["team/mine", "team/prose"])
@pytest.mark.parametrize("name", ["theirs", "gone"])
def test_taking_another_folders_name(world, folder, name):
    world.work.commit({f"{folder}/SKILL.md": skill_md(name)})
    for said in (world.guard("owner"), world.check("owner")):
        assert f"using the name {name}, which belongs to other/{name}" in said


def test_a_name_claimed_by_a_broken_skill_is_judged_when_it_is_mended(world):
    world.given({"team/prose/SKILL.md": "---\nname: later\n---\n"})
    world.given({"other/later/SKILL.md": skill_md("later")})
    world.work.commit({"team/prose/SKILL.md": skill_md("later")})
    assert "belongs to other/later" in world.guard("editor")


def test_yanking_is_judged_where_the_skill_is(world):
    world.work.commit({"registry.toml": POLICY + yank("theirs", world.tree("other/theirs"))})
    assert "yanking theirs needs an owner of other/theirs/" in world.guard("owner")
    world.plant()
    world.work.commit({"registry.toml": POLICY})
    assert "yanking theirs needs an owner" in world.guard("owner")


def test_yanking_what_the_same_push_brought(world):
    world.work.commit({"team/fresh/SKILL.md": skill_md("fresh")})
    world.work.commit({"registry.toml": POLICY + yank("fresh", world.tree("team/fresh"))})
    assert not world.guard("owner")
