"""Search over a scratch registry, in process, by words alone or with the configured model."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager

from benchmarks.search import datasets
from benchmarks.search.datasets import Skill
from skillsync.embedding import models
from skillsync.hosting.masking import FrozenIndex
from skillsync.hosting.view import FrozenRegistry, ReaderView
from skillsync.registry import config
from skillsync.registry.search import semantic
from skillsync.registry.search.ranking import Hit
from skillsync.registry.search.searcher import Query, Searcher
from skillsync.skill.names import normalize

MODES = {"Words": False, "Words and meaning": True}


class Engine:
    def __init__(self, searcher: Searcher) -> None:
        self.searcher, self.registry = searcher, searcher.registry
        self._unused = self.registry.scores()
        self._whole = FrozenRegistry(self.registry, FrozenIndex(self.registry.index))
        self.vectors = semantic.open_index(_MODEL, self.registry, may_download=True)

    def encode_skills(self) -> None:
        self.vectors.update(self.registry, self.searcher.listed(), all_cores=True)

    def without(self, names: Collection[str]) -> ReaderView:
        """Return the registry as it would be without these skills."""

        def is_visible(path: str) -> bool:
            return normalize(path.rpartition("/")[2]) not in names

        return ReaderView(self._whole, is_visible, rebuild=None, counts=object)

    def search(self, text: str, meaning: bool, view: ReaderView | None = None) -> list[Hit]:
        similarities = None
        if meaning:
            similarities = self.vectors.compare(text, self.registry, self.searcher.listed(view))
        return self.searcher.search(Query(text), self._unused, view=view, similarities=similarities)


@contextmanager
def engine_for(skills: Iterable[Skill]) -> Iterator[Engine]:
    with datasets.registry_of(skills) as registry, closing(Searcher(registry)) as searcher:
        engine = Engine(searcher)
        engine.encode_skills()
        yield engine


def _model_in_users_cache() -> models.Model:
    """Download the model, and name its folder from now on, so that scratch homes share it."""
    model = semantic.chosen_model()
    if model is None:
        raise SystemExit("These benchmarks need the semantic extra, and a model.")
    models.read(model, may_download=True)
    os.environ[config.MODEL_VARIABLE] = str(model.folder)
    return models.Model(str(model.folder))


_MODEL = _model_in_users_cache()
