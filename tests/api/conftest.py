import os
from unittest import mock

import pytest


@pytest.fixture
def here(ann, team, monkeypatch, capfd):
    """This process is Ann's, and must print nothing."""
    monkeypatch.chdir(ann.project)
    with mock.patch.dict(os.environ, ann.env, clear=True):
        yield ann
    assert capfd.readouterr() == ("", "")
