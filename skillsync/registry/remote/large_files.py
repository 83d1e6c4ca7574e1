"""The content of Git LFS files, from a team server."""

from collections.abc import Collection

from skillsync.git.lfs import LfsStore
from skillsync.registry.remote.client import Client
from skillsync.skill.lfs_pointers import Pointer
from skillsync.support import files


class ServerLfsStore(LfsStore):
    def download(self, wanted: Collection[Pointer], settings: bytes | None) -> None:
        client = Client(self._source)
        for pointer in wanted:
            answer = client.read("large-files", {"sha256": pointer.sha256, "size": pointer.size})
            files.replace(self._path(pointer.sha256), answer.body, durable=False)
