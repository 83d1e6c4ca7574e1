"""The obvious search: every distinct word of the query, OR-ed, over one FTS5 table."""

import re
import sqlite3
from collections.abc import Iterable

from benchmarks.search.datasets import Skill


class Baseline:
    def __init__(self, skills: Iterable[Skill]) -> None:
        self._db = sqlite3.connect(":memory:")
        self._db.execute(
            "CREATE VIRTUAL TABLE s USING fts5(name, description, body, tokenize='porter')"
        )
        self._db.executemany("INSERT INTO s VALUES (?, ?, ?)", skills)
        self._db.execute("INSERT INTO s (s) VALUES ('optimize')")

    def search(self, text: str, limit: int = 10) -> list[str]:
        words = dict.fromkeys(re.findall(r"[^\W_]+", text.lower()))
        sql = "SELECT name FROM s WHERE s MATCH ? ORDER BY bm25(s, 1, 1, 0.1) LIMIT ?"
        rows = self._db.execute(sql, (" OR ".join(f'"{word}"' for word in words), limit))
        return [name for (name,) in rows]
