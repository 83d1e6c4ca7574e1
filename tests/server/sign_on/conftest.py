from contextlib import ExitStack

import pytest

from tests.server.sign_on.office import PUBLIC_URL, Employee, Office
from tests.server.sign_on.provider import Provider


@pytest.fixture(scope="package")
def provider():
    with Provider(f"{PUBLIC_URL}/sign-in/callback") as started:
        yield started


@pytest.fixture(scope="package")
def office(tmp_path_factory):
    return Office(tmp_path_factory.mktemp("office").resolve())


@pytest.fixture(scope="package")
def pair(office, provider):
    """Two replicas."""
    with ExitStack() as stack:
        started = [office.server(name, provider.issuer, provider.client) for name in ("one", "two")]
        for server in started:
            stack.callback(server.process.kill)
        yield [stack.enter_context(server) for server in started]


@pytest.fixture
def browser(office, pair, provider):
    """Open a new browser, signed in if given an email. Each test begins with no tokens file."""
    office.tokens.unlink(missing_ok=True)

    def new(email=None, **claims):
        employee = Employee(pair[0], provider)
        if email:
            employee.sign_in(email, **claims)
        return employee

    return new
