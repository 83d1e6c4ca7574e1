import os

import pytest

from tests.harness import skill_md, write


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A user with no variables but these, who starts skillsync in `~/start`."""
    folder = tmp_path.resolve() / "user"
    (folder / "start").mkdir(parents=True)
    for name in os.environ.keys() - {"PATH"}:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.chdir(folder / "start")
    return folder


@pytest.fixture
def project(tmp_path, home):
    files = {".agents/skills/tune-up/SKILL.md": skill_md("Tune Up")}
    return write(tmp_path.resolve() / "run/project", files)
