import pytest

import skillsync
from skillsync.hosting.masking import FrozenIndex
from skillsync.hosting.view import FrozenRegistry, ReaderView
from skillsync.registry.search.searcher import Query
from tests.harness import Repo
from tests.registry.search.registries import skill

TAXI = "get my taxi fare paid back"


@pytest.fixture(autouse=True)
def in_this_process(office, as_ann):
    pass


def matches(text, **options):
    return [(hit.name, hit.match) for hit in skillsync.search(text, **options)]


def test_a_request_finds_a_skill_that_shares_no_word_with_it(monkeypatch):
    asked = {
        "claim the cost of my business trip": "expense-report",
        "get the laptop and logins ready before our hire starts": "onboarding",
        "my SQL takes forever": "slow-queries",
    }
    assert [matches(text)[0] for text in asked] == [(name, "strong") for name in asked.values()]
    assert "strong" not in dict(matches("what is the tallest mountain on Mars")).values()
    monkeypatch.setenv("SKILLSYNC_SEARCH_MODEL", "none")
    assert [matches(text) for text in asked] == [[], [], []]


def test_an_exact_name_and_a_rare_word_still_come_first(repo):
    repo.commit(
        skill("sql", "Bake a cake.")
        | skill("sql-help", "SQL: write SQL.", "SQL")
        | skill("codes", "Look up error codes such as ZX4472 and ZX4473.")
    )
    assert matches("SQL")[:2] == [("sql", "strong"), ("sql-help", "strong")]
    assert matches("ZX4471")[0] == ("rollback", "strong")


def test_filters_hold_for_hits_by_meaning(repo):
    repo.commit(skill("hr/mileage", "Reimburse driving costs.", tags="cars"))
    assert {"expense-report", "mileage"} <= dict(matches(TAXI)).keys()
    assert [name for name, _ in matches(TAXI, tags=["cars"])] == ["mileage"]
    assert [name for name, _ in matches(TAXI, folder="hr")] == ["mileage"]


def test_weak_matches_push_out_no_public_or_deprecated_skill(ann, tmp_path):
    public = Repo(tmp_path / "public", ann)
    public.commit(skill("flights", "Find and book airline tickets."))
    ann.run("registry", "add", "public", public, "--public")
    ann.run("deprecate", "slow-queries", "--reason", "Old.")
    assert matches("reserve a plane seat")[:2] == [
        ("flights", "strong"),
        ("onboarding", "weak"),
    ]
    assert matches("reserve a plane seat", limit=1) == [("flights", "strong")]
    assert matches("my SQL takes forever", limit=1) == [("slow-queries", "strong")]


def test_text_that_the_model_cannot_read_is_searched_by_words(repo):
    repo.commit(skill("otpusk", "Оформить отпуск сотрудника") | skill("bushu", "部署新的版本"))
    assert matches("приготовить вкусный ужин") == matches("今天天气") == []
    repo.commit(skill("urlaub", "Beantragt Urlaub und trägt die Abwesenheit in den Kalender ein."))
    assert "urlaub" not in dict(matches("Wie backe ich einen Kuchen"))
    assert "otpusk" not in dict(matches("настроить kubernetes cluster"))
    assert matches("Abwesenheit im Kalender")[0] == ("urlaub", "strong")
    assert matches("отпуск") == [("otpusk", "strong")]
    assert matches("") == matches("?!") == []
    assert matches("\udcff\0 my SQL takes forever " + "slow " * 9000)[0][0] == "slow-queries"


def test_hidden_skills_change_nothing_for_a_reader(repo, searcher, open_index):
    def answers(view):
        index, unused = open_index(), searcher.registry.scores()
        found = []
        for text in (TAXI, "expense report for travel", "claims"):
            close = index.compare(text, searcher.registry, searcher.listed(view))
            hits = searcher.search(Query(text), unused, view=view, similarities=close)
            found.append([(h.revision.name, round(h.relevance, 5), h.match) for h in hits])
        return found

    alone = answers(None)
    assert alone[0][0][0] == "expense-report"
    hidden = [
        skill(f"secret/claims{n or ''}", f"Claim taxi fare {n} for travel.") for n in range(40)
    ]
    repo.commit({path: text for one in hidden for path, text in one.items()})
    searcher.registry.refresh()
    whole = FrozenRegistry(searcher.registry, FrozenIndex(searcher.registry.index))
    view = ReaderView(whole, lambda path: "secret" not in path, rebuild=None, counts=object)
    assert answers(view) == alone  # while the hidden ones wait to be encoded
    open_index().update(searcher.registry, searcher.listed())
    assert answers(view) == alone != answers(None)


def test_a_repeat_in_other_words_is_named(ann, monkeypatch):
    def similar():
        written = ("--name", "undo-deploy", "--template", "Do.", "--dry-run")
        description = "Roll back a broken deployment to the last good version."
        return ann.json("save", "--description", description, *written)[0]["similar"]

    assert similar() == ["rollback"]
    ann.env["SKILLSYNC_SEARCH_MODEL"] = "none"
    assert similar() == []
