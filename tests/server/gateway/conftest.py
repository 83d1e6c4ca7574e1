import importlib

import pytest

from tests.server.gateway.model import Model
from tests.server.gateway.office import Office
from tests.servers import GitServer
from tests.serving import Server


@pytest.fixture(scope="session")
def anthropic():
    """The clients take seconds to import, which only a worker that uses them should pay."""
    return importlib.import_module("anthropic")


@pytest.fixture(scope="session")
def openai():
    return importlib.import_module("openai")


@pytest.fixture(scope="package")
def service():
    with Model() as running:
        yield running


@pytest.fixture
def model(service):
    service.reset()
    return service


@pytest.fixture(scope="package")
def office(tmp_path_factory):
    folder = tmp_path_factory.mktemp("office").resolve()
    with GitServer(folder / "host", users={"server": "secret"}) as host:
        yield Office(folder, host)


@pytest.fixture(scope="package")
def server(office, service):
    with office.serve(office.machine("main"), service, "--learn-every", 2) as running:
        yield running


@pytest.fixture(scope="package")
def open_server(office, service):
    """With no tokens, no key and no learning, before an upstream that has a path."""
    options = ("--registry", office.bare, "--upstream", f"{service.url}/api/v1/", "--read-only")
    with Server(office.machine("open"), *options, interval=60) as running:
        yield running
