import codecs
import os
from pathlib import Path

import pytest

from skillsync.skill import folder
from skillsync.support.errors import BadSkill
from tests.harness import skill_md, write

SKILL = {"SKILL.md": skill_md("a")}
NAMES = ["a.log", "keep.log", "a.md", "#x", "é.txt", "out/a.md", "out/keep.md", "doc/out/a.log"]
NAMES += ["doc/a.md", "doc/b.txt", "doc/deep/c.txt"]


@pytest.mark.parametrize(
    "rules",
    [
        "*.log\n!keep.log",
        "/out\n",
        "out/\n!out/keep.md",
        "out/*\n!out/keep.md",
        "out/**\n!out/keep.md",
        "*\n!*/\n!*.md",
        "*.txt\n!doc/",
        "*\n!doc\n!SKILL.md",
        "doc/**/*.txt",
        "**/out",
        "?.txt",
        "doc/*/",
        "[^a]*.*\n!**/deep/**",
        "\ufeff*.log\r\n\\#x\r\né.txt  \r\n",
        "!\n[z-a]\n[\nbad\\\n/\n*.log",
    ],
)
def test_ignore_files_mean_what_they_mean_to_git(repo, rules):
    ignores = {".gitignore": rules, "doc/deep/.gitignore": "!c.txt\n"}
    write(repo.path, SKILL | dict.fromkeys(NAMES, "x") | ignores)
    kept = repo.git("ls-files", "-z", "--others", "--exclude-standard").strip("\0").split("\0")
    assert set(folder.read(repo.path).files) == {"SKILL.md", *kept}


def test_junk_stays_out_and_is_listed(tmp_path):
    junk = [".DS_Store", ".env", ".env.local", ".skillsync.json", "a.pyc", "draft.md"]
    kept = SKILL | {".env.example": "", ".skillignore": "draft.md\nSKILL.md\n".encode("utf-16")}
    skill = folder.read(write(tmp_path, kept | dict.fromkeys([*junk, "s/node_modules/x"], "")))
    assert set(skill.files) == set(kept)
    assert skill.left_out == [*junk, "s/node_modules/"]


def test_a_link_cannot_bring_in_a_secret(tmp_path):
    with pytest.raises(BadSkill, match="symlink settings points to nothing"):
        folder.read(write(tmp_path, SKILL | {".env": "KEY=1", "settings": Path(".env")}))


def test_an_absolute_link_inside_becomes_a_file(tmp_path):
    skill = folder.read(write(tmp_path, SKILL | {"doc/copy": tmp_path / "SKILL.md"}))
    assert skill.files["doc/copy"] == skill.files["SKILL.md"]


def test_a_pipe_is_refused_rather_than_read(tmp_path):
    os.mkfifo(write(tmp_path, SKILL) / "pipe")
    with pytest.raises(BadSkill, match="pipe is not a regular file"):
        folder.read(tmp_path)


def test_links_neither_hide_nor_repeat_skills(tmp_path):
    outside = write(tmp_path / "outside", SKILL)
    links = {"alias": Path("skills"), "first": Path("skills/a"), "loop": Path("loop")}
    files = {"skills/a/SKILL.md": "", "skills/a/inner/SKILL.md": "", "docs/skill.md": "# A page"}
    root = write(tmp_path / "root", links | files | {"linked": outside, "up": Path("..")})
    assert folder.discover(root) == [root / "linked", root / "skills/a"]


@pytest.mark.parametrize("marks", [1, 2])
def test_mending_changes_only_the_mark_and_the_file_name(tmp_path, marks):
    data = skill_md("a").replace("\n", "\r\n").encode() + b"caf\xe9"
    files, mends = folder.read(
        write(tmp_path, {"skill.md": codecs.BOM_UTF8 * marks + data})
    ).mended()
    assert {path: file.data for path, file in files.items()} == {"SKILL.md": data}
    assert len(mends) == 2
