"""How many completions this server has counted for each agent. The count outlives the process."""

import os
import threading
from collections import Counter
from collections.abc import Callable

from skillsync.git.source import Source
from skillsync.hosting import registry_paths
from skillsync.support import folders, formats, locks

_HINT = "Move that file aside; only the counts that were not yet pushed are lost."


class CompletionCounts:
    """`add` counts in memory, and `save` stores. Servers with one data folder share a counter."""

    def __init__(self, source: Source) -> None:
        self.counter = os.urandom(8).hex()
        self._path = registry_paths.claim(folders.data() / "completions", source, ".json")
        self._saved = Counter[str]()
        self._unsaved = Counter[str]()
        self._lock = threading.Lock()

    def add(self, id: str) -> int:
        """Count a completion, and return the agent's count on this server."""
        with self._lock:
            self._unsaved[id] += 1
            return self._saved[id] + self._unsaved[id]

    @property
    def is_saved(self) -> bool:
        return not self._unsaved

    def save(self, pushed: Callable[[str, str], int]) -> dict[str, int]:
        """Store and return the totals. `pushed` gives the registry's own, which may be higher."""
        with locks.holding(locks.path_for(self._path), str(self._path)):
            table = formats.read(self._path, _HINT)
            totals = Counter[str]()
            if table:
                self.counter, counts = table.need("counter", str), table.table("agents")
                totals.update({id: counts.need(id, int) for id in counts.data})
            with self._lock:
                adding = self._unsaved.copy()
            for id, more in adding.items():
                totals[id] = max(totals[id], pushed(id, self.counter)) + more
            if adding:
                data = {"counter": self.counter, "agents": dict(totals)}
                formats.write_json(self._path, (table.data if table else {}) | data)
            with self._lock:
                self._saved, self._unsaved = totals, self._unsaved - adding
        return dict(totals)
