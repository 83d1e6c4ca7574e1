import os
from contextlib import ExitStack
from unittest import mock

import pytest

from skillsync.hosting.gateway.agent_cache import AgentCache
from skillsync.hosting.served_registry import ServedRegistry
from skillsync.hosting.server_backend import ServerBackend
from tests.registry.roles.world import author
from tests.server.company import Company
from tests.servers import GitServer
from tests.serving import Server


@pytest.fixture(scope="package")
def company(tmp_path_factory):
    folder = tmp_path_factory.mktemp("company").resolve()
    with GitServer(folder / "host", users={"server": "secret"}) as host:
        yield Company(folder, host)


@pytest.fixture(scope="package")
def replicas(company):
    with ExitStack() as stack:
        started = [
            Server(
                company.replica(name), "--tokens", company.tokens, *more, interval=1, shared=True
            )
            for name, more in (("one", ["--allow-host", "skills.example.com"]), ("two", []))
        ]
        for server in started:
            stack.callback(server.process.kill)
        yield [stack.enter_context(server) for server in started]


@pytest.fixture
def server(replicas):
    return replicas[0]


@pytest.fixture
def backend(company, request):
    """Each person's backend on a third replica, in this process."""
    with mock.patch.dict(os.environ, company.replica(request.node.name).env, clear=True):
        agents = AgentCache(ServedRegistry(None))
        yield lambda who, read_only=False: ServerBackend(
            agents, author(who), None, read_only=read_only
        )
