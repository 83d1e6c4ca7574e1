"""On a server, a reader role keeps a skill secret."""

import json

import pytest

from skillsync.hosting import reviews
from skillsync.registry.publish.types import PublishOptions
from skillsync.registry.roles.refusals import Refused
from skillsync.skill.package import File
from skillsync.support.errors import NotFound
from tests.harness import skill_md
from tests.registry.roles.world import requiring
from tests.server.company import CANARY, VAULT, files

SHOWN = ["freed", "needy", "plain", "stayed", "twin"]


def questions(name):
    yield "get_skill", {"name": name}
    yield "get_skill", {"name": name, "path": "nothing.txt"}
    yield "skill_history", {"name": name}
    yield "apply_skill", {"name": name}


def test_nothing_that_can_be_asked_shows_the_canary(server, company):
    asked = [("list_skills", {"order": order}) for order in ("name", "updated", "uses")]
    asked += [("search_skills", {"query": text}) for text in ("common", "plan", "twin", "ledger")]
    ends = ("", "@r1", "@r2", "@first", "@side", f"@{company.first}", f"@{company.aside}")
    names = [name + end for name in ("plain", "freed") for end in ends]
    for name in (*names, *SHOWN, "zebrafinc-plan", "zebrafinc-moved", "ledger"):
        asked += questions(name)

    def everything(person):
        token = company.token[person]
        said = [server.attempt(token, tool, **arguments) for tool, arguments in asked]
        return [json.dumps(one) for one in (*said, server.rpc("skills/list", token=token).json)]

    assert [one for one in everything("ann") if CANARY in one] == []
    assert sum(CANARY in one for one in everything("root")) > 20


def test_a_hidden_skill_answers_as_a_missing_one(server, company):
    token = company.token["ann"]

    def answers(word):
        names = [f"{word}-{end}" for end in ("plan", "gone", "moved", "plan@r1", "moved@r1")]
        names += [f"{word}-plan@first", f"{word}-plan@{company.first}", f"{word}-aside@side"]
        names += [f"{word}-aside@{company.aside}", f"team:{word}-vault/{word}-plan"]
        asked = [question for name in names for question in questions(name)]
        needy = [{"path": "SKILL.md", "content": requiring("new", f"{word}-plan")}]
        asked += [
            ("record_outcome", {"name": f"{word}-plan", "success": True}),
            ("search_skills", {"query": word}),
            ("search_skills", {"query": f"{word}-plan", "folder": f"{word}-vault"}),
            ("list_skills", {"folder": f"{word}-vault"}),
            ("publish_skill", {"files": files("new"), "folder": f"{word}-vault"}),
            ("publish_skill", {"files": files("new"), "folder": f"{word}-vault/{word}-plan"}),
            ("publish_skill", {"files": needy, "folder": "open"}),
        ]
        said = [server.attempt(token, tool, **arguments) for tool, arguments in asked]
        uri = {"uri": f"skill://{word}-plan/SKILL.md"}
        said += [server.rpc(one, uri, token=token).json for one in ("skills/get", "resources/read")]
        assert all("error" in one for one in said[-2:])
        return [json.dumps(one).replace(word, "WORD") for one in said]

    assert answers(CANARY) == answers("woodpigeon")


def test_pages_and_histories_hold_just_what_is_open(server, company):
    def call(tool, person="reader", **arguments):
        return server.call(company.token[person], tool, **arguments)

    found, cursor = [], None
    for last in (False, True):
        page = call("search_skills", query="common", limit=2, cursor=cursor)
        found += [skill["name"] for skill in page["skills"]]
        cursor = page["next_cursor"]
        assert (cursor is None) == last
    assert sorted(found) == ["freed", "plain", "stayed", "twin"]
    assert set(SHOWN) <= {skill["name"] for skill in call("list_skills")["skills"]}
    assert call("list_skills", "nobody")["skills"] == []
    history = call("skill_history", name="plain")["revisions"]
    assert [one["message"] for one in history] == ["Say it again", ""]
    [freed] = call("skill_history", name="freed")["revisions"]
    assert (freed["revision"], freed["changes"]) == (2, {"SKILL.md": "added"})
    needy = call("get_skill", name="needy")
    assert needy["dependencies"] == ["plain"] and "not shared with you" in needy["notes"][0]
    assert call("get_skill", "root", name="needy")["dependencies"] == ["plain", "ledger"]
    assert call("get_skill", name=f"plain@{company.first}")["revision"] == 1


def test_counts_leave_out_the_uses_of_a_hidden_revision(server, company):
    def uses(person):
        token = company.token[person]
        [hit] = server.call(token, "search_skills", query="freed")["skills"]
        listed = server.call(token, "list_skills", order="uses")["skills"]
        got = server.call(token, "get_skill", name="freed")
        return {one["uses"] for one in (hit, got, *listed) if one["name"] == "freed"}

    def record(person, name):
        return server.call(company.token[person], "record_outcome", name=name, success=True)["uses"]

    assert (record("root", "freed@r1"), record("ann", "freed")) == (1, 1)
    assert (uses("root"), uses("ann")) == ({2}, {1})


def test_publishing_gives_away_only_that_a_name_is_taken(server, company):
    def refusal(name, **more):
        return server.refusal(company.token["ann"], "publish_skill", files=files(name), **more)

    said = refusal("ledger", folder="open")
    assert "the name ledger is not available" in said and CANARY not in said
    assert VAULT not in refusal(f"{CANARY}-gone", folder="open")
    assert refusal("plain", base="side") == refusal("plain", base="none").replace("none", "side")


def test_diffs_and_trends_start_where_the_reader_can_see(backend):
    [change] = backend("reader").changes("freed")
    assert change.path == "SKILL.md" and CANARY not in repr(change)
    assert CANARY in repr(backend("root").changes("freed"))
    assert [point.revision.number for point in backend("reader").trend("freed").points] == [2]
    for ask in (backend("reader").changes, backend("reader").trend):
        with pytest.raises(NotFound, match="there is no skill ledger"):
            ask("ledger")


def test_a_hidden_namesake_and_the_policy_stay_out_of_proposals_and_refusals(backend, company):
    def push(changes, branch="main"):
        work.git("fetch", "-q", company.bare, "main")
        work.git("switch", "-q", "--detach", "FETCH_HEAD")
        work.commit(changes, "Change it")
        company.git("fetch", "-q", work, f"HEAD:refs/heads/{branch}")

    def skill(text):
        return {"SKILL.md": File(text.encode())}

    work, options = company.work, PublishOptions(folder="open", propose=True)
    id = backend("reader").publish(skill(skill_md("rival")), options).review.id
    push(
        {f"{VAULT}/{name}/SKILL.md": skill_md(name, "Other.") for name in ("rival", "pair")}
        | {"open/pair/SKILL.md": skill_md("pair")}
    )
    policy = company.git("show", "main:registry.toml") + "\n# A remark.\n"
    push({"registry.toml": policy, "open/extra/SKILL.md": skill_md("extra")}, "proposals/policy")
    try:
        with pytest.raises(Refused, match="Write each as FOLDER/NAME") as unclear:
            backend("ann").publish(skill(requiring("pairing", "pair")), options)
        shown = reviews.describe(backend("reader"), id)
        with pytest.raises(Refused, match="that you cannot see") as taken:
            reviews.accept(backend("reader"), id, shown.proposal.commit.id)
        assert CANARY not in f"{shown.needs} {shown.remarks} {unclear.value} {taken.value}"
        assert CANARY in str(reviews.describe(backend("root"), id).needs)
        assert CANARY in repr(reviews.describe(backend("root"), "policy").changes)
        with pytest.raises(NotFound):
            reviews.describe(backend("ann"), "policy")
    finally:
        company.git("branch", "-D", f"proposals/{id}", "proposals/policy")
