"""What a command really did on disk."""

from pathlib import Path

from benchmarks.common.sandbox import RunError
from benchmarks.registries.content import Skill

Snapshot = dict[Path, tuple[int, ...]]


def require_installed(skills: dict[str, Skill], target: Path) -> None:
    """Require every file of every skill, byte for byte. Modes and extra files are not judged."""
    wrong = [
        f"{name}/{path}"
        for name, files in skills.items()
        for path, file in files.items()
        if not _holds(target / name / path, file.data)
    ]
    if wrong:
        raise RunError(f"{len(wrong):,} files missing or different, such as {wrong[0]}")


def snapshot(*roots: Path) -> Snapshot:
    """Stat every path. Folders count too: their times show a file that came and went."""
    stats = {path: path.lstat() for root in roots for path in (root, *root.rglob("*"))}
    return {path: (s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for path, s in stats.items()}


def changes(before: Snapshot, after: Snapshot) -> set[Path]:
    return {path for path, _ in before.items() ^ after.items()}


def _holds(path: Path, data: bytes) -> bool:
    return path.is_file() and path.read_bytes() == data
