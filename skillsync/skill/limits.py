"""Limits on one skill, far above real ones (at most 158 files, 29 MB, a 294 KB SKILL.md)."""

from skillsync.support.errors import BadSkill

FILES = 10_000
BYTES = 200 << 20
DEPTH = 32
LINK_STEPS = 200_000
PATH_BYTES = 768
NAME_BYTES = 200
SKILL_FILE_BYTES = 8 << 20
SHOWN_TEXT_BYTES = 1 << 20
"""The largest file that a page shows, traces or edits."""
IGNORE_BYTES = 256 << 10
PROJECT_IGNORE_BYTES = 4 << 20
IGNORE_RULES = 100_000
IGNORE_COMPARISONS = 200_000
YAML_BYTES = 128 << 10
YAML_ALIASES = 100
YAML_DEPTH = 32

_HINT = "Leave large or generated files out, for example with a .skillignore."


class Budget:
    """Counts a package while it is listed, so that a huge one is refused before it is read."""

    def __init__(self) -> None:
        self._entries = 0
        self._files = 0
        self._bytes = 0
        self._link_steps = 0

    def visit(self, path: str) -> None:
        # Folders count too: a tiny Git tree can repeat empty folders without end.
        self._entries += 1
        if self._entries > 3 * FILES:
            raise BadSkill(f"it is over the limit of {3 * FILES:,} files and folders", _HINT)
        if path.count("/") >= DEPTH:
            raise BadSkill(f"{path} is over the limit of {DEPTH} levels", "Flatten its folders.")

    def follow_links(self, steps: int) -> None:
        # Chains of long links multiply, so a few kilobytes could take minutes to resolve.
        self._link_steps += steps
        if self._link_steps > LINK_STEPS:
            raise BadSkill(
                f"its symlinks are over the limit of {LINK_STEPS:,} steps to resolve",
                "Replace them with the real content.",
            )

    def add_file(self, size: int) -> None:
        self._files += 1
        self._bytes += size
        if self._files > FILES:
            raise BadSkill(f"it is over the limit of {FILES:,} files", _HINT)
        if self._bytes > BYTES:
            raise BadSkill(f"it is over the limit of {BYTES >> 20} MiB", _HINT)
