import random

import pytest

from skillsync.hosting.backend import SkillBackend
from skillsync.registry.search import vector_index
from skillsync.registry.search.searcher import Query
from skillsync.support import events, locks
from skillsync.support.errors import Error
from tests.harness import eventually
from tests.registry.search.registries import OFFICE, skill

MANY = {path: text for n in range(40) for path, text in skill(f"s{n}", f"Task {n}.").items()}


def update(index, searcher):
    searcher.registry.refresh()
    index.update(searcher.registry, searcher.listed())
    return index


def test_only_a_changed_skill_is_encoded_and_a_removed_one_is_dropped(
    repo, searcher, open_index, encoded
):
    before = update(open_index(), searcher).path.read_bytes()
    assert len(encoded) == len(OFFICE) and b"minutes" in before
    encoded.clear()
    repo.commit(skill("translate", "Changed.") | {"minutes/SKILL.md": None})
    after = update(open_index(), searcher).path.read_bytes()
    assert encoded == ["Changed."] and b"minutes" not in after and after.count(b"translate") == 1


def test_an_interrupted_build_shows_progress_and_goes_on(repo, searcher, open_index, encoded):
    class Interrupting(events.Listener):
        def progress(self, label, done, total):
            if label == "Encoding" and done == 10:
                raise KeyboardInterrupt

    repo.commit(MANY)
    with pytest.raises(KeyboardInterrupt), events.listening(Interrupting()):
        update(open_index(), searcher)
    encoded.clear()
    update(open_index(), searcher)
    assert len(encoded) == len(MANY) + len(OFFICE) - 10


def test_damaged_vectors_are_named_and_made_again(searcher, open_index):
    path = update(open_index(), searcher).path
    sound, rng = path.read_bytes(), random.Random(1)
    flips = [rng.randrange(len(sound)) for _ in range(3)]
    damaged = [sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :] for at in flips]
    for content in (*damaged, b"", sound[:-1], None):
        path.unlink()
        path.mkdir() if content is None else path.write_bytes(content)
        with events.listening(heard := events.Collector()):
            update(open_index(), searcher)
        assert str(path) in heard.warnings[0] and path.read_bytes() == sound


def test_a_search_does_not_wait_for_anothers_build(repo, searcher, open_index):
    repo.commit(MANY)
    index = open_index()
    building = locks.holding(locks.path_for((index.path, "build")), "the vectors")
    with building, pytest.raises(Error, match="still encoding"):
        update(index, searcher)


def test_mcp_answers_by_words_while_it_encodes(repo, searcher, monkeypatch):
    def first(text):
        return [hit.revision.name for hit in SkillBackend().search(Query(text))][:1]

    monkeypatch.setattr(vector_index, "_FEW", 0)
    with events.listening(heard := events.Collector()):
        assert first("my SQL takes forever") == []
    assert "by words alone" in heard.notes[0]
    eventually(lambda: first("my SQL takes forever") == ["slow-queries"])
