"""The tree that stands for the registry's tip on one reader's machine.

It holds their skills, with symlinks resolved, and the few other files that decide how skills are
chosen and published. A server's readers get nothing else that lies outside skills.
"""

from collections.abc import Iterator
from functools import lru_cache

from skillsync.hosting.remote import settings
from skillsync.hosting.view import ReaderView
from skillsync.registry import registry_toml
from skillsync.registry.marketplace import file as marketplace_file
from skillsync.registry.revision import Revision
from skillsync.skill import paths
from skillsync.support import text
from skillsync.support.errors import BadSkill

_ATTRIBUTES = ".gitattributes"
_MANIFESTS = (marketplace_file.PATH, marketplace_file.PLUGIN_MANIFEST)


def make(view: ReaderView, placed: list[Revision]) -> str | None:
    if view.tip is None:
        return None
    trees = {one.location: one.tree for one in placed if _is_safe(one.location)}
    if "" in trees:  # the repository is one skill
        return trees[""]
    outermost = {
        at: tree for at, tree in trees.items() if trees.keys().isdisjoint(paths.parents(at))
    }
    files = dict(_files_around(view, ["", *paths.folders_of(outermost)]))
    if content := settings.shown(view, view.policy()):
        files[registry_toml.FILE] = content.encode()
    return view.objects.graft(None, outermost, files)


@lru_cache(maxsize=1 << 15)
def _is_safe(place: str) -> bool:
    """Return whether Git will write a tree with this path. If not, the skill is broken anyway."""
    try:
        paths.check_all([place] if place else [])
    except BadSkill:
        return False
    return True


def _files_around(view: ReaderView, folders: list[str]) -> Iterator[tuple[str, bytes]]:
    for folder in folders:
        is_visible = view.can_see(folder)
        for name in (_ATTRIBUTES, *_MANIFESTS) if is_visible else (_ATTRIBUTES,):
            node = view.node(path := paths.join(folder, name))
            if node and node.kind in ("file", "executable"):
                data = view.objects.read(node.handle)
                yield path, data if is_visible else _attributes_shown(view, folder, data)


def _attributes_shown(view: ReaderView, folder: str, data: bytes) -> bytes:
    """Return the rules for Git LFS in a hidden folder that name an extension or a visible path."""
    kept = []
    for line in text.decode_leniently(data).splitlines():
        pattern = line.partition(" ")[0].partition("\t")[0]
        is_extension = pattern.removeprefix("**/").startswith("*.") and pattern.count("/") < 2
        is_visible = "/" in pattern and view.can_see(paths.join(folder, pattern.lstrip("/")))
        if "filter" in line and (is_extension or is_visible):
            kept.append(f"{line}\n")
    return "".join(kept).encode()
