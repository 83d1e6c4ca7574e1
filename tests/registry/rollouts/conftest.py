import pytest

from tests.registry.rollouts.office import Office


@pytest.fixture
def office(tmp_path, capsys, monkeypatch):
    """A registry with the skills a and b, and no rule yet."""
    return Office(tmp_path.resolve(), capsys, monkeypatch)


@pytest.fixture
def staged(office):
    """Cy is the first group and the others wait two days. Bob and Cy have installed a."""
    office.ann.do("rollout", "--delay", "2d", "--first", "cy@example.com", "--inventory")
    for person in (office.bob, office.cy):
        person.install("a")
    return office
