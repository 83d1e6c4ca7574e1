"""list, show, diff, and each form of @WHICH."""

import base64

import pytest

from tests.harness import skill_md, write

KEYS = "name description registry path revision version commit author authors date"


@pytest.fixture
def commits(ann, team, repo):
    made = [
        repo.commit({"web/a/SKILL.md": skill_md("a", f"Body {version}", version)})
        for version in ("1.0.0", "1.2", "2.0.0")
    ]
    repo.commit({"ops/b/SKILL.md": skill_md("b"), "ops/b/logo.png": b"\xff\0", "bad/SKILL.md": ""})
    repo.git("tag", "-a", "-m", "Stable", "release/stable", made[1])
    repo.git("tag", "r3", made[0])
    repo.git("checkout", "-qb", "topic/x")
    repo.commit({"web/a/SKILL.md": skill_md("a", "Draft"), "c/SKILL.md": skill_md("c")})
    repo.git("push", "-q", "--mirror", team)
    return made


def test_every_form_of_which(ann, commits):
    expected = {
        "team:web/a": 3,
        "a@r3": 3,
        "a@ref:r3": 1,
        "a@1.0.0": 1,
        "a@^1": 2,
        f"a@{commits[1][:10]}": 2,
        "a@release/stable": 2,
        "a@main": 3,
        "a@topic/x": None,
        "c@topic/x": None,
    }
    assert {ref: ann.json("show", ref)["revision"] for ref in expected} == expected
    assert "has no revision" in ann.run("show", "a@r9", code=1).err
    assert "does not exist at" in ann.run("show", "b@release/stable", code=1).err


def test_list_names_the_broken_and_filters_by_folder(ann, commits):
    ran = ann.run("list", "--json", "--folder", ".")
    assert [skill["name"] for skill in ran.json] == ["a", "b"]
    assert set(KEYS.split()) <= ran.json[0].keys()
    assert "skipped bad" in ran.err
    rows = ann.run("list", "--folder", "web/").out.splitlines()[1:]
    assert [row.split()[:4] for row in rows] == [["a", "r3", "2.0.0", "Ann"]]


def test_show_prints_the_skill_or_one_exact_file(ann, commits):
    assert "Body 1.2" in ann.run("show", "a@r2").out
    assert ann.run("show", "b", "--file", "logo.png").stdout == b"\xff\0"
    assert (
        base64.b64decode(ann.json("show", "b", "--file", "logo.png")["content_base64"]) == b"\xff\0"
    )
    assert "Did you mean logo.png" in ann.run("show", "b", "--file", "logo.pn", code=1).err


def test_diff_compares_revisions_and_folders(ann, commits):
    assert "-Body 1.2\n+Body 2.0.0\n" in ann.run("diff", "a").out
    assert "-Body 1.0.0\n+Body 2.0.0\n" in ann.run("diff", "a@r1", "a").out
    changes = ann.json("diff", "b", ann.skill("b", files={".env": "Junk"}))
    assert [(c["path"], c["change"]) for c in changes] == [("logo.png", "removed")]
    assert [c["change"] for c in ann.json("diff", ann.skill("new"))] == ["added"]
    assert "./typo is not a folder" in ann.run("diff", "a", "./typo", code=1).err


def test_a_name_that_fits_two_skills_lists_both(ann):
    write(ann.project, {"x/a/SKILL.md": skill_md("a", "X"), "y/a/SKILL.md": skill_md("a", "Y")})
    ran = ann.run("show", "a", "--from", ann.project / "..", code=1)
    assert "x/a and " in ran.err
    assert "y/a" in ran.err
    assert ann.json("show", "y/a", "--from", ann.home)["content"] == skill_md("a", "Y")
