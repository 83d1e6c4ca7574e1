"""Writing through servers that share only a Git remote and a tokens file."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from skillsync.hosting import reviews
from skillsync.registry.publish.types import PublishOptions
from skillsync.registry.roles.refusals import Refused
from skillsync.skill.package import File
from skillsync.support.errors import Error, NotFound
from tests.harness import eventually, skill_md
from tests.registry.roles.world import author
from tests.server.company import CANARY, VAULT, files


def test_replicas_publishing_at_once_lose_nothing_and_see_each_other(replicas, company):
    one, two = replicas
    jobs = {"r-a": (one, "ann"), "r-b": (two, "bob"), "r-c": (one, "bob"), "r-d": (two, "ann")}

    def publish(name, server, person, request):
        sent = {"files": files(name), "folder": "open", "request_id": request}
        return server.call(company.token[person], "publish_skill", **sent)

    def listed(server):
        skills = server.call(company.token["reader"], "list_skills")["skills"]
        return {s["name"]: (s["successes"], s["failures"]) for s in skills if s["name"] in jobs}

    ids = dict(zip(jobs, ("first", "first", "second", "second"), strict=True))
    with ThreadPoolExecutor() as pool:
        made = list(pool.map(lambda name: publish(name, *jobs[name], ids[name]), jobs))
    for result, (name, (_, person)) in zip(made, jobs.items(), strict=True):
        assert (result["action"], result["replayed"]) == ("created", False)
        credit = company.git("log", "--format=%H %an <%ae> %ce", "main", "--", f"open/{name}")
        assert credit == f"{result['commit']} {author(person)} server@example.com"

    again = publish("r-a", two, "ann", "first")
    assert (again["replayed"], again["commit"]) == (True, made[0]["commit"])
    reused = {"files": files("r-a", "Other."), "request_id": "first"}
    assert "already used" in two.refusal(company.token["ann"], "publish_skill", **reused)

    one.call(company.token["reader"], "record_outcome", name="r-a@r1", success=True)
    two.call(company.token["bob"], "record_outcome", name="r-a", success=False)
    expected = dict.fromkeys(jobs, (0, 0)) | {"r-a": (1, 1)}
    eventually(lambda: listed(one) == listed(two) == expected)
    refs = company.git("for-each-ref", "--format=%(refname)", "refs/skillsync/outcomes")
    assert "/reader@example.com/" in refs and "/bob@example.com/" in refs


def test_roles_bases_and_checks_hold_as_they_do_for_publish(server, company):
    before = company.git("rev-parse", "main")

    def refusal(person, sent, **more):
        return server.refusal(company.token[person], "publish_skill", files=sent, **more)

    script = {"path": "run.sh", "content": "#!/bin/sh\n", "executable": True}
    assert "needs an editor" in refusal("reader", files("plain"))
    assert "needs an owner" in refusal("ann", [*files("plain"), script])
    assert "has published plain r2 since" in refusal("ann", files("plain"), base="r1")
    marker = server.call(company.token["ann"], "get_skill", name="plain@r1")["marker"]
    stale = refusal("ann", [*files("plain"), marker])
    assert "has published plain r2 since" in stale and stale.endswith("give it as `base`.")
    assert refusal("reader", files("plain")).endswith("Pass `propose` to send it for review.")
    assert "another folder, such as open," in refusal("ann", files("astray"))
    assert "'..'" in refusal("ann", [*files("plain"), {"path": "../x", "content": ""}])
    assert company.git("rev-parse", "main") == before


def test_proposals_are_settled_behind_the_guard(backend, company):
    def propose(person, name, folder="open"):
        package = {"SKILL.md": File(skill_md(name).encode())}
        return backend(person).publish(package, PublishOptions(folder=folder, propose=True))

    assert propose("reader", "wanted").review and propose("reader", "unwanted").review
    propose("root", f"{CANARY}-idea", VAULT)
    wanted, unwanted = sorted(reviews.pending(backend("ann")), key=lambda one: "unwanted" in one.id)
    [hidden] = [one for one in reviews.pending(backend("root")) if CANARY in one.id]
    with pytest.raises(NotFound):
        reviews.describe(backend("ann"), hidden.id)
    assert not reviews.may_accept(backend("reader"), wanted)
    with pytest.raises(Refused, match="needs an editor"):
        reviews.accept(backend("reader"), wanted.id, wanted.commit.id)
    with pytest.raises(Refused, match="read-only"):
        reviews.accept(backend("ann", read_only=True), wanted.id, wanted.commit.id)
    with pytest.raises(Error, match="has changed since"):
        reviews.accept(backend("ann"), wanted.id, unwanted.commit.id)

    reviews.accept(backend("ann"), wanted.id, wanted.commit.id)
    reviews.reject(backend("bob"), unwanted.id, unwanted.commit.id)

    assert backend("reader").open("wanted").skill.revision.author == author("reader")
    assert company.git("log", "-1", "--format=%ae", "main") == "ann@example.com"
    left = company.git("for-each-ref", "--format=%(refname:lstrip=3)", "refs/heads/proposals")
    assert left == hidden.id
