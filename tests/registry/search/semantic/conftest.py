"""These tests run the real default model."""

import os
from contextlib import closing
from pathlib import Path
from unittest import mock

import pytest

from skillsync.embedding import models
from skillsync.registry.search import semantic
from skillsync.registry.search.searcher import Searcher
from skillsync.support import locks
from tests.registry.search.registries import opened


@pytest.fixture(scope="session")
def model(pytestconfig):
    """The model's folder. It is downloaded once, with this process's own `HF_*` variables."""
    if not models.is_installed():
        pytest.skip("the semantic extra is not installed")
    kept = str(pytestconfig.cache.mkdir("search-model"))
    with mock.patch.dict(os.environ, SKILLSYNC_CACHE_DIR=kept, SKILLSYNC_DATA_DIR=kept):
        default = models.Model(models.DEFAULT)
        with locks.holding(Path(kept, "lock"), "the model"):  # between the workers
            models.read(default, may_download=True)
        return default.folder


@pytest.fixture
def office(office, ann, model):
    """Ann also has the model, in a folder."""
    ann.env["SKILLSYNC_SEARCH_MODEL"] = str(model)


@pytest.fixture
def searcher(office, as_ann, repo):
    with closing(Searcher(opened(repo))) as made:
        yield made


@pytest.fixture
def open_index(searcher, model):
    """Return a function that reads the vectors afresh, as a new process would."""
    chosen = models.Model(str(model))
    return lambda: semantic.open_index(chosen, searcher.registry, may_download=False)


@pytest.fixture
def encoded(open_index, monkeypatch):
    """The descriptions of the skills that are encoded from now on."""
    encoder, seen = open_index().encoder, []
    real = encoder.encode

    def noting(parts):
        seen.extend(text for text, _ in parts[:1] if len(parts) > 1)
        return real(parts)

    monkeypatch.setattr(encoder, "encode", noting)
    return seen
