"""Fetching a repository without its files' contents, and then the contents that are wanted."""

import json
import tempfile
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from skillsync.git.failures import FilterRefused, MissingRef, Vanished
from skillsync.git.mirror import PARTIAL, Mirror
from skillsync.support import files
from skillsync.support.errors import CacheDamaged, RemoteError

_RECEIVED = "received-blobs"
_MOST_BY_ID = 50_000
_MOST_REQUESTS = 8
# Hosts have many ways to refuse an object's id, so a failure of no known kind counts as one.
_REFUSALS = (MissingRef, FilterRefused, RemoteError)


class PartialMirror:
    """What a mirror leaves out. Only `fetch_blobs` may be called without the cache's lock.

    The file `PARTIAL` marks such a mirror, and lists the folders that it holds for each branch.
    """

    def __init__(self, mirror: Mirror, branch: str) -> None:
        self.mirror = mirror
        self.offline = False
        self.is_in_vain = False
        """Whether all files have had to be fetched, so that the mirror is best made whole."""
        self._branch = branch
        self._requests = 0
        self._has_everything = False

    def begin(self) -> None:
        """Make the mirror a partial one, unless something has already been fetched into it."""
        is_used = self.mirror.has_packs or any(self.mirror.path.glob("refs/tips/*"))
        if not (self.mirror.is_partial or is_used):
            self.mirror.create()
            files.replace(self.mirror.path / PARTIAL, b"{}")

    def folders(self) -> list[str]:
        """Return the folders whose files have been fetched for this branch."""
        return self._listed().get(self._branch, [])

    def any_folder(self) -> str:
        """Return a folder that is held for some branch, or '' if the mirror is not partial."""
        held = self._listed().values() if self.mirror.is_partial else ()
        return next((folder for folders in held for folder in folders), "")

    def add_folder(self, folder: str) -> None:
        if folder not in (held := self.folders()):
            listed = self._listed() | {self._branch: [*held, folder]}
            files.replace(self.mirror.path / PARTIAL, json.dumps(listed).encode())

    def fetch(self) -> str | None:
        """Fetch the branch's commits and trees. The caller moves its tip, once it has the files."""
        try:
            return self.mirror.fetch(self._branch, blobs=False)
        except FilterRefused:
            self.is_in_vain = True
            if not self.mirror.has_packs:  # nothing has been left out, so it is an ordinary one
                (self.mirror.path / PARTIAL).unlink()
            return self.mirror.fetch(self._branch)

    def fetch_blobs(self, blobs: Collection[str]) -> None:
        """Fetch blobs that were left out, in one request. Raise CacheDamaged if one was not."""
        self._check_left_out(blobs)
        if self.offline:
            raise RemoteError(
                f"the cache holds only some folders of {self.mirror.source.label}",
                "Run the command again with the network.",
            )
        self._requests += 1
        # A reader that keeps asking, or that wants very much, is better served by everything.
        if self._requests > _MOST_REQUESTS or len(blobs) > _MOST_BY_ID:
            self._fetch_everything()
            return
        try:
            self._fetch_by_id(sorted(blobs))
        except RemoteError as error:
            if type(error) not in _REFUSALS:
                raise
            self._fetch_everything()
        else:
            with (self.mirror.path / _RECEIVED).open("ab") as received:
                received.write(bytes.fromhex("".join(blobs)))

    def complete(self) -> None:
        """Fetch all that was left out, which makes the mirror an ordinary one."""
        if blobs := self.mirror.missing("--all"):
            self.fetch_blobs(blobs)
            if self._has_everything:  # that brought only this branch
                self.mirror.drop_incomplete_tips()
        (self.mirror.path / PARTIAL).unlink()
        (self.mirror.path / _RECEIVED).unlink(missing_ok=True)

    def _fetch_by_id(self, blobs: list[str]) -> None:
        """Fetch blobs. A failure of no known kind may be a passing one, so it gets a second try."""
        try:
            self.mirror.fetch_by_id(blobs)
        except RemoteError as error:
            if type(error) is not RemoteError:
                raise
            self.mirror.fetch_by_id(blobs)

    def _fetch_everything(self) -> None:
        """Fetch the branch anew with its files. Git would ask for no commit that it already has."""
        if self._has_everything:
            return
        with tempfile.TemporaryDirectory(dir=self.mirror.path.parent) as folder:
            whole = Mirror(self.mirror.source, Path(folder, "whole.git"))
            if whole.fetch(self._branch) is None:
                raise Vanished(whole.source, "has had commits and now shows none")
            # A pack counts from when its index is there.
            for file in sorted(whole.path.glob("objects/pack/*"), key=lambda f: f.suffix == ".idx"):
                file.replace(self.mirror.path / "objects/pack" / file.name)
        self.is_in_vain = self._has_everything = True

    def _check_left_out(self, blobs: Collection[str]) -> None:
        """Raise CacheDamaged unless these missing blobs may be missing on purpose."""
        received = b""
        with suppress(FileNotFoundError):
            received = (self.mirror.path / _RECEIVED).read_bytes()
        lost = {received[at : at + 20].hex() for at in range(0, len(received), 20)} & {*blobs}
        if lost or not self.mirror.is_partial:
            gone = min(lost or blobs)
            raise CacheDamaged(str(self.mirror.path.parent), f"the object {gone} is missing")

    def _listed(self) -> dict[str, list[str]]:
        try:
            listed = json.loads((self.mirror.path / PARTIAL).read_bytes())
            return {branch: [f"{one}" for one in held] for branch, held in listed.items()}
        except (ValueError, TypeError, AttributeError) as error:
            raise CacheDamaged(str(self.mirror.path.parent), f"{PARTIAL}: {error}") from None
