"""What a publish reports when its push has an unclear end."""

import pytest

from tests.harness import write
from tests.servers import GitServer


@pytest.fixture
def host(ann, tmp_path):
    with GitServer(tmp_path / "host") as server:
        ann.git("init", "-q", "--bare", server.root / "team.git")
        ann.run("registry", "add", "team", server.url("team.git"))
        ann.publish("a", "one")
        yield server


def commits(ann, host):
    return int(ann.git("rev-list", "--count", "--all", cwd=host.root / "team.git"))


def is_push(request):
    return request.startswith("POST") and "receive-pack" in request


@pytest.mark.parametrize("more", [[], ["--propose"]])
def test_a_push_whose_answer_is_lost_is_reported_as_made(ann, host, more):
    host.loses = is_push
    ran = ann.run("publish", ann.skill("a", "two"), *more)
    assert "Nothing was published" not in ran.err and commits(ann, host) == 2


def test_a_push_that_cannot_be_checked_is_reported_as_unknown(ann, host):
    host.requests.clear()
    host.loses = lambda request: any(map(is_push, host.requests))
    assert "it is not known whether" in ann.run("publish", ann.skill("a", "two"), code=1).err
    host.loses = lambda request: False
    assert ann.publish("a", "three")["revision"] == 3


def test_a_cache_that_cannot_follow_does_not_undo_the_report(ann, team):
    ann.publish("a", "one")
    spoil = (
        f'#!/bin/sh\nfor tips in {ann.cache}/*/*/*/refs/tips; do rm -r "$tips"; : >"$tips"; done'
    )
    write(team, {"hooks/post-receive": spoil})
    ran = ann.run("publish", ann.skill("a", "two"), "--json")
    assert ran.json[0]["revision"] == 2 and "the cache could not follow" in ran.err
    assert [one["revision"] for one in ann.json("log", "a")] == [2, 1]
