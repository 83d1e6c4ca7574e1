from contextlib import ExitStack
from itertools import count

import pytest

from tests.proxy import Proxy
from tests.server.remote.team import GIT_USERS, Team
from tests.servers import GitServer
from tests.serving import Server


@pytest.fixture(scope="package")
def acme(tmp_path_factory):
    """The tests share it, so each works on skills and people of its own."""
    folder = tmp_path_factory.mktemp("acme").resolve()
    with GitServer(folder / "host", users=GIT_USERS) as host, ExitStack() as stack:
        team = Team(folder, host)
        started = [
            Server(team.replica(name), "--tokens", team.tokens, interval=interval, shared=True)
            for name, interval in (("one", 0.3), ("two", 3600))
        ]
        for server in started:
            stack.callback(server.process.kill)
        team.server, team.laggard = (stack.enter_context(server) for server in started)
        yield team


@pytest.fixture
def person(acme, tmp_path):
    """Make the machine of someone who has added the server."""
    numbers = count()
    return lambda who, **how: acme.through_server(tmp_path / f"{who}-{next(numbers)}", who, **how)


@pytest.fixture
def proxy(acme):
    with Proxy(acme.server.port) as running:
        yield running
