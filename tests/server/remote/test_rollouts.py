"""Roll-outs for people who come through the server, at the command line, in MCP and on pages."""

import json

import pytest

from tests.harness import eventually, skill_md
from tests.registry.roles.world import email, grant
from tests.server.company import CANARY, VAULT
from tests.server.remote.team import everything_on
from tests.server.web.client import Visitor, words


@pytest.fixture(scope="module")
def trial(acme):
    """Olga owns trial/, Fay is its first group, and Lee only reads it. The vault has a rule too."""
    roles = {"olga": "owner", "fay": "reader", "lee": "reader"}
    acme.token |= {who: acme.new_token(who) for who in roles}
    acme.commit({f"trial/{name}/SKILL.md": skill_md(name, "one") for name in ("slow", "fast")})
    acme.set_policy(
        "".join(grant(email(who), role, "trial") for who, role in roles.items())
        + f'[groups.early]\nmembers = ["{email("fay")}"]\n'
        + f'[groups.{CANARY}]\nmembers = ["{CANARY}@example.com"]\n'
        + f'[[rollouts]]\nfolder = "{VAULT}/later"\ndelay = "1s"\nfirst = ["group:{CANARY}"]\n'
        + '[[rollouts]]\nfolder = "trial"\ndelay = "1d"\nfirst = ["group:early"]\n'
        + f'after = "{acme.git("rev-parse", "main")}"\n'
    )
    return acme


def test_a_bad_revision_stops_by_itself_and_its_owner_sees_it_go(trial, person):
    olga, fay, lee = map(person, ("olga", "fay", "lee"))
    page = Visitor(trial.server, trial.token["olga"])

    def holders(asker):
        listed = asker.json("rollout", "slow")["revisions"]
        return {one["revision"]: [held["person"] for held in one["holders"]] for one in listed}

    def body_by_mcp(who):
        return trial.server.call(trial.token[who], "apply_skill", name="slow")["text"].strip()

    olga.run("rollout", "--folder", "trial", "--inventory")
    trial.add("trial/slow", "two")
    for machine in (fay, lee):
        machine.run("install", "slow")
        machine.run("sync")
    assert (fay.body("slow"), lee.body("slow")) == ("two", "one")
    assert (body_by_mcp("fay"), body_by_mcp("lee")) == ("two", "one")
    listed = trial.server.rpc("skills/list", token=trial.token["lee"]).json
    assert "/slow/SKILL.md" in json.dumps(listed["result"])
    index = trial.server.request("/.well-known/agent-skills/index.json", token=trial.token["lee"])
    assert lee.locked()["slow"]["tree"] in index.text
    assert holders(olga) == {1: [email("lee")], 2: [email("fay")]}
    assert holders(lee) == {1: [None], 2: [None]}

    for _ in range(4):
        trial.server.call(trial.token["lee"], "record_outcome", name="slow", success=True)
    for _ in range(3):
        fay.run("outcome", "slow", "--fail")
    fay.run("sync")
    why = "significantly worse than r1: it worked in 0 of 3 uses, against 4 of 4"
    lee.run("sync")
    assert why in lee.run("status").out and why in words(page.get("/skills/slow"))

    form = page.get("/skills/slow/rollout")
    bad = trial.git("rev-parse", "main:trial/slow")
    fields = page.hidden("/skills/slow/rollout") | {"tree": bad, "action": "yank"}
    assert (
        bad in form.text
        and "a yank needs a reason"
        in words(page.post("/skills/slow/rollout", 400, **fields)).lower()
    )
    reader = Visitor(trial.server, trial.token["lee"])
    assert "Yank" not in reader.get("/skills/slow/rollout").text
    theirs = fields | reader.hidden("/skills/slow/rollout") | {"reason": "Mine"}
    refused = reader.post("/skills/slow/rollout", 403, **theirs)
    assert "only an owner of slow" in words(refused) and email("fay") not in refused.text
    page.post("/skills/slow/rollout", 303, **fields, reason="<b>Wrong</b>")
    shown = words(page.get("/skills/slow/rollout"))
    assert f"r2 is yanked, and still on 1 machine. {email('fay')}, last heard from" in shown
    assert "<b>Wrong</b>" in shown
    fay.run("sync")
    assert holders(olga)[2] == [] and CANARY.encode() not in everything_on(lee)


def test_loads_and_a_deprecation_reach_the_page_without_a_hidden_successor(trial, person):
    root, lee = person("root"), person("lee")
    lee.run("install", "fast")
    loaded = {"cwd": str(lee.project), "tool_input": {"skill": "fast"}}
    lee.feed(json.dumps(loaded).encode(), "skill-loaded", "--agent", "claude")
    root.run("deprecate", "fast", "--reason", "Old", "--successor", f"{CANARY}-plan")
    lee.run("sync")
    [row] = root.json("stats", "fast")
    assert (row["loads"], row["people"], row["deprecated"]["successor"]) == (1, 1, f"{CANARY}-plan")
    page = Visitor(trial.server, trial.token["lee"]).get("/skills/fast")
    assert "This skill is deprecated. Old." in words(page) and "Loads 1, the last on" in words(page)
    assert "deprecated: Old" in lee.run("status").out
    listed = lee.json("list")
    for pack in lee.cache.rglob("pack-*"):
        pack.unlink()
    assert lee.json("list") == listed
    assert CANARY.encode() not in page.body + everything_on(lee)


def test_reasons_that_were_written_in_a_hidden_folder_stay_there(trial, person):
    root, lee = person("root"), person("lee")
    trial.add(f"{VAULT}/later/moved", "one")
    root.run("rollout", "moved@r1", "--halt", "--reason", CANARY)
    root.run("deprecate", "moved", "--reason", CANARY)
    root.run("rename", "moved", "trial/")
    page = Visitor(trial.server, trial.token["lee"])
    shown = "".join(page.get(f"/skills/moved{tab}").text for tab in ("", "/rollout", "/history"))
    assert "halted" in shown and "deprecated" in shown
    assert CANARY not in shown + lee.run("log", "moved").out


def test_whoever_accepts_or_pushes_anothers_change_is_named(trial, person, tmp_path):
    olga, lee = person("olga"), person("lee")
    proposed = lee.json("publish", lee.skill("pushed"), "--folder", "trial", "--propose")
    olga.run("proposals", "accept", proposed[0]["proposal"]["id"])
    assert trial.git(
        "log", "-1", "--format=%(trailers:key=Skillsync-Pushed-By,valueonly)"
    ) == email("olga")
    root = trial.with_git(tmp_path / "root")
    root.git("clone", "-q", trial.git_url, "clone")
    (root.project / "clone/trial/pushed/SKILL.md").write_text(skill_md("pushed", "Forged."))
    for step in (["commit", "-qam", "More", "--author", "Fay <fay@example.com>"], ["push", "-q"]):
        root.git(*step, cwd=root.project / "clone")
    trial.settle()
    assert [one["pushed_by"] for one in lee.json("log", "pushed")] == [email("root"), email("olga")]
    page = Visitor(trial.server, trial.token["lee"])
    eventually(lambda: f"pushed by {email('root')}" in words(page.get("/skills/pushed/history")))
