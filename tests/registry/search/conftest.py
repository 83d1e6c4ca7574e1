import pytest

from tests.registry.search.registries import OFFICE


@pytest.fixture
def as_ann(ann, monkeypatch):
    """This process uses Ann's folders."""
    for name, value in ann.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(ann.project)


@pytest.fixture
def office(ann, repo):
    """Ann has a registry of a few skills, which she can publish to."""
    repo.commit(OFFICE)
    repo.git("config", "receive.denyCurrentBranch", "updateInstead")
    ann.run("registry", "add", "team", repo)
