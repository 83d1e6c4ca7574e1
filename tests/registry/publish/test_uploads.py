import os
import tempfile
from unittest import mock

import pytest

from skillsync.git import process
from skillsync.registry.publish import uploads
from skillsync.registry.publish.types import PublishOptions
from skillsync.skill.package import File
from skillsync.support import events
from skillsync.support.errors import BadSkill
from tests.harness import skill_md, write

MAIN = {"SKILL.md": skill_md("unnamed")}


class Person(events.Listener):
    interactive = True

    def __init__(self):
        self.heard = []
        self.note = self.warn = self.heard.append


@pytest.fixture
def upload(ann, team, monkeypatch):
    scratch = ann.home / "scratch"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.chdir(ann.project)

    def run(files):
        content = {path: File(text.encode(), text[:2] == "#!") for path, text in files.items()}
        return uploads.publish_files(content, PublishOptions())

    with mock.patch.dict(os.environ, ann.env, clear=True):
        yield run
    assert not list(scratch.iterdir())


def test_files_are_published_as_a_folder_would_be(ann, team, upload):
    files = {"SKILL.md": skill_md("Unnamed"), "bin/go": "#!/bin/sh", ".env": "A=1"}
    spying = mock.patch.object(process, "start", wraps=process.start)
    with events.listening(person := Person()), spying as started:
        upload(files | {".skillsync.json": "{}"})

    listed = ann.git("-C", team, "ls-tree", "-r", "main:skills/unnamed").splitlines()
    assert [(row[:6], row.split()[-1]) for row in listed] == [
        ("100644", "SKILL.md"),
        ("100755", "bin/go"),
    ]
    assert person.heard[0].startswith("unnamed/SKILL.md:2: `name` should be")
    pushes = [call.kwargs["detached"] for call in started.call_args_list if "push" in call.args]
    assert pushes == [False], "Git must be able to ask this person for a password"


def test_bad_uploads_are_refused_before_anything_is_written(ann, team, upload):
    outside = ("../x", "../../x", str(ann.home / "x"), "a/../b", "a//b", "a/", "", "./a")
    for files, cause in [
        *((MAIN | {path: ""}, "would escape") for path in outside),
        *((MAIN | {path: ""}, "backslash, a control") for path in ("a\\b", "a\0", "\udcff")),
        (MAIN | {".Git/config": ""}, ".git component"),
        (MAIN | {"a": "", "a/b": ""}, "appears twice"),
        (MAIN | {"A/b": "", "a/c": ""}, "collide"),
        (MAIN | {"x" * 256: ""}, "255 bytes"),
        (MAIN | {"a/" * 40 + "b": ""}, "32 levels"),
        (MAIN | dict.fromkeys(map(str, range(10_000)), ""), "10,000 files"),
        ({"inner/SKILL.md": skill_md("a")}, "no SKILL.md"),
        ({"SKILL.md": "---\ndescription: d\n---\n"}, "has no `name`"),
        ({"skill.md": "Plain text"}, "^skill.md:1: no front matter"),
    ]:
        with pytest.raises(BadSkill, match=cause):
            upload(files)
    assert not (ann.home / "x").exists() and not ann.git("-C", team, "for-each-ref")


def test_an_upload_obeys_its_own_ignore_files_and_not_the_folder_of_its_name(ann, team, upload):
    write(ann.project / "unnamed", {".skillignore": "kept.txt\n"})
    ignoring = {".gitignore": "*.log\nout/\n", "doc/.skillignore": "!b.log\n"}
    files = dict.fromkeys(["a.log", "doc/b.log", "doc/c.log", "out/d", "kept.txt"], "text")
    [outcome] = upload(MAIN | ignoring | files).outcomes

    assert outcome.left_out == ["a.log", "doc/c.log", "out/"]
    assert not list(ann.data.glob("published/*")), "an upload has no folder to remember"
    with pytest.raises(BadSkill, match=r"^unnamed: \.gitignore is over the limit"):
        upload(MAIN | {".gitignore": "#" * (257 << 10)})
