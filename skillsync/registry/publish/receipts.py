"""What this user has published: from which folder, and under which request id."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from skillsync.registry.read.authorship import REQUEST_TRAILER
from skillsync.registry.read.registry import Registry
from skillsync.support import folders, formats, locks
from skillsync.support.errors import Error

_HINT = "Move that file aside; skillsync then forgets what each folder last published."
_MOST_PROPOSED = 20


class PublishRequest(NamedTuple):
    key: str
    """Stands for the id together with the person who gave it."""
    fingerprint: str

    @property
    def trailer(self) -> str:
        return f"{REQUEST_TRAILER}: {self.key} {self.fingerprint}"


class Receipt(NamedTuple):
    name: str
    tree: str
    marker: str | None
    """The commit or tree that the folder's marker named at the time."""
    head: str | None
    """The commit that was checked out around the folder at the time."""


class Receipts:
    """One registry's receipts. A request that made a commit is also recorded in that commit."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._path = _path(registry.source.repository)
        self._read()

    def last(self, folder: Path, name: str) -> Receipt | None:
        key = str(folder.resolve())
        tree = self._table.table("folders").table(key).get(name, str)
        marker, head = (self._table.table(part).get(key, str) for part in ("markers", "heads"))
        return Receipt(name, tree, marker, head) if tree else None

    def name(self, folder: Path) -> str | None:
        """Return the name that a folder was last published under."""
        return next(iter(self._table.table("folders").table(str(folder.resolve())).data), None)

    def proposed(self, folder: Path) -> list[tuple[str, str]]:
        """Return each tree that a folder proposed, newest first, with the registry's tip then."""
        entries = self._table.table("proposed").tables(str(folder.resolve()))
        return [(entry.need("tree", str), entry.need("tip", str)) for entry in entries]

    def save_proposed(self, trees: Mapping[Path, str]) -> None:
        """Record proposed trees. Once merged, one is what its folder's next publish starts from."""
        with locks.holding(locks.path_for(self._path), str(self._path)):
            data = self._read()
            added = {}
            for folder, tree in trees.items():
                entries = dict.fromkeys([(tree, self._registry.tip), *self.proposed(folder)])
                kept = list(entries)[:_MOST_PROPOSED]
                added[str(folder.resolve())] = [{"tree": t, "tip": tip} for t, tip in kept]
            formats.write_json(self._path, data | {"proposed": data.get("proposed", {}) | added})

    def answered(self, request: PublishRequest) -> tuple[str, bool] | None:
        """Return the commit at which `request` was answered, and whether the request made it."""
        made = self._registry.index.request(request.key)
        kept = self._table.table("requests").table(request.key)
        if made is None and not kept.data:
            return None
        fingerprint, commit = made or (kept.need("fingerprint", str), kept.need("commit", str))
        if fingerprint != request.fingerprint:
            raise Error(
                "that --request-id was already used to publish something else",
                "Use a new id for new content.",
            )
        return commit, made is not None

    def save(self, published: Mapping[Path, Receipt], idle: PublishRequest | None) -> None:
        """Record publishes, and an `idle` request: one that made no commit to remember it by."""
        with locks.holding(locks.path_for(self._path), str(self._path)):
            data: dict[str, Any] = {"folders": {}, "markers": {}, "requests": {}} | self._read()
            for folder, (name, tree, marker, head) in published.items():
                key = str(folder.resolve())
                data["folders"][key] = {name: tree}
                data.get("proposed", {}).pop(key, None)
                for part, value in (("markers", marker), ("heads", head)):
                    data.setdefault(part, {}).pop(key, None)
                    if value:
                        data[part][key] = value
            if idle:
                commit = self._registry.tip
                data["requests"][idle.key] = {"fingerprint": idle.fingerprint, "commit": commit}
            formats.write_json(self._path, data)

    def _read(self) -> dict[str, Any]:
        self._table = formats.read(self._path, _HINT) or formats.Table({}, self._path, _HINT)
        return self._table.data


def follow_move(old_repository: str, new_repository: str) -> None:
    if (table := formats.read(_path(old_repository), _HINT)) and not _path(new_repository).exists():
        formats.write_json(_path(new_repository), table.data)


def _path(repository: str) -> Path:
    return folders.data() / "published" / f"{folders.key(repository)}.json"
