import pytest

from tests.harness import Repo, skill_md
from tests.registry.outcomes.people import Person


@pytest.fixture
def registry(tmp_path, machine):
    """A bare registry with the skills a, at r2, and b."""
    work = Repo(tmp_path.resolve() / "work", machine("maker"))
    work.commit({"skills/a/SKILL.md": skill_md("a", "one"), "skills/b/SKILL.md": skill_md("b")})
    work.commit({"skills/a/SKILL.md": skill_md("a", "two")})
    path = tmp_path.resolve() / "team.git"
    work.git("clone", "-q", "--bare", "--template=", ".", path)
    return path


@pytest.fixture
def person(tmp_path, registry, capsys):
    def make(name, address=registry):
        return Person(tmp_path.resolve() / name, name, registry, capsys).join(address)

    return make


@pytest.fixture
def ann(person):
    return person("ann")


@pytest.fixture
def bob(person):
    return person("bob")
