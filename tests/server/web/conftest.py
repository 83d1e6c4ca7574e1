from contextlib import ExitStack

import pytest

from tests.server.web.client import Visitor
from tests.server.web.library import Library
from tests.server.web.site import served_site
from tests.serving import Server


@pytest.fixture(scope="package")
def library(tmp_path_factory):
    return Library(tmp_path_factory.mktemp("library").resolve())


@pytest.fixture(scope="package")
def servers(library):
    """One that needs tokens, and an open one, on the same registry."""
    with ExitStack() as stack:
        started = [
            Server(library.machine("closed"), "--tokens", library.tokens, interval=5),
            Server(library.machine("open"), interval=5),
        ]
        for server in started:
            stack.callback(server.process.kill)
        yield [stack.enter_context(server) for server in started]


@pytest.fixture
def visit(library, servers):
    return lambda person=None: Visitor(servers[0], person and library.token[person])


@pytest.fixture
def anyone(servers):
    return Visitor(servers[1])


@pytest.fixture(scope="package")
def site(tmp_path_factory):
    with served_site(tmp_path_factory.mktemp("site").resolve()) as started:
        yield started
