"""A server's search by meaning, which a thread gets ready while requests are answered by words."""

import threading
import time
from typing import TYPE_CHECKING

from skillsync.embedding.models import NotReady
from skillsync.registry.read.registry import Registry
from skillsync.registry.search import semantic
from skillsync.registry.search.corpus import Listed
from skillsync.support import events
from skillsync.support.errors import Error

if TYPE_CHECKING:
    from skillsync.embedding.vectors import Similarities
    from skillsync.registry.search.vector_index import VectorIndex

_WAIT_SECONDS = 2


class ServedMeaning:
    def __init__(self) -> None:
        self.index: VectorIndex | None = None
        self.behind = threading.Event()
        """Set when there is something for `catch_up` to do."""
        self.has_model = False
        """Whether a model is chosen, even if it is not loaded yet."""
        self._latest: tuple[Registry, Listed]

    def move_to(self, registry: Registry, skills: Listed) -> None:
        self._latest = registry, skills
        self.behind.set()

    def catch_up(self) -> None:
        """Load the model, and encode the skills that lack a vector. This can take minutes."""
        try:
            if self.index is None and (model := semantic.chosen_model()):
                self.has_model = True
                self.index = semantic.open_index(model, self._latest[0], may_download=True)
            if self.index:
                self.index.update(*self._latest)
        except NotReady:  # another process is doing the same work
            time.sleep(_WAIT_SECONDS)
            self.behind.set()

    def compare(self, text: str, view: Registry, skills: Listed) -> "Similarities | None":
        """Return how close the skills of one view are to a text, or None if words must do."""
        try:
            return semantic.ask(self.index, text, view, skills)
        except Error:  # it may name the server's own folders
            events.warn("searching by words alone, since the server's model failed")
            return None
