"""Results of evals for people who have only a token."""

import pytest

from skillsync.support.errors import Error
from tests.harness import eventually
from tests.registry.evals.results import DAY, keep, plant, result, share
from tests.registry.roles.world import author
from tests.server.company import VAULT
from tests.server.remote.team import everything_on
from tests.server.web.client import Visitor, words


def test_results_are_shared_by_token_and_shown_only_for_visible_content(acme, person):
    ann = person("ann")
    shown = ann.json("show", "freed")["tree"]
    hidden = acme.git("log", "-1", "--diff-filter=A", "--format=%H", "main", "--", f"{VAULT}/freed")
    hidden = acme.git("rev-parse", f"{hidden}:{VAULT}/freed")
    secret = result("freed", hidden, run_by=author("root"), model="secret-model", date=DAY(9))
    plant(acme.root, acme.bare, secret)
    plant(acme.root, acme.bare, secret._replace(tree=shown, baseline_tree=hidden))
    plant(acme.root, acme.bare, secret._replace(tree=shown), verdict="secret-model")

    sent = share(ann, result("freed", shown, run_by=author("root"), agent="<i>x</i>"))
    assert sent.run_by == author("ann") and acme.git("show", f"{sent.ref}:eval.json")
    root, reader = (Visitor(acme.server, acme.token[who]) for who in ("root", "reader"))
    eventually(lambda: "secret-model" in root.get("/skills/freed").text)
    eventually(lambda: "an eval was skipped" in reader.get("/skills/freed").text)
    page = reader.get("/skills/freed")
    assert "Claimed by Ann" in words(page) and "&lt;i&gt;x" in page.text
    said = ann.run("show", "freed", "--json")
    assert [one["agent"] for one in said.json["evals"]] == ["<i>x</i>"]
    assert "an eval was skipped" in said.err
    for told in (page.body, everything_on(ann)):
        assert b"secret-model" not in told and hidden.encode() not in told

    draft = ann.skill("freed", "Proposed.")
    proposing = ("publish", draft, "--propose", "--replace")
    tree = ann.json(*proposing, "--dry-run")[0]["tree"]
    keep(ann, result("freed", tree, baseline_tree=shown, verdict="worse"))
    id = ann.json(*proposing)[0]["proposal"]["id"]
    [told] = ann.json("proposals", "show", id)["evals"]
    assert (told["verdict"], told["stale"], told["run_by"]) == ("worse", False, author("ann"))
    assert "worse than r2" in words(Visitor(acme.server, acme.token["bob"]).get(f"/proposals/{id}"))
    assert tree not in acme.ask("reader", "evals/records", names=["freed"], proposal=id).text
    ann.run("proposals", "reject", id)


def test_an_older_server_breaks_nothing_and_offline_asks_nothing(acme, person, proxy):
    bob = person("bob", url=proxy.url)
    ran = result("stayed", bob.json("show", "stayed")["tree"])
    share(bob, ran)
    proxy.requests.clear()
    assert bob.json("show", "stayed", "--offline")["evals"][0]["shared"]
    with pytest.raises(Error, match="while offline"):
        share(bob, ran, offline=True)
    assert proxy.requests == []

    unknown = acme.ask("bob", "no-such-route")
    proxy.answers = lambda request: "/evals/" in request and (unknown.status, {}, unknown.body)
    said = bob.run("show", "stayed")
    assert "keeps no results of evals" in said.err and "Claimed by Bob" in said.out
    with pytest.raises(Error, match="upgrade it"):
        share(bob, ran)
