import os
from unittest import mock

import pytest

from tests.workspace.resolve.in_process import Project


@pytest.fixture
def project(ann, repo, monkeypatch, capsys):
    """Ann's project, with `repo` as her trusted default registry."""
    ann.config.mkdir()
    (ann.config / "config.toml").write_text(
        f'default = "team"\ntrusted = ["{repo}"]\n\n[registries]\nteam = "{repo}"\n'
    )
    (ann.project / ".claude").mkdir()
    repo.commit({"README.md": "Skills"})
    monkeypatch.chdir(ann.project)
    with mock.patch.dict(os.environ, ann.env, clear=True):
        yield Project(ann, repo, capsys)
