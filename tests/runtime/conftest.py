import os
from unittest import mock

import pytest


@pytest.fixture
def here(ann, team, monkeypatch):
    """This process is Ann's, which saves starting one for each call."""
    monkeypatch.chdir(ann.project)
    with mock.patch.dict(os.environ, ann.env, clear=True):
        yield ann
