"""Moving content to and from a registry's Git LFS server, through the git-lfs program."""

import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from skillsync.git import commits, process, transport
from skillsync.git.mirror import Mirror, temporary_mirror
from skillsync.git.source import Source
from skillsync.skill import lfs_pointers
from skillsync.skill.lfs_pointers import Pointer
from skillsync.support import files
from skillsync.support.errors import Error

_IDS_A_CALL = 500


class LfsStore:
    """A folder of LFS content, laid out as git-lfs does, and the registry that it belongs to."""

    def __init__(self, source: Source, folder: Path) -> None:
        self._source = source
        self._folder = folder

    def read(self, pointer: Pointer) -> bytes | None:
        """Return the content that is here and matches `pointer`. Any other is deleted."""
        path = self._path(pointer.sha256)
        if path.is_file() and Pointer.to(data := path.read_bytes()) == pointer:
            return data
        files.remove(path)
        return None

    def download(self, wanted: Collection[Pointer], settings: bytes | None) -> None:
        """Fetch content. git-lfs works from commits, so it is given one of just these pointers."""
        with self._repository({one.sha256: one.render() for one in wanted}, settings) as mirror:
            self._call(mirror, "fetch", transport.REMOTE, "HEAD")

    def upload(self, contents: Collection[bytes], settings: bytes | None) -> None:
        ids = [Pointer.to(data).sha256 for data in contents]
        for id, data in zip(ids, contents, strict=True):
            files.replace(self._path(id), data)
        self._push(ids, settings)

    def upload_all(self) -> None:
        """Send everything that is here, as when a registry moves."""
        self._push([path.name for path in self._folder.glob("objects/??/??/*")], None)

    def _push(self, ids: Sequence[str], settings: bytes | None) -> None:
        for start in range(0, len(ids), _IDS_A_CALL):
            with self._repository({}, settings) as mirror:
                batch = ids[start : start + _IDS_A_CALL]
                self._call(mirror, "push", "--object-id", transport.REMOTE, *batch)

    def _path(self, id: str) -> Path:
        return self._folder / "objects" / id[:2] / id[2:4] / id

    @contextmanager
    def _repository(self, content: dict[str, bytes], settings: bytes | None) -> Iterator[Mirror]:
        """Make a scratch repository whose HEAD holds `content` and the registry's settings."""
        from skillsync.git.objects import Objects

        _require_program()
        with temporary_mirror(self._source) as mirror:
            # An absolute `lfs.storage` would also be applied to a registry on this machine.
            self._folder.mkdir(parents=True, exist_ok=True)
            (mirror.path / "lfs").symlink_to(self._folder)
            content = content | ({lfs_pointers.SETTINGS: settings} if settings else {})
            tree = Objects(mirror.path).graft(None, {}, content)
            commit = commits.unattended(mirror.path, tree, "Pointers\n", "skillsync <skillsync>")
            process.run("update-ref", "HEAD", commit, git_dir=mirror.path)
            yield mirror

    def _call(self, mirror: Mirror, *args: str) -> None:
        settings = {
            "core.hooksPath": mirror.path / "hooks",
            "lfs.storage": "lfs",
            "lfs.fetchinclude": "",
            "lfs.fetchexclude": "",
            "lfs.allowincompletepush": "false",
            "lfs.forceprogress": "true",  # or a long transfer would be taken for silence
            "lfs.transfer.maxretries": "2",
        }
        options = [word for key, value in settings.items() for word in ("-c", f"{key}={value}")]
        transport.call(self._source, *options, "lfs", *args, git_dir=mirror.path)


def tracked(attribute_files: Mapping[str, bytes], paths: Collection[str]) -> set[str]:
    """Return those of `paths` that these `.gitattributes` files send to Git LFS."""
    if not any(b"filter=lfs" in data for data in attribute_files.values()):
        return set()
    with tempfile.TemporaryDirectory(prefix="skillsync-") as scratch:
        process.run("init", "--quiet", "--template=", scratch)
        for path, data in attribute_files.items():
            Path(scratch, path).parent.mkdir(parents=True, exist_ok=True)
            Path(scratch, path).write_bytes(data)
        fields = process.run(
            *("check-attr", "-z", "--stdin", "filter"),
            cwd=Path(scratch),
            settings=[("core.attributesFile", "")],
            env={"GIT_ATTR_NOSYSTEM": "1"},
            stdin="".join(f"{path}\0" for path in paths).encode(),
        ).split("\0")
    return {path for path, value in zip(fields[::3], fields[2::3], strict=False) if value == "lfs"}


def _require_program() -> None:
    try:
        process.run("lfs", "version")
    except process.GitFailed:
        raise Error("the git-lfs program is not installed", "Install it and try again.") from None
