"""The index of a registry on a team server, which holds the listing that it was made from."""

import json
from pathlib import Path

from skillsync.registry.read.index import Index
from skillsync.registry.remote import listing as listings
from skillsync.registry.remote.listing import Head, Listing
from skillsync.registry.revision import Revision


class ListedIndex(Index):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        # What is no longer shared with this person must not linger in the file's free pages.
        self._query("PRAGMA secure_delete = ON")
        self._query("CREATE TABLE IF NOT EXISTS listing (head TEXT, version TEXT, lines TEXT)")

    def head(self) -> Head | None:
        rows = self._query("SELECT head FROM listing")
        return Head(*json.loads(rows[0][0])) if rows else None

    def version(self) -> str | None:
        rows = self._query("SELECT version FROM listing")
        return rows[0][0] if rows else None

    def lines(self) -> list[str]:
        rows = self._query("SELECT lines FROM listing")
        return rows[0][0].split("\n") if rows else []

    def find_commit(self, prefix: str) -> str | None:
        """Return the one commit of the branch that begins so."""
        rows = self._query("SELECT id FROM commits WHERE id >= ? AND id < ?", prefix, f"{prefix}g")
        return rows[0][0] if len(rows) == 1 else None

    def load(self, listing: Listing, lines: list[str]) -> None:
        """Replace all that the index holds with a listing, in one step."""
        with self.writing():
            self.clear()
            self._query("DELETE FROM listing")
            stored = json.dumps(listing.head), listings.version(lines), "\n".join(lines)
            self._query("INSERT INTO listing VALUES (?, ?, ?)", *stored)
            for position, commit in enumerate(listing.commits, 1):
                self.add_commit(position, commit)
            for request in listing.requests:
                self.add_request(*request)
            for revision in listing.revisions:
                self.add_revision(revision, revision.id)
            for arrival in listing.arrivals:
                self.add_arrival(*arrival)
            for path, id in listing.former_places:
                self.vacate(Revision("", path, None, id=id))
            for path, id, targets, inner in listing.places:
                self.place(Revision("", path, None, targets=targets, inner=inner), id)
