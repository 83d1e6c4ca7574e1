"""The command line and the daemon through nginx, with TLS, in front of two replicas.

The proxy's settings are those of the guide. Needs `nginx` on PATH.
"""

import time
from contextlib import ExitStack

import pytest

from tests.harness import eventually
from tests.outside.nginx import nginx
from tests.proxy import Proxy
from tests.server.company import CANARY
from tests.server.remote.team import GIT_USERS, Team, everything_on
from tests.servers import GitServer
from tests.serving import Server

IN_OPEN = (None, None, "--folder", "open")


@pytest.fixture
def acme(tmp_path):
    """Between nginx and each replica is a proxy of ours, which can lose an answer."""
    with GitServer(tmp_path / "host", users=GIT_USERS) as host, ExitStack() as stack:
        team = Team(tmp_path, host)
        team.replicas = [
            stack.enter_context(Server(team.replica(name), "--tokens", team.tokens, interval=None))
            for name in ("one", "two")
        ]
        team.server = team.replicas[0]
        team.links = [stack.enter_context(Proxy(one.port)) for one in team.replicas]
        ports = [one.url.rpartition(":")[2] for one in team.links]
        team.url, team.certificate = stack.enter_context(nginx(tmp_path / "nginx", ports))
        yield team


def sign_in(acme, home, token):
    machine, adding = acme.without_git(home), ("registry", "add", "team", acme.url, "--token-stdin")
    assert "is not trusted" in machine.feed(token.encode(), *adding, code=1).err
    machine.git("config", "--global", "http.sslCAInfo", acme.certificate)
    machine.feed(token.encode(), *adding)
    return machine


def test_a_days_work_with_a_lost_answer_and_a_replica_that_stops(acme, tmp_path):
    ann, root = (sign_in(acme, tmp_path / f"{one}-pc", acme.token[one]) for one in ("ann", "root"))
    ann.publish("report", "Good.", *IN_OPEN)
    ann.run("install", "report")
    lost = []
    for link in acme.links:
        link.loses = lambda asked: asked.endswith("changes") and not lost and not lost.append(asked)
    assert ann.publish("report", "Bad.")["action"] == "updated"
    assert lost and acme.git("rev-list", "--count", "main", "--", "open/report") == "2"
    assert all("ann@example.com" in one.log for one in acme.replicas)

    with ann.daemon(interval=3600):
        eventually(lambda: ann.body("report") == "Bad.")
        time.sleep(30)  # longer than a request is held
        assert "warning" not in ann.daemon_log()
        acme.links[1].close()
        acme.replicas[1].process.terminate()
        acme.replicas[1].process.wait(20)
        root.run("yank", "report@r2", "--reason", "Harmful")
        eventually(lambda: ann.body("report") == "Good.")
    assert CANARY.encode() not in everything_on(ann)


def test_a_token_that_runs_out_stops_commands_and_the_daemon_until_it_is_renewed(acme, tmp_path):
    reader = sign_in(acme, tmp_path / "reader-pc", acme.new_token("reader", "4s"))
    reader.run("install", "plain")
    eventually(lambda: "expired on" in reader.run("update", code=None).err)
    with reader.daemon(interval=1):
        eventually(lambda: "expired on" in reader.daemon_log())
        acme.add("open/plain", "Newer.")
        assert "expired on" in reader.run("status", code=None).err
        renewed = acme.new_token("reader").encode()
        reader.feed(renewed, "registry", "add", "team", acme.url, "--token-stdin")
        eventually(lambda: reader.body("plain") == "Newer.")
