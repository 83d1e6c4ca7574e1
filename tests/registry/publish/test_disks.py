"""Publishing from disks as they are: environments, Finder's files, spellings, modes and links."""

import shutil
from pathlib import Path

import pytest

from skillsync.registry.publish.selection import Selector
from skillsync.skill import folder
from skillsync.skill.boundary import Boundary
from skillsync.support.errors import BadSkill
from tests.harness import AS_MAC, skill_md, write

SKILL = {"skills/a/SKILL.md": skill_md("a")}


def published(person, team):
    """Return whether each published file of the skill `a` is executable."""
    listed = person.git("ls-tree", "-rz", "main:skills/a", cwd=team).strip("\0").split("\0")
    return {line.partition("\t")[2]: line.startswith("100755") for line in listed}


def make_all_executable(root):
    for path in root.rglob("*"):
        path.chmod(0o755)


def test_environments_and_finders_icon_stay_out(ann, team):
    ann.publish("a", files={"tools/notes.md": "Old", "venv/guide.md": "Not one"})
    python = {"pyvenv.cfg": "", "bin/python": Path("/usr/bin/python3"), "lib/SKILL.md": ""}
    files = {f"{name}/{path}": one for name in ("tools", "e3") for path, one in python.items()}
    said = ann.run("publish", ann.skill("a", "New", files | {"Icon\r": ""})).err
    assert "left out e3/, tools/bin/" in said
    assert set(published(ann, team)) == {"SKILL.md", "tools/notes.md", "venv/guide.md"}
    assert folder.discover(write(ann.home / "env", python).parent) == [ann.home / "work/a"]


@pytest.mark.skipif(AS_MAC, reason="there, new names are composed too")
def test_a_published_name_keeps_its_unicode_form(ann, team):
    ann.publish("a", files={"r\xe9f/caf\xe9.md": "1", "ne\u0301.md": "2"})
    shutil.rmtree(ann.home / "work")
    files = {"re\u0301f/cafe\u0301.md": "1", "n\xe9.md": "2"}
    assert ann.publish("a", files=files)["revision"] == 1
    ann.publish("a", files={"re\u0301f/new.md": "3", ".skillignore": "caf*"})
    expected = {"SKILL.md", ".skillignore", "r\xe9f/caf\xe9.md", "r\xe9f/new.md", "ne\u0301.md"}
    assert set(published(ann, team)) == expected


def test_without_modes_the_last_revision_and_the_marker_decide(ann, team):
    work = ann.skill("a", files={"tool": "binary", "lib.py": "#!python"})
    (work / "tool").chmod(0o755)
    (work / "lib.py").chmod(0o644)
    ann.run("publish", work)
    make_all_executable(write(work, {"new.sh": "#!sh", "new.md": "Text"}))
    ann.run("publish", work)
    expected = {"SKILL.md": False, "tool": True, "lib.py": False, "new.sh": True, "new.md": False}
    assert published(ann, team) == expected
    ann.run("install", "a")
    make_all_executable(ann.installed("a"))
    files = Selector().read(ann.installed("a")).files
    assert {path: file.executable for path, file in files.items()} == expected


def test_without_modes_gits_index_decides(ann, team, repo):
    repo.commit(SKILL | {"skills/a/tool": "binary", "skills/a/lib.py": "#!python"})
    repo.git("config", "core.fileMode", "false")
    repo.git("update-index", "--chmod=+x", "skills/a/tool", "--chmod=-x", "skills/a/lib.py")
    expected = {"SKILL.md": False, "tool": True, "lib.py": False}
    files = Selector().read(repo.path / "skills/a").files
    assert {path: file.executable for path, file in files.items()} == expected
    make_all_executable(repo.path / "skills")
    ann.run("publish", repo.path)
    assert published(ann, team) == expected


def test_links_bring_only_what_git_tracks_and_a_mirror_is_no_skill(ann, team, repo):
    shared = {"shared/style.md": "Brief", "shared/kit/go.sh": "#!sh", "shared/kit/kept.log": ""}
    links = {
        "shared/kit/again.md": Path("../style.md"),
        "skills/a/style.md": Path("../../shared/style.md"),
        "skills/a/kit": Path("../../shared/kit"),
        "skills/a/self.md": Path("../a/SKILL.md"),
        ".gemini/skills/a/SKILL.md": Path("../../../skills/a/SKILL.md"),
    }
    repo.commit(SKILL | shared | links | {".gitignore": "*.log"})
    write(repo.path, {"shared/kit/private.md": "Mine", "skills/a/x.log": Path("/nowhere")})
    said = ann.run("publish", repo.path).err
    assert "bring in shared/kit, shared/style.md" in said and "left out kit/private.md" in said
    plain = dict.fromkeys(
        ["SKILL.md", "self.md", "style.md", "kit/again.md", "kit/kept.log"], False
    )
    assert published(ann, team) == plain | {"kit/go.sh": True}
    assert ann.git("show", "main:skills/a/kit/again.md", cwd=team) == "Brief"
    assert folder.discover(repo.path / ".gemini") == [repo.path / ".gemini/skills/a"]


def test_other_links_are_refused_with_their_cause(repo):
    circle = {"one/next": Path("../two"), "two/next": Path("../one"), "ring": Path("ring")}
    repo.commit(SKILL | circle | {".env": "KEY=1", "out": Path("../outside.md")})
    write(repo.path, {"private.md": "Mine", "../outside.md": "Theirs"})
    causes = {
        "private.md": "private.md, which Git does not track",
        "../outside.md": "leaves the package and its Git repository",
        "out": "leaves the package and its Git repository",
        ".env": "never published",
        ".git/config": "never published",
        "gone": "points to nothing",
        **dict.fromkeys(["skills", ".", "one", "ring"], "loops"),
    }
    for target, cause in causes.items():
        write(repo.path, {"skills/a/link": Path("../..", target)})
        with pytest.raises(BadSkill, match=cause):
            Selector().read(repo.path / "skills/a")


def test_a_plain_folder_is_its_own_boundary(tmp_path):
    root = write(tmp_path.resolve(), SKILL | {"b.md": "B", "skills/a/b.md": Path("../../b.md")})

    def read(top):
        return folder.read(root / "skills/a", folder.Selection(boundary=Boundary(top)))

    assert read(root).files["b.md"].data == b"B"
    with pytest.raises(BadSkill, match="leaves the package and the source's folder"):
        read(root / "skills")
