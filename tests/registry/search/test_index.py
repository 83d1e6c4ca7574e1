import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from skillsync.git.source import Source
from skillsync.registry.read.git_registry import GitRegistry
from skillsync.registry.search.searcher import Searcher
from skillsync.support import events
from tests.harness import finish, write
from tests.registry.search.registries import found, hits, opened, skill

pytestmark = pytest.mark.usefixtures("as_ann")

KILLED_WHILE_WRITING = """
import os, sys
from skillsync.registry.search.store import SearchIndex

def add(store, key, text, add=SearchIndex.add):
    store._db.execute("PRAGMA cache_size = 1")
    add(store, key, text._replace(body="spill " + os.urandom(200_000).hex(" ", 8)))
    os.kill(os.getpid(), 9)

SearchIndex.add = add
from skillsync.registry.search.searcher import Query
from skillsync.workspace.browse import browse, searching
searching.search(browse.Scope(sys.argv[1]), Query("x"))
"""


class Heard(events.Listener):
    def __init__(self):
        self.indexed, self.warnings = 0, []

    def progress(self, label, done, total):
        self.indexed += label == "Indexing for search" and done < total

    def warn(self, text):
        self.warnings.append(text)


def test_only_changes_are_read_and_the_result_is_that_of_a_fresh_build(repo):
    repo.commit(
        skill("edited", "Fruit", "apple")
        | skill("moved", "Fruit", "pear")
        | skill("gone", "Fruit", "plum")
        | skill("spoilt", "Fruit")
    )
    registry = opened(repo)
    assert not list(registry.cache.glob("search*"))
    searcher = Searcher(registry)
    assert len(found(searcher, "fruit")) == 4
    repo.commit(
        skill("edited", "Fruit", "quince")
        | skill("far/moved", "Fruit", "pear")
        | {"moved/SKILL.md": None, "gone/SKILL.md": None, "spoilt/SKILL.md": b"\xff Fruit"}
    )
    registry.refresh()
    with events.listening(heard := Heard()):
        after = hits(searcher, "fruit quince")
        assert found(Searcher(registry), "apple plum") == []
    assert heard.indexed == 1
    assert [(hit.revision.location, hit.revision.number) for hit in after] == [
        ("edited", 2),
        ("far/moved", 1),
    ]
    searcher.path.unlink()
    assert hits(searcher, "fruit quince") == after

    yank = '[[yanked]]\nname = "{0.name}"\ntree = "{0.tree}"\nreason = "Bad"\n'
    yanked = "".join(yank.format(hit.revision) for hit in after)
    repo.commit({"registry.toml": f"format = 1\n{yanked}"})
    registry.refresh()
    assert found(searcher, "quince pear") == []
    assert [hit.revision.number for hit in hits(searcher, "apple")] == [1]


def test_a_plain_folder(tmp_path):
    folder = write(tmp_path / "plain", skill("one", "Fruit", "apple"))
    searcher = Searcher(GitRegistry(Source(str(folder)), "plain"))
    for word, absent in (("apple", "pear"), ("pear", "apple")):
        write(folder, skill("one", "Fruit", word))
        searcher.registry.refresh()
        searcher.update()
        assert (found(searcher, word), found(searcher, absent)) == (["one"], [])


def test_damage_costs_only_the_search_index(repo):
    repo.commit(skill("one", "Fruit", "apple"))
    registry = opened(repo)
    Searcher(registry).update()
    path = Searcher(registry).path
    whole = path.read_bytes()
    shutil.rmtree(repo.path)
    for damaged in (b"junk" * 999, whole[:9000], whole[:4096].ljust(len(whole), b"\xff")):
        path.write_bytes(damaged)
        assert found(Searcher(registry), "apple") == ["one"]
    path.write_bytes(whole.replace(b"appl", b"apri"))  # SQLite itself would notice nothing
    assert found(Searcher(registry), "apple") == ["one"]


def test_kills_other_processes_and_threads(ann, repo):
    repo.commit(skill("one", "Fruit", "apple") | skill("two", "Fruit"))
    searcher = Searcher(opened(repo))
    searcher.update()
    repo.commit(skill("one", "Fruit", "pear"))
    killed = subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, str(repo)])
    assert killed.returncode == -signal.SIGKILL
    assert searcher.path.with_name(f"{searcher.path.name}-journal").exists()

    others = [ann.start("search", "pear spill", "--from", repo, "--json") for _ in range(3)]
    with ThreadPoolExecutor(4) as threads:
        answers = list(threads.map(lambda _: found(searcher, "fruit"), range(200)))
    assert answers == [["one", "two"]] * 200
    for ran in map(finish, others):
        assert [(hit["name"], hit["revision"]) for hit in ran.json] == [("one", 2)]
        assert "damaged" not in ran.err
    assert (found(searcher, "pear"), found(searcher, "apple spill")) == (["one"], [])
