"""The vectors of one registry's skills, in a file of their own in its cache."""

import os
import threading
import time
from collections.abc import Collection, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor

from skillsync.embedding.encoder import Encoder
from skillsync.embedding.models import NotReady
from skillsync.embedding.vectors import Similarities, Vector, VectorTable
from skillsync.registry import cache
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.registry.search import corpus
from skillsync.registry.search.corpus import Listed
from skillsync.registry.search.store import Key
from skillsync.support import events, files, folders, locks, words

# Part of the file's name: raise it when the layout, `corpus.gist` or the pooling changes.
VERSION = 1

_FEW = 16
"""So many skills are encoded in about half a second, which any search can wait for."""
_BATCH = 32
_SAVE_SECONDS = 5
_MOST_THREADS = 8


class VectorIndex:
    """Threads may share one. A skill's vector is kept until its name or its files change."""

    def __init__(self, encoder: Encoder, registry: Registry) -> None:
        self.encoder = encoder
        source = registry.source
        key = folders.key(source.branch, source.folder, encoder.checksum)
        self.path = registry.cache / f"search-vectors-{VERSION}-{key}"
        self._changing = threading.Lock()
        self._table = self._load()

    def is_ready(self, skills: Listed) -> bool:
        """Return whether so few of these skills lack a vector that a search can wait for them."""
        return len(self._lacking(skills)) <= _FEW

    def compare(self, text: str, registry: Registry, skills: Listed) -> Similarities | None:
        """Return how close each skill is to a text, or None unless `is_ready` for these skills.

        It is also None for a text that the model cannot read. Other skills make no difference.
        """
        lacking = self._lacking(skills)
        vector = self.encoder.encode_query(text) if len(lacking) <= _FEW else None
        if vector is None:
            return None
        self._encode(registry, skills, lacking, threads=1)
        return self._table.compare(vector, self.encoder.scale)

    def update(self, registry: Registry, skills: Listed, *, all_cores: bool = False) -> None:
        """Make the index hold just these skills. What is done outlasts an interruption."""
        if len(lacking := self._lacking(skills)) <= _FEW:
            self._encode(registry, skills, lacking, threads=1)
        else:
            cores = (os.cpu_count() or 1) if all_cores else 1
            self._build(registry, skills, min(cores, _MOST_THREADS))
        if len(self._table.vectors) > len(skills):
            self._save({}, only=skills)

    def _build(self, registry: Registry, skills: Listed, threads: int) -> None:
        try:
            with locks.holding(locks.path_for((self.path, "build")), "the vectors", wait=False):
                self._save(dict(self._load().vectors))  # another process may have done some
                if lacking := self._lacking(skills):
                    events.note(
                        f"Encoding {words.count(len(lacking), 'skill')} of {registry.name} for "
                        "search by meaning. If this is interrupted, it goes on where it stopped."
                    )
                self._encode(registry, skills, lacking, threads)
        except locks.Busy:
            raise NotReady(f"another skillsync is still encoding {registry.name}") from None

    def _encode(self, registry: Registry, skills: Listed, keys: list[Key], threads: int) -> None:
        """Add the vectors of these skills, and save them every few seconds."""
        if not keys:
            return
        new: dict[Key, Vector] = {}
        saved = time.monotonic()
        try:
            with ThreadPoolExecutor(threads) as pool:
                vectors = self._vectors(registry, [skills[key] for key in keys], pool)
                for key, vector in zip(events.track("Encoding", keys), vectors, strict=True):
                    new[key] = vector
                    if time.monotonic() > saved + _SAVE_SECONDS:
                        self._save(new)
                        new, saved = {}, time.monotonic()
        finally:
            self._save(new)

    def _vectors(
        self, registry: Registry, skills: list[Revision], pool: Executor
    ) -> Iterator[Vector]:
        """Yield the skills' vectors. Few are under way at once, so that stopping is quick."""
        for start in range(0, len(skills), _BATCH):
            texts = [corpus.gist(registry, skill) for skill in skills[start : start + _BATCH]]
            yield from pool.map(self.encoder.encode_document, texts)

    def _lacking(self, skills: Listed) -> list[Key]:
        held = self._table.vectors
        return [key for key in skills if key not in held]

    def _load(self) -> VectorTable:
        try:
            return VectorTable.from_bytes(self.path.read_bytes())
        except FileNotFoundError:
            pass
        except (OSError, ValueError) as error:
            events.warn(f"the vectors in {self.path} are damaged, and will be made again: {error}")
            files.remove(self.path)
        return VectorTable({})

    def _save(self, new: dict[Key, Vector], only: Collection[Key] | None = None) -> None:
        with self._changing:
            table = self._table.with_more(new)
            self._table = table if only is None else table.with_only(only)
            if not self.path.parent.is_dir():  # the cache was deleted, which others have to notice
                return
            try:
                with cache.locked(self.path):
                    files.replace(self.path, self._table.to_bytes(), durable=False)
            except OSError as error:
                events.warn(f"the vectors for search by meaning cannot be kept: {error.strerror}")
