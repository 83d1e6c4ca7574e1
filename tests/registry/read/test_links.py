"""Skills that share files through symlinks to elsewhere in their repository."""

import shutil
from pathlib import Path

import pytest

from tests.harness import read, skill_md, write

SCRIPT = "#!/bin/sh\n"


@pytest.fixture
def linked(ann, repo):
    """A registry whose `tidy` links to a file and a folder, with mirrors for two agents."""
    repo.commit(
        {
            "shared/style.md": "One",
            "shared/bin/run": SCRIPT,
            "shared/bin/guide.md": Path("../style.md"),
            "skills/tidy/SKILL.md": skill_md("tidy"),
            "skills/tidy/style.md": Path("../../shared/style.md"),
            "skills/tidy/bin": Path("../../shared/bin"),
            ".claude/skills/tidy/SKILL.md": Path("../../../skills/tidy/SKILL.md"),
            ".gemini/skills/gone/SKILL.md": Path("../../../skills/gone/SKILL.md"),
            ".agents/skills/tidy": Path("../../skills/tidy"),
        }
    )
    return repo


def test_links_become_real_content_and_a_change_to_their_target_is_a_revision(ann, bob, linked):
    ann.run("registry", "add", "team", linked)
    assert "skipped" not in ann.run("install", "--all", "--target", "claude").err
    first = read(ann.installed("tidy"))
    assert first == {
        "SKILL.md": (skill_md("tidy").encode(), False),
        "style.md": (b"One", False),
        "bin/guide.md": (b"One", False),
        "bin/run": (SCRIPT.encode(), True),
    }
    assert not any(path.is_symlink() for path in ann.installed("tidy").rglob("*"))

    linked.commit({"shared/unused.md": "Other"})
    linked.commit({"shared/style.md": "Two"}, author=bob.author)
    for name in ("skillsync.toml", "skillsync.lock"):
        shutil.copy(ann.project / name, bob.project)
    bob.run("install", "--frozen")
    assert read(bob.installed("tidy")) == first

    ann.run("sync")
    assert (ann.installed("tidy") / "style.md").read_text() == "Two"
    assert [one["author"] for one in ann.json("log", "tidy")] == [bob.author, ann.author]
    ann.run("yank", "tidy@r2", "--reason", "Wrong")
    ann.run("sync")
    assert read(ann.installed("tidy")) == first
    assert (linked.path / "skills/tidy/style.md").is_symlink()

    linked.commit({"shared/style.md": None})
    assert "points to nothing in the repository" in ann.run("update", code=1).err
    linked.commit({"shared/style.md": "Three"})
    ann.run("update")
    assert (ann.installed("tidy") / "bin/guide.md").read_text() == "Three"


def test_publishing_an_edit_keeps_the_links_whose_content_it_left_alone(ann, linked):
    def publish(files):
        ann.run("edit", "tidy")
        write(ann.installed("tidy"), files)
        said = ann.run("publish", "tidy").err
        return said, {path.name for path in linked.path.glob("skills/tidy/*") if path.is_symlink()}

    ann.trust(linked)
    ann.run("install", f"{linked}#:.claude/skills/tidy", "--target", "claude")
    assert publish({"SKILL.md": skill_md("tidy", "Two")})[1] == {"style.md", "bin"}
    said, links = publish({"style.md": "Mine"})
    assert links == {"bin"} and "own copy of style.md" in said
    assert (linked.path / "shared/style.md").read_text() == "One"
    assert [one["state"] for one in ann.json("status")] == ["ok"]


def test_a_fresh_clone_finds_its_base_through_links(ann, bob, team, linked):
    ann.run("publish", linked.path / "skills/tidy", "--to", team)
    linked.commit({"shared/style.md": "Two"})
    bob.git("clone", "-q", linked, "clone")
    assert bob.json("publish", "clone/skills/tidy")[0]["revision"] == 2


def test_a_yank_restores_the_skills_own_files_and_unpublishing_names_who_links(ann, linked):
    ann.run("registry", "add", "team", linked)
    linked.commit({"skills/tidy/SKILL.md": skill_md("tidy", "Bad")})
    ann.run("yank", "tidy@r2", "--reason", "Wrong")
    assert (linked.path / "skills/tidy/SKILL.md").read_text() == skill_md("tidy")
    assert (linked.path / "skills/tidy/style.md").is_symlink()
    linked.commit({"user/SKILL.md": skill_md("user"), "user/a.md": Path("../skills/tidy/SKILL.md")})
    assert "user (through a symlink)" in ann.run("unpublish", "tidy", code=1).err
