"""Getting ready to search by meaning, or saying why words must do.

The extra's libraries are imported only once there is a model to run.
"""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from skillsync.embedding import models
from skillsync.embedding.models import Model, NotReady
from skillsync.registry import config
from skillsync.registry.read.registry import Registry
from skillsync.registry.search.corpus import Listed
from skillsync.support import events, extra
from skillsync.support.errors import Error, Failure

if TYPE_CHECKING:
    from skillsync.embedding.encoder import Encoder
    from skillsync.embedding.vectors import Similarities
    from skillsync.registry.search.vector_index import VectorIndex

Corpora = Sequence[tuple[Registry, Listed]]

_OFF = "none"
_encoders: "dict[Model, Encoder]" = {}


def chosen_model() -> Model | None:
    """Return the model to use, or None if search is meant to go by words alone."""
    written, base = config.load().chosen_search_model()
    if written == _OFF:
        return None
    if models.is_installed():
        return models.parse(written or models.DEFAULT, base)
    if written:
        raise Error(
            "a search model is set, but the semantic extra is not installed", extra.hint("semantic")
        )
    return None


def open_index(model: Model, registry: Registry, *, may_download: bool) -> "VectorIndex":
    """Return a registry's vectors as they stand. A process loads each model once."""
    files = None if model in _encoders else models.read(model, may_download=may_download)
    try:
        from skillsync.embedding.encoder import Encoder
        from skillsync.registry.search.vector_index import VectorIndex
    except ImportError as error:
        raise Error(f"the semantic extra is broken: {error}", "Install it again.") from error
    if files:
        try:
            _encoders[model] = Encoder(model, files)
        except Error:
            models.reject(model)
            raise
    return VectorIndex(_encoders[model], registry)


def compare(
    text: str, corpora: Corpora, *, offline: bool, wait: bool
) -> "Sequence[Similarities | None]":
    """Return how close each registry's skills are to a text, or None for all of them.

    Unless the caller can `wait`, a download or a long build goes on in the background.
    """
    try:
        model = chosen_model() if any(skills for _, skills in corpora) else None
        if model:
            prepare = _prepared if wait else _prepared_or_started
            indexes = prepare(model, corpora, offline)
            return [ask(one, text, *of) for one, of in zip(indexes, corpora, strict=True)]
    except NotReady as error:
        events.note(f"Searching by words alone, since {error.message}")
    except Error as error:
        events.warn(f"searching by words alone, since {error}")
    return [None] * len(corpora)


def ask(
    index: "VectorIndex | None", text: str, registry: Registry, skills: Listed
) -> "Similarities | None":
    """Return how close these skills are to a text, or say why words must do."""
    found = index.compare(text, registry, skills) if index else None
    if found is None and not (index and index.is_ready(skills)):
        events.note("Searching by words alone, since search by meaning is not ready")
    elif found is None and not text.isascii():
        events.note("Searching by words alone, since the model does not know this language")
    return found


def index_at_hand(registry: Registry) -> "VectorIndex | None":
    """Return a registry's vectors if the model is here. It is for a search to say why it is not."""
    with suppress(Error):
        if model := chosen_model():
            return open_index(model, registry, may_download=False)
    return None


def _prepared(
    model: Model, corpora: Corpora, offline: bool, *, all_cores: bool = True
) -> "list[VectorIndex]":
    indexes = [open_index(model, registry, may_download=not offline) for registry, _ in corpora]
    for index, (registry, skills) in zip(indexes, corpora, strict=True):
        index.update(registry, skills, all_cores=all_cores)
    return indexes


def _prepared_or_started(model: Model, corpora: Corpora, offline: bool) -> "list[VectorIndex]":
    with suppress(NotReady):
        indexes = [open_index(model, registry, may_download=False) for registry, _ in corpora]
        pairs = list(zip(indexes, corpora, strict=True))
        if all(index.is_ready(skills) for index, (_, skills) in pairs):
            for index, (registry, skills) in pairs:
                index.update(registry, skills)
            return indexes
    _background.start(lambda: _prepared(model, corpora, offline, all_cores=False))
    raise NotReady(f"the model {model.name} is being downloaded, or is encoding the skills")


class _Background:
    """Runs one job at a time in a thread, and keeps its failure for the next caller."""

    def __init__(self) -> None:
        self._starting = threading.Lock()
        self._thread: threading.Thread | None = None
        self._failure: Error | None = None

    def start(self, job: Callable[[], object]) -> None:
        """Start the job unless one is running, and raise whatever stopped the last one."""
        with self._starting:
            failure = self._failure
            if not (self._thread and self._thread.is_alive()):
                self._thread = threading.Thread(target=self._run, args=[job], daemon=True)
                self._thread.start()
        if failure:
            raise failure

    def _run(self, job: Callable[[], object]) -> None:
        try:
            job()
            self._failure = None
        except NotReady:  # another process is at it
            self._failure = None
        except (Failure, OSError) as error:
            self._failure = Error(str(error))


_background = _Background()
