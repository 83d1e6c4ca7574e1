import posixpath
import random

import pygit2
import pytest

from skillsync.git.objects import Objects
from skillsync.registry.read import history, tree_skills
from skillsync.registry.read.index import Index
from skillsync.skill.package import File
from skillsync.skill.tree import Node
from tests.harness import skill_md

FOLDERS = ["a", "b", "a/b", "a-b", "x/a", "x/b", "x", "x/a/deep"]
TEXTS = [skill_md(name, body) for name in "ab" for body in ("One", "Two")]


def changed(files, chance):
    folder, other = chance.sample(FOLDERS, 2)
    inside = {path: file for path, file in files.items() if path.startswith(f"{folder}/")}
    outside = {path: file for path, file in files.items() if path not in inside}
    copied = {other + path.removeprefix(folder): file for path, file in inside.items()}
    text = File(chance.choice([*TEXTS, "Broken"]).encode())
    written = [files | {f"{folder}/{name}": text} for name in ("SKILL.md", "SKILL.md", "notes")]
    root = {"SKILL.md": text} if chance.random() < 0.3 else {}
    bared = {p: f for p, f in files.items() if p not in ("SKILL.md", f"{folder}/SKILL.md")}
    name = chance.choice(["SKILL.md", "notes", "link"])
    target = chance.choice([other, f"{other}/{name}", f"{other}/../{other[-1]}/notes", "README"])
    written += 2 * [files | {f"{folder}/{name}": posixpath.relpath(".", folder) + f"/{target}"}]
    return chance.choice([*written, outside, outside | copied, files | copied, bared | root])


def write_tree(repository, objects, files):
    """Write files, of which each plain string is a symlink."""
    links = {path: target for path, target in files.items() if isinstance(target, str)}
    tree = objects.write_package({path: files[path] for path in files.keys() - links.keys()})
    blobs = {path: str(repository.create_blob(target.encode())) for path, target in links.items()}
    return objects.write_nodes(tree, {path: Node("link", id) for path, id in blobs.items()})


def facts(skills):
    return {(one.location, one.tree, one.inner, one.targets) for one in skills}


@pytest.mark.parametrize("seed", range(12))
def test_indexing_step_by_step_equals_indexing_from_scratch(tmp_path, seed):
    chance, repository = random.Random(seed), pygit2.init_repository(tmp_path, bare=True)
    objects, stepwise, who = Objects(tmp_path), Index(None), pygit2.Signature("A", "a@b", 0, 0)
    chain = [(None, {"README": File(b"")})]
    for step in range(40):
        if chance.random() < 0.05:
            del chain[chance.randint(1, len(chain)) :]
        parent, files = chain[-1]
        for _ in range(chance.randint(1, 3)):
            files = changed(files, chance)
        tree = write_tree(repository, objects, files)
        tip = str(
            repository.create_commit(None, who, who, f"{step}", tree, [parent] * bool(parent))
        )
        chain.append((tip, files))
        if chance.random() < 0.5 or step == 39:
            history.catch_up(stepwise, objects, tip, "root")
            present = facts(tree_skills.discover(objects, tree, "", "root"))
            assert facts([*stepwise.placed(), *stepwise.placed(inner=True)]) == present
    scratch = Index(None)
    history.catch_up(scratch, objects, tip, "root")
    assert (stepwise.revisions(), stepwise.placed()) == (scratch.revisions(), scratch.placed())
    assert stepwise.touched() == scratch.touched()
