"""Public skill repositories install byte for byte. Nothing here imports skillsync."""

import re
import tarfile
from collections import defaultdict

import pytest

from tests.harness import ROOT, read

ARCHIVES = sorted((ROOT.parent / "shared" / "data" / "skill-repos").glob("*.tar.gz"))


def packages_by_name(root):
    folders = {file.parent for file in root.rglob("SKILL.md")}
    found = defaultdict(list)
    for folder in (folder for folder in folders if folders.isdisjoint(folder.parents)):
        front = (folder / "SKILL.md").read_text(encoding="utf-8").split("\n---")[0]
        written = re.search(r"^name:(.+)", front, re.MULTILINE)
        name = "-".join(re.findall(r"[^\W_]+", (written[1] if written else folder.name).lower()))
        if (files := read(folder)) not in found[name]:
            found[name].append(files)
    return found


@pytest.mark.skipif(not ARCHIVES, reason="the archives of public skill repositories are absent")
@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_every_skill_installs_byte_for_byte(ann, repo, archive):
    with tarfile.open(archive) as tar:
        tar.extractall(repo.path, filter="data")
    repo.commit()
    found = packages_by_name(repo.path)
    expected = {name: first for name, (first, *rivals) in found.items() if not rivals}

    ran = ann.run("install", "--all", "--from", repo, "--target", "claude")

    target = ann.project / ".claude" / "skills"
    assert expected and set(ann.locked()) == set(expected)
    assert {path.name: read(path) for path in target.iterdir() if path.is_dir()} == expected
    assert all(name in ran.err for name in found.keys() - expected.keys())
    print(f"{archive.name}: {len(expected)} installed of {len(found)} names")
