"""The two sides of a lock that Git could not merge."""

from contextlib import suppress
from pathlib import Path

from skillsync.git import process, work_tree
from skillsync.support import text

_OURS, _THEIRS, _BASE = 2, 3, 1


def sides(path: Path, content: str) -> list[str]:
    """Return our text and theirs, and then their common base if Git still knows it.

    Git's index has the whole files. Without it, they are pieced together from the markers.
    """
    found = []
    if checkout := work_tree.find(path.parent):
        with suppress(process.GitFailed):
            for stage in (_OURS, _THEIRS, _BASE):
                in_index = f":{stage}:{checkout.relative(path)}"
                found.append(checkout.git("cat-file", "blob", in_index))
    if len(found) > 1:
        # With several common ancestors, the base is itself a merge, and may have a conflict.
        return found[:2] + [base for base in found[2:] if "<<<<<<<" not in base]
    return [_one_side(content, "<<<<<<<"), _one_side(content, "=======")]


def _one_side(content: str, opening: str) -> str:
    kept, section = [], None
    for line in text.unix_lines(content).split("\n"):
        if line[:7] in ("<<<<<<<", "|||||||", "======="):
            section = line[:7]
        elif line[:7] == ">>>>>>>":
            section = None
        elif section in (None, opening):
            kept.append(line)
    return "\n".join(kept)
