import os
from unittest import mock

import pytest

from tests.harness import Machine
from tests.registry.roles.world import USERS, World
from tests.servers import GitServer


@pytest.fixture(scope="package")
def host(tmp_path_factory):
    users = dict.fromkeys(USERS, "secret")
    with GitServer(tmp_path_factory.getbasetemp().resolve(), users=users) as server:
        yield server


@pytest.fixture(scope="package")
def template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("template").resolve()
    World(folder / "world", Machine(folder / "root", "root"), None, None).build()
    return folder / "world"


@pytest.fixture
def world(tmp_path, template, host, machine, capsys):
    editor = machine("editor")
    with mock.patch.dict(os.environ, editor.env, clear=True):
        yield World(tmp_path.resolve() / "world", editor, host, capsys).copy(template)
