"""Names on a disk that ignores case and Unicode form, as a Mac's does. Elsewhere these skip."""

import os
import unicodedata

import pytest

from tests.harness import read, skill_md, write
from tests.workspace.scenes import install, status

NFC = "r\u00e9sum\u00e9"
NFD = unicodedata.normalize("NFD", NFC)


@pytest.fixture(autouse=True)
def insensitive_disk(tmp_path):
    if not (write(tmp_path / "probe", {NFC: ""}) / NFD.upper()).exists():
        pytest.skip("this disk tells case or Unicode forms apart")


def respell(path, name):
    path.rename(path.with_name("aside")).rename(path.with_name(name))


def test_an_update_may_change_only_the_case_of_names(ann, repo):
    repo.commit({"a/SKILL.md": skill_md("a"), "a/Docs/Guide.md": "one"})
    install(ann, repo, "a")
    write(ann.installed("a"), {"Docs/saved.txt": "mine", "Notes.md": "mine too"})
    repo.git("rm", "-rq", "a/Docs")
    repo.commit({"a/docs/guide.md": "two", "a/notes.md": "theirs"})
    ann.run("update")
    assert read(ann.installed("a")).keys() == {
        "SKILL.md",
        "notes.md",
        "docs/guide.md",
        "docs/saved.txt",
    }
    assert [one["changed"] for one in ann.json("rescue", "list")] == [["Notes.md"]]


def test_names_that_were_decomposed_are_no_edit(ann, repo):
    repo.commit({"a/SKILL.md": skill_md(NFC), f"a/{NFC}/{NFC}.md": "one"})
    install(ann, repo, NFC)
    copy = ann.installed(NFC)
    respell(copy / NFC / f"{NFC}.md", f"{NFD}.md")
    respell(copy / NFC, NFD)
    respell(copy, NFD)
    assert status(ann)[NFC]["state"] == "ok"
    ann.run("status", "--check")


@pytest.mark.parametrize("spelling", [NFD, NFC.upper()])
def test_a_respelt_copy_is_still_removed(ann, repo, spelling):
    repo.commit({"a/SKILL.md": skill_md(NFC), "b/SKILL.md": skill_md("b")})
    install(ann, repo, "b")
    before = {
        name: (ann.project / name).read_text() for name in ("skillsync.toml", "skillsync.lock")
    }
    install(ann, repo, NFC)
    respell(ann.installed(NFC), spelling)
    write(ann.project, before)
    ann.run("install")
    assert not ann.installed(NFC).exists()


def test_a_personal_skill_in_another_case_is_untouched(ann, repo):
    repo.commit({"a/SKILL.md": skill_md("review", "theirs")})
    write(ann.installed("Review"), {"SKILL.md": skill_md("review", "mine")})
    refusal = ann.run("install", "review", "--from", repo, "--target", "claude", code=1).err
    assert "unmanaged skill" in refusal and ann.body("Review") == "mine"


def test_a_target_that_is_respelt_in_the_manifest_keeps_its_copies(ann, repo):
    repo.commit({"a/SKILL.md": skill_md("a")})
    ann.run("install", "a", "--from", repo, "--target", "./Tools")
    manifest = ann.project / "skillsync.toml"
    manifest.write_text(manifest.read_text().replace("./Tools", "./tools"))
    ann.run("install")
    assert (ann.project / "tools/a/SKILL.md").exists()
    ann.run("status", "--check")


def test_a_source_is_not_its_own_target_under_another_spelling(ann):
    write(ann.project, {"skills/a/SKILL.md": skill_md("a")})
    assert "and also to" in ann.run("install", "./skills/a", "--target", "./Skills", code=1).err
    assert os.listdir(ann.project / "skills/a") == ["SKILL.md"]


def test_a_lower_case_skill_file_is_mended(ann, team):
    folder = write(ann.home / "a", {"skill.md": skill_md("a")})
    ann.run("publish", folder)
    assert "a/SKILL.md" in ann.git("ls-tree", "-r", "--name-only", "HEAD", cwd=team)
