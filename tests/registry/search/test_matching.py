from types import SimpleNamespace

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from skillsync.registry.revision import Revision
from skillsync.registry.search import postings, ranking, relevance
from skillsync.registry.search.searcher import Query, Searcher
from tests.registry.search.registries import found, hits, opened, skill

pytestmark = pytest.mark.usefixtures("as_ann")


def test_any_text_is_a_query(repo):
    repo.commit(
        skill("zh", "执行数据库迁移并回滚")
        | skill("ja", "猫のデータベースを移行する")
        | skill("ko", "배포를 자동화합니다")
        | skill("hi", "हिन्दी अनुवाद")
        | skill("fr", "Rédiger un résumé, Straße, Łódź")
        | skill("modern", "Write C++17")
        | skill("dotnet", "Write C#")
        | skill("old", "Write C")
        | skill("together", "Loads tables", "Call read_csv on it today.")
        | skill("apart", "Loads tables", "A csv to read.")
        | skill("pdf", "A long account of many kinds of printable document")
        | skill("pdf-pdf-tools", "PDF, PDF and PDF", "pdf pdf", tags="pdf")
        | skill("guide", "How to do it", "Keep deploying.", tags="ops", category="support")
    )
    searcher = Searcher(opened(repo))
    for text, expected in {
        "如何迁移": ["zh"],
        "データベース": ["ja"],
        "\uff83\uff9e\uff70\uff80": ["ja"],
        "猫": ["ja"],
        "배포": ["ko"],
        "अनुवाद": ["hi"],
        "दिन": [],
        **{text: ["fr"] for text in ("RESUME", "re\u0301sume\u0301", "strasse", "«lodz»")},
        "c++": ["modern"],
        "cpp": ["modern"],
        "C#": ["dotnet"],
        "C": ["old"],
        "read_csv": ["together", "apart"],
        "read-csv": ["together", "apart"],
        "csv read": ["apart", "together"],
        "PDF": ["pdf", "pdf-pdf-tools"],
        **{text: ["guide"] for text in ("deploys", "ops", "support", "how do")},
        '"deploy* NOT NEAR(body: ^ -\0\ud800': ["guide"],
        "how to xylophone": [],
        "description metadata": [],
        "?!": [],
        "": [],
        "deploy " + "漢a " * 2_000_000 + "pdf": ["guide"],
    }.items():
        assert found(searcher, text) == expected, text[:40]

    @given(st.text(st.characters() | st.sampled_from("\"'*()-+:^{} \0")))
    @example("x" * 60_000)
    @example(" ".join(f"w{number}" for number in range(9000)))
    def never_raises(text):
        assert "guide" in found(searcher, f"deploy {text}", limit=10**30)

    never_raises()


def test_filters_and_visibility_come_before_the_limit(repo, monkeypatch):
    files = skill("open/ops/faint", "Other", "A backup, in passing.", tags="a, b", category="care")
    for number in range(8):
        files |= skill(f"secret/ops/s{number}", "Backup", tags="a")
    repo.commit(files | skill("secret/twin", "Restore") | skill("z/twin", "Restore"))
    searcher = Searcher(opened(repo))

    def visible(path):
        return not path.startswith("secret/")

    for budget in (1000, 0):
        monkeypatch.setattr(relevance, "_SCORED_AT_MOST", budget)
        assert found(searcher, "backup", limit=2) == ["s0", "s1"]
        for only in ({"tags": ("a", "b")}, {"category": "care"}, {"folder": "open"}):
            assert found(searcher, "backup", limit=1, **only) == ["faint"]
        assert found(searcher, "backup", visible, limit=1) == ["faint"]
        assert found(searcher, "backup", visible, folder="ops") == ["faint"]
        assert found(searcher, "s3 backup", limit=2) == ["s3", "s0"]
    assert found(searcher, "s1", visible) == found(searcher, "twin", visible, folder="secret") == []
    assert [hit.revision.locations for hit in hits(searcher, "twin", visible)] == [("z/twin",)]
    assert found(Searcher(opened(repo, "#:open")), "backup") == ["faint"]


@pytest.mark.parametrize("few", [0, 300])
def test_hidden_skills_do_not_sway_the_order_nor_does_asking_again(repo, monkeypatch, few):
    monkeypatch.setattr(postings, "_FEW_SKILLS", few)
    files = skill("open/a", "Apple") | skill("open/b", "Berry") | skill("open/c", "Berry")
    for number in range(8):
        files |= skill(f"secret/s{number}", "Apple")
    repo.commit(files)
    searcher = Searcher(opened(repo))

    def visible(path):
        return path.startswith("open/")

    for budget in (1000, *[0] * postings._REPEATS):
        monkeypatch.setattr(relevance, "_SCORED_AT_MOST", budget)
        assert found(searcher, "apple berry", limit=2) == ["b", "c"]
        assert found(searcher, "apple berry", visible) == ["a", "b", "c"]
        assert found(searcher, "apple berry s7", limit=1) == ["s7"]


def test_a_word_past_the_budget_still_orders_the_contenders(repo, monkeypatch):
    files = skill("a", "Zebra spare") | skill("b", "Zebra common")
    repo.commit(files | skill("c", "Common") | skill("d", "Common"))
    searcher = Searcher(opened(repo))
    whole = hits(searcher, "zebra common", limit=2)
    monkeypatch.setattr(relevance, "_SCORED_AT_MOST", 2)
    assert [hit.revision.name for hit in whole] == ["b", "a"]
    assert hits(searcher, "zebra common", limit=2) == whole


def test_reliability_reorders_only_close_matches(repo):
    repo.commit(
        skill("untried", "Rotate keys")
        | skill("proven", "Rotate keys safely")
        | skill("aside", "Write a report", "Do not rotate keys.")
        | skill("unrelated", "Draw charts")
    )
    searcher = Searcher(opened(repo))
    assert found(searcher, "rotate keys") == ["untried", "proven", "aside"]
    record = SimpleNamespace(skill=lambda one: SimpleNamespace(reliability=one.name != "untried"))
    for limit, expected in ((9, ["proven", "untried", "aside"]), (1, ["proven"])):
        ranked = searcher.search(Query("rotate keys", limit=limit), record)
        assert [hit.revision.name for hit in ranked] == expected


@pytest.mark.parametrize(
    ("company", "public", "limit", "expected"),
    [
        ({"a": 1}, {"x": 9, "y": 8, "z": 7}, 3, "axy"),
        ({"a": 5, "b": 5, "c": 5}, {"x": 9}, 3, "abc"),
        ({"a": 1, "b": 3, "c": 2}, {"x": 9, "y": 8}, 3, "bcx"),
        ({"a": 1}, {"x": 9}, 1, "a"),
        ({"a": 1}, {"a": 9, "x": 2}, 5, "ax"),
        ({}, {"x": 1, "y": 2}, 1, "y"),
    ],
)
def test_company_hits_lead_without_hiding_a_far_better_public_one(company, public, limit, expected):
    unused = SimpleNamespace(reliability=0)
    tiers = (
        [ranking.Hit(None, Revision(n, n, n), unused, value, False) for n, value in tier.items()]
        for tier in (company, public)
    )
    assert "".join(hit.revision.name for hit in ranking.merge(*tiers, limit)) == expected
