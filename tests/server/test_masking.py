"""What the reader of open/ is told of histories that have also been in vault/."""

import os
from pathlib import Path
from unittest import mock

import pytest

from skillsync.hosting import reviews
from skillsync.hosting.gateway.agent_cache import AgentCache
from skillsync.hosting.served_registry import ServedRegistry
from skillsync.hosting.server_backend import ServerBackend
from skillsync.registry.read.index import Index
from skillsync.registry.search.searcher import Query
from skillsync.support.errors import NotFound
from tests.harness import Machine, Repo
from tests.registry.roles.world import SCRIPT, author, email, grant, requiring, yank
from tests.registry.search.registries import skill

SECRET = "zebrafinch"
POLICY = grant(email("root"), "owner") + grant(email("reader"), "reader", "open")


class Story:
    """Writes one history with plain Git. Each of its skills is there for one case."""

    def __init__(self, work):
        self.work, self.policy = work, POLICY
        work.commit({"registry.toml": POLICY})
        self.yanked_revisions()
        self.commits_that_do_more()
        self.merges()
        self.links()
        self.renames()
        self.proposals()

    def move(self, old, new, files=None, message="Move"):
        (self.work.path / new).parent.mkdir(exist_ok=True)
        self.work.git("mv", old, new)
        self.work.commit(files, message)

    def yank(self, path, reason="Wrong", files=None, message="Yank"):
        tree = self.work.git("rev-parse", f"HEAD:{path}")
        self.policy += yank(path.rpartition("/")[2], tree).replace("Wrong", reason)
        self.work.commit({"registry.toml": self.policy} | (files or {}), message)

    def yanked_revisions(self):
        commit = self.work.commit
        commit(skill("vault/freed", f"Fruit {SECRET}", f"{SECRET} quince", tags=SECRET))
        self.move("vault/freed", "open/freed", skill("open/freed", "Fruit"), f"Drop {SECRET}")
        self.yank("open/freed")

        commit(skill("vault/spoilt", "Spoilt"))
        self.yank("vault/spoilt", f"It leaks {SECRET}")
        self.move("vault/spoilt", "open/spoilt")

        # Twins with separate pasts. The hidden one comes first in the index.
        commit(skill("vault/twin", f"Fruit {SECRET}") | skill("open/twin", "Fruit pear"))
        commit(skill("vault/twin", "Bad"), author=author(SECRET))
        commit(skill("open/twin", "Bad"))
        self.yank("open/twin")
        commit(skill("vault/copied", "Other"))
        commit(skill("open/copied", "Another"))
        commit(skill("vault/copied", "Fruit"), author=author(SECRET))
        commit(skill("open/copied", "Fruit"))

        commit(skill("vault/brief", "Brief"))
        self.move("vault/brief", "open/brief")
        commit({"open/brief/SKILL.md": None})

        commit(skill("vault/graduate", SECRET))
        commit(skill("vault/graduate", "Fit to share"), SECRET)
        self.move("vault/graduate", "open/graduate")
        commit(skill("open/graduate", "Later"))

    def commits_that_do_more(self):
        commit = self.work.commit
        commit(skill("vault/a", "A") | skill("vault/b", "B") | {"attic/deep/note": "Old"})
        commit(skill("open/moving", "M") | skill("open/later", "L"))
        self.move("vault/a", "vault/old/a", skill("open/with-move", "S"), SECRET)
        commit(skill("open/with-file", "S") | {"vault/notes.txt": "Notes"}, SECRET)
        commit(skill("open/with-removal", "S") | {"attic/deep/note": None}, SECRET)
        self.policy += grant(email("root"), "reader", "vault")
        commit(skill("open/with-grant", "S") | {"registry.toml": self.policy}, SECRET)
        self.yank("vault/b", files=skill("open/with-hidden-yank", "S"), message=SECRET)
        commit(skill("open/with-later", "S") | skill("open/later", "Again"), SECRET)
        self.move("open/later", "vault/later")

        commit(skill("open/with-unpublished", "S") | skill("open/gone", "G"), "Shown")
        commit(skill("open/with-unpublishing", "S") | {"open/gone/SKILL.md": None}, "Shown")
        commit(skill("open/with-moved", "S") | skill("open/moving", "Again"), "Shown")
        self.move("open/moving", "open/old/moving", skill("open/with-open-move", "S"), "Shown")
        commit(skill("open/with-open-file", "S") | {"open/notes.txt": "Notes"}, "Shown")
        commit(skill("open/restored", "Good"))
        commit(skill("open/restored", "Bad"))
        self.yank("open/restored", files=skill("open/restored", "Good"), message="Shown")

    def merges(self):
        work = self.work
        for name, passing, message in (("merged", "open", "Shown"), ("sly", "vault", SECRET)):
            work.git("switch", "-qc", name)
            work.commit(skill(f"open/{name}", "S") | {f"{passing}/draft.txt": "Draft"}, message)
            work.commit({f"{passing}/draft.txt": None})
            work.git("switch", "-q", "main")
            work.git("merge", "-q", "--no-ff", name)

    def links(self):
        commit, away = self.work.commit, Path("../../vault/shared.md")
        commit({"vault/shared.md": SECRET, "open/shared.md": "Shared"})
        commit(skill("open/peeking", "Fruit") | {"open/peeking/shared.md": away})
        commit(skill("open/reformed", "R") | {"open/reformed/shared.md": away})
        commit({"open/reformed/shared.md": Path("../shared.md")})
        self.work.git("switch", "-qc", "proposals/peek")
        commit({"open/reformed/shared.md": away}, author=author("reader"))
        self.work.git("switch", "-q", "main")

    def renames(self):
        def renamed(place, old):
            head = f"name: {place.rpartition('/')[2]}\ndescription: R\nmetadata:\n"
            return {f"{place}/SKILL.md": f"---\n{head}  renamed-from: {old}\n---\n"}

        self.work.commit(skill("open/leaving", "L") | skill("vault/arriving", SECRET))
        self.move("open/leaving", "vault/left", renamed("vault/left", "leaving"))
        self.move("vault/arriving", "open/arrived", renamed("open/arrived", "arriving"))

    def proposals(self):
        work, reader = self.work, author("reader")
        work.commit(
            skill("open/helper", "H") | {"vault/user/SKILL.md": requiring("user", "helper")}
        )
        work.git("switch", "-qc", "proposals/script")
        work.commit({"open/helper/run.sh": SCRIPT}, author=reader)
        work.git("switch", "-qc", "proposals/passing", "main")
        work.commit(skill("open/helper", "Better") | {"vault/draft.txt": "Draft"})
        work.commit({"vault/draft.txt": None}, SECRET, author=reader)
        work.git("switch", "-q", "main")


@pytest.fixture(scope="module")
def backends(tmp_path_factory):
    folder = tmp_path_factory.mktemp("masking").resolve()
    machine = Machine(folder / "home", "root")
    story = Story(Repo(folder / "work", machine))
    with mock.patch.dict(os.environ, machine.env, clear=True):
        agents = AgentCache(ServedRegistry(str(story.work)))
        yield [
            ServerBackend(agents, author(who), None, read_only=False) for who in ("reader", "root")
        ]


@pytest.mark.parametrize("text", ["fruit", "quince", "freed", "twin", "copied", SECRET])
def test_search_finds_only_what_the_list_shows(backends, text):
    reader, root = backends
    listed = [one.as_json() for one in reader.skills()]
    hits = [one.as_json() for one in reader.search(Query(text))]
    assert all(hit.pop("match") == "strong" for hit in hits)
    assert all(hit in listed for hit in hits) and SECRET not in str(hits).lower()
    expected = {"fruit": {"copied", "twin"}, "twin": {"twin"}, "copied": {"copied"}}
    assert {hit["name"] for hit in hits} == expected.get(text, set())
    assert SECRET in str([one.as_json() for one in root.search(Query(text))]).lower()


@pytest.mark.parametrize(
    "name",
    [
        *("freed", "sly", "with-move", "with-file", "with-removal"),
        *("with-grant", "with-hidden-yank", "with-later"),
    ],
)
def test_a_message_that_may_speak_of_something_hidden_is_left_out(backends, name):
    reader, root = (backend.history(name)[0].as_json()["message"] for backend in backends)
    assert reader == "" and SECRET in root


@pytest.mark.parametrize(
    "name",
    [
        *("merged", "restored", "gone", "with-unpublished", "with-unpublishing"),
        *("with-moved", "with-open-move", "with-open-file"),
    ],
)
def test_any_other_message_is_shown(backends, name):
    assert backends[0].history(name)[0].as_json()["message"] == "Shown"


def test_the_reason_for_yanking_what_was_written_in_a_hidden_folder_is_left_out(backends):
    reader, root = (backend.history("spoilt")[0].as_json()["yanked"] for backend in backends)
    assert reader and SECRET not in reader and SECRET in root
    assert backends[0].history("freed")[0].as_json()["yanked"] == "Wrong"


def test_a_revision_that_was_moved_into_view_stays_in_view_and_no_earlier_one_does(backends):
    reader, root = ([one.as_json() for one in backend.history("graduate")] for backend in backends)
    assert [one["revision"] for one in reader] == [3, 2] and len(root) == 3
    assert "vault" not in str(reader) and SECRET not in str(reader)
    assert [len(backend.trend("brief").points) for backend in backends] == [1, 1]


def test_proposals_name_no_hidden_dependent_and_no_hidden_step(backends):
    assert [{one.id for one in reviews.pending(backend)} for backend in backends] == [
        {"script"},
        {"script", "passing", "peek"},
    ]
    reader, root = (str(reviews.describe(backend, "script").needs) for backend in backends)
    assert "vault" not in reader and "that you cannot see" in reader and "vault/user" in root


def test_a_revision_is_hidden_if_what_it_links_to_is(backends):
    reader, root = ({one.revision.name for one in backend.skills()} for backend in backends)
    assert "peeking" in root - reader and "reformed" in reader
    assert [len(backend.history("reformed")) for backend in backends] == [1, 2]


def test_a_former_name_leads_to_nothing_hidden(backends):
    reader, root = backends
    assert [len(backend.history("arrived")) for backend in backends] == [1, 2]
    for typed, name in (("leaving", "left"), ("vault/arriving", "arrived")):
        assert root.history(typed)[0].found.revision.name == name
        with pytest.raises(NotFound, match="there is no skill"):
            reader.history(typed)


def test_a_new_query_of_the_index_fails_for_a_reader_until_it_is_masked(backends, monkeypatch):
    def paths(index):
        return index._query("SELECT path FROM places")

    monkeypatch.setattr(Index, "paths", paths, raising=False)
    reader, root = (backend.view.index for backend in backends)
    assert ("vault/b",) in root.paths()
    for query in ("paths", "requiring", "request", "touched", "copy", "_query"):
        assert hasattr(root, query) and not hasattr(reader, query)


def test_the_tree_before_a_revision_is_hidden_if_its_folder_is(backends):
    reader, root = (
        backend.view.index.previous_tree(backend.view.index.at("open/freed"))
        for backend in backends
    )
    assert reader is None and root
