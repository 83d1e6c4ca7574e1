"""Labels and dependencies at publish."""

import tarfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillsync.registry.publish import labels
from skillsync.skill.metadata import relabel, summary
from tests.harness import ROOT, write
from tests.workspace.resolve.in_process import skill

ARCHIVES = sorted((ROOT.parent / "shared/data/skill-repos").glob("*.tar.gz"))
PLACES = [
    "metadata:\n  version: {}\n",
    "metadata:\n    # version: 0.1\n    a: b\n    version:   {}  # mine\n",
    "metadata: {{a: b, version: {}}}\n",
    "version: {}\n",
    'metadata:\n  tool:\n    version: 7\n  "version": {}\n',
]
UNLABELLED = ["", "metadata:\n    a: b\n", "metadata: # none\n", "metadata: {a: b}\n"]


def document(front, newline, mark):
    text = (
        f"{mark}---\nname: a\ndescription: 'For version: 3'\n{front}license: MIT\n---\nversion: 1\n"
    )
    return text.replace("\n", newline).encode()


styles = {"newline": st.sampled_from(["\n", "\r\n"]), "mark": st.sampled_from(["", "\ufeff"])}


@given(
    place=st.sampled_from(PLACES),
    quoting=st.sampled_from(["{}", '"{}"', "'{}'", "v{}", '"v{}"']),
    old=st.sampled_from(["1", "1.10", "1.2.3", "2.0.0-rc.1"]),
    **styles,
)
def test_only_the_label_changes(place, quoting, old, newline, mark):
    before, after = (
        document(place.format(quoting.format(v)), newline, mark) for v in (old, "4.5.6")
    )
    assert relabel.relabel(before, "4.5.6") == after


@given(front=st.sampled_from(UNLABELLED), **styles)
def test_a_first_label_only_adds(front, newline, mark):
    before = document(front, newline, mark)
    after = relabel.relabel(before, "0.1.0")
    assert summary.read(after, "a").version == "0.1.0"
    entry = 'version: "0.1.0"'
    additions = (f"metadata:\n  {entry}\n", f"  {entry}\n", f"    {entry}\n", f"{entry}, ")
    assert before in {after.replace(one.replace("\n", newline).encode(), b"") for one in additions}


@pytest.mark.skipif(not ARCHIVES, reason="the archives of public skill repositories are absent")
def test_public_skills_lose_at_most_the_labels_line():
    count = 0
    for archive in ARCHIVES:
        with tarfile.open(archive) as tar:
            for member in (m for m in tar if m.isfile() and m.name.endswith("/SKILL.md")):
                before = tar.extractfile(member).read()
                if not summary.read(before, "a").fatal():
                    old, new = (d.splitlines() for d in (before, relabel.relabel(before, "9.8.7")))
                    lost = set(old) - set(new)
                    assert len(lost) <= 1 and all(b"version" in one for one in lost), member.name
                    assert 0 <= len(new) - len(old) <= 2, member.name
                    count += 1
    assert count > 100


def bump(project, folder, part, *more):
    (row,) = project("publish", folder, "--bump", part, "--json", *more).json
    return row["version"], row["revision"], row["replayed"]


def test_a_bump_is_made_once_and_reaches_the_folder(project):
    folder = project.folder("pdf", "1.9")
    file = folder / "SKILL.md"
    assert bump(project, folder, "minor", "--dry-run") == ("1.10.0", 1, False)
    assert file.read_text() == skill("pdf", "1.9")
    raised = file.read_text().replace('"1.9"', '"1.10.0"')
    assert bump(project, folder, "minor", "--request-id", "a") == ("1.10.0", 1, False)
    assert bump(project, folder, "minor", "--request-id", "a") == ("1.10.0", 1, True)
    project.folder("pdf", "1.9")  # as if the first attempt had died after its push
    assert bump(project, folder, "minor", "--request-id", "a") == ("1.10.0", 1, True)
    assert file.read_text() == raised == (project.repo.path / "skills/pdf/SKILL.md").read_text()
    write(folder, {"more.md": "More"})
    assert "1.10.0 is already r1" in project("publish", folder).err
    project("unpublish", "pdf")
    assert bump(project, project.folder("pdf", "1.0"), "patch") == ("1.10.1", 3, False)
    assert bump(project, folder, "major", "--propose") == ("2.0.0", None, False)
    refused = project("publish", project.folder("dated", "2024-01-05"), "--bump", "patch", code=1)
    assert "not a version" in refused.err


def test_a_bump_that_loses_a_race_goes_past_the_winner(project, bob, monkeypatch):
    team = bob.home / "team.git"
    bob.git("init", "-q", "--bare", team)
    real, rivals = labels.bumped, ["1.1.0"]

    def overtaken(*arguments):
        if rivals:
            bob.run("publish", bob.skill("pdf", version=rivals.pop()), "--to", team)
        return real(*arguments)

    monkeypatch.setattr(labels, "bumped", overtaken)
    folder = project.folder("pdf", "1.0.0")
    assert bump(project, folder, "minor", "--to", team, "--replace") == ("1.2.0", 2, False)


def test_an_edited_copy_is_bumped_and_managed_again(project):
    project.push("pdf 1.0.0")
    project("install", "pdf")
    project("edit", "pdf")
    write(project.machine.installed("pdf"), {"SKILL.md": skill("pdf", "1.0.0") + "edited\n"})
    assert bump(project, "pdf", "patch") == ("1.0.1", 2, False)
    assert project.is_at_rest() and project.copies() == {"pdf": "edited"}
    assert project("rescue", "list", "--json").json == []


def test_a_registry_refuses_what_could_not_be_installed(project):
    report = project.folder("report", "1.0.0", "pdf@^1")
    assert "requires pdf@^1, which is not in team" in project("publish", report, code=1).err
    project("publish", report, project.folder("pdf", "1.0.0"))
    tip = project.repo.git("rev-parse", "HEAD")
    assert "cycle" in project("publish", project.folder("pdf", "1.1.0", "report"), code=1).err
    assert "team has 1.0.0" in project("publish", project.folder("b", "1", "pdf@^2"), code=1).err
    assert "pdf is required by report" in project("unpublish", "pdf", code=1).err
    assert project.repo.git("rev-parse", "HEAD") == tip
    assert "required by report" in project("unpublish", "pdf", "--force").err
    assert "not in team" in project("install", "report", code=1).err
