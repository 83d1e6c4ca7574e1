"""Trees that Git itself would not make, installed with the real command."""

import os
from contextlib import chdir
from unittest import mock

import pytest

from skillsync.workspace.commands import operations
from skillsync.workspace.driver.job import InstallOptions
from skillsync.workspace.state import location
from tests.harness import read, skill_md

FILE, PROGRAM, LINK, FOLDER, SUBMODULE = "100644", "100755", "120000", "40000", "160000"
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 9\n"


class Forge:
    def __init__(self, repo):
        self.repo = repo

    def store(self, kind, data):
        return self.repo.git("hash-object", "-w", "--literally", "-t", kind, "--stdin", stdin=data)

    def file(self, name, data=b"x", mode=FILE):
        return mode, name, self.store("blob", data)

    def link(self, name, target):
        return self.file(name, target.encode(), LINK)

    def folder(self, name, *entries):
        ordered = sorted(entries, key=lambda e: e[1] + "/" * (e[0] == FOLDER))
        rows = (
            f"{mode} {entry}\0".encode(errors="surrogateescape") + bytes.fromhex(id)
            for mode, entry, id in ordered
        )
        return FOLDER, name, self.store("tree", b"".join(rows))

    def skill(self, name, *entries):
        return self.folder(name, self.file("SKILL.md", skill_md(name).encode()), *entries)

    def bomb(self, levels):
        """Ten to the power of `levels` files."""
        mode, _, id = self.file("x")
        for _ in range(levels):
            mode, _, id = self.folder("", *((mode, str(n), id) for n in range(10)))
        return mode, "bomb", id

    def commit(self, *entries):
        commit = self.repo.git("commit-tree", "-m", "Add", self.folder("", *entries)[2])
        self.repo.git("update-ref", "refs/heads/main", commit)


@pytest.fixture
def forge(repo):
    return Forge(repo)


def install_all(person, repo):
    ran = person.run("install", "--all", "--from", repo, "--target", "claude", code=None)
    skills = person.project / ".claude" / "skills"
    return {path.name for path in skills.glob("*") if path.is_dir()}, ran.err


def test_each_bad_skill_is_named_and_the_good_ones_install(ann, repo, forge):
    file, link, folder = forge.file, forge.link, forge.folder
    bad = {
        "dot-dot": ("would escape", folder("..", file("escaped"))),
        "dot": ("would escape", folder(".", file("escaped"))),
        "slash": ("would escape", file("../../escaped")),
        "absolute": ("would escape", file(f"{ann.home}/escaped")),
        "backslash": ("backslash", file("..\\escaped")),
        "not-utf8": ("invalid UTF-8", file("caf\udce9")),
        "git": (".git component", folder("sub", folder(".git", file("config")))),
        "git-case": (".git component", file(".GIT")),
        "git-ntfs": (".git component", file("GIT~1")),
        "git-dots": (".git component", file(".git. ")),
        "git-hfs": (".git component", file(".g\u200cit")),
        "case": ("collide", file("a.md"), file("A.md")),
        "case-folder": ("collide", file("doc"), folder("Doc", file("a"))),
        "form": ("collide", file("café"), file("cafe\u0301")),
        "twice": ("a appears twice", file("a", b"1"), file("a", b"2")),
        "twice-below": ("d/a appears twice", folder("d", file("a", b"1"), file("a", b"2"))),
        "link-and-folder": ("a appears twice", link("a", ".."), folder("a", file("escaped"))),
        "marker": ("is a marker", file(".skillsync.json", b"{}")),
        "marker-case": ("is a marker", file(".SkillSync.json", b"{}")),
        "link-up": ("a leaves the repository", link("a", "../../.gitconfig")),
        "link-to-nothing": ("to nothing in the repository", link("a", "../go\0ne")),
        "link-absolute": ("symlink a leaves", link("a", str(ann.home / ".gitconfig"))),
        "link-by-link": ("a leaves", link("a", "d/up/../.."), folder("d", link("up", ".."))),
        "dangling": ("symlink a points to nothing", link("a", "gone")),
        "loop": ("symlink a loops", link("a", "b"), link("b", "a")),
        "loop-folder": ("symlink d/up loops", folder("d", link("up", ".."))),
        "submodule": ("lib is a Git submodule", (SUBMODULE, "lib", "1" * 40)),
        "many": ("10,000 files", forge.bomb(5)),
    }
    forge.commit(
        *(forge.skill(name, *entries) for name, (_, *entries) in bad.items()),
        folder("broken", file("SKILL.md", b"no front matter")),
        folder("in-lfs", file("SKILL.md", POINTER)),
        folder("linked-away", link("SKILL.md", "../good/SKILL.md")),
        folder("one", forge.skill("rival", file("1")), forge.skill("twin")),
        folder("two", forge.skill("rival", file("2")), forge.skill("twin")),
        forge.skill("good"),
        link("stray", "gone"),
        (SUBMODULE, "vendor", "1" * 40),
    )
    installed, said = install_all(ann, repo)
    assert installed == {"good", "twin"}, said
    causes = {name: cause for name, (cause, *_) in bad.items()}
    causes |= {"broken": "no front matter", "in-lfs": "LFS"}
    assert len(said.splitlines()) < 10 and "linked-away" not in said
    assert all(name in said for name in causes)
    with chdir(ann.project), mock.patch.dict(os.environ, ann.env, clear=True):
        options = InstallOptions(dry_run=True)
        report = operations.install(location.find(), options, everything=True, source=str(repo))
    told = {problem.name: problem.error.message for problem in report.problems}
    for name, cause in (causes | {"rival": "two/rival"}).items():
        assert cause in told[name], told[name]
    assert not list(ann.home.parent.rglob("escaped"))


def test_a_name_twice_above_a_skill_does_not_stop_a_locked_install(ann, bob, repo, forge):
    twice = forge.file("a", b"1"), forge.file("a", b"2")
    forge.commit(*twice, forge.folder("skills", *twice, forge.skill("good")))
    installed, said = install_all(ann, repo)
    assert installed == {"good"} and "damaged" not in said, said
    for name in ("skillsync.toml", "skillsync.lock"):
        (bob.project / name).write_bytes((ann.project / name).read_bytes())
    bob.run("install", "--frozen")
    assert read(bob.installed("good")) == read(ann.installed("good"))


def test_links_inside_become_real_files(ann, repo, forge):
    scripts = forge.folder("scripts", forge.file("run", b"#!", PROGRAM))
    links = forge.link("bin", "scripts/"), forge.link("go", "./bin/../bin/run")
    forge.commit(forge.skill("good", scripts, *links, forge.file("Icon\r")))
    install_all(ann, repo)
    assert read(ann.installed("good")) == {
        "SKILL.md": (skill_md("good").encode(), False),
    } | dict.fromkeys(["scripts/run", "bin/run", "go"], (b"#!", True))
    assert not any(path.is_symlink() for path in ann.installed("good").rglob("*"))


def test_trees_that_repeat_themselves_without_end_hide_nothing(ann, repo, forge):
    mode, _, twins = forge.skill("twin")
    for _ in range(9):
        mode, _, twins = forge.folder("", *((mode, str(n), twins) for n in range(10)))
    forge.commit(
        *(forge.bomb(9), (mode, "twins", twins), forge.skill("huge", forge.bomb(9))),
        *(forge.skill("good"), forge.folder("..", forge.skill("escaping"))),
    )
    installed, said = install_all(ann, repo)
    assert installed == {"good", "twin"}
    assert "huge" in said and "over the limit" in said and "would escape" in said
    assert len(ann.json("log")) == 4
