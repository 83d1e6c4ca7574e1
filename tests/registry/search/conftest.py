import pytest


@pytest.fixture
def as_ann(ann, monkeypatch):
    """This process uses Ann's folders."""
    for name, value in ann.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(ann.project)
