"""Publishing into paths that a registry keeps in Git LFS."""

from collections.abc import Sequence

from skillsync.git import lfs
from skillsync.registry.publish.drafts import Draft
from skillsync.registry.read import large_files
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.skill import lfs_pointers, paths, tree
from skillsync.skill.lfs_pointers import Pointer
from skillsync.skill.metadata.traits import CONTRACT_FILE
from skillsync.support import words
from skillsync.support.errors import BadSkill

_ATTRIBUTES = ".gitattributes"


def with_pointers(
    registry: Registry, draft: Draft, places: Sequence[str], current: Revision | None
) -> tuple[Draft, dict[str, bytes]]:
    """Return the draft as it is to be committed, and the content that its new pointers stand for.

    That content is by path from the registry's root.
    """
    _check_has_content(registry, draft, current)
    objects = registry.objects
    if current and current.tree and current.targets:
        draft = _with_linked_pointers(registry, draft, current.tree)
    names = list(objects.leaves(draft.tree))
    inner = {paths.join(place, name): name for place in places for name in names}
    tracked = lfs.tracked(_attribute_files(registry, draft, inner), inner)
    if not tracked:
        return draft, {}
    files = tree.load(objects, draft.tree)
    large = {path: files[inner[path]].data for path in tracked}
    large = {path: data for path, data in large.items() if data and not lfs_pointers.parse(data)}
    for path, data in large.items():
        name = inner[path]
        if name in (paths.SKILL_FILE, CONTRACT_FILE):
            raise BadSkill(
                f"{registry.name} keeps {path} in Git LFS, where nobody could read it as a skill",
                f"Add `{name} -filter` to the {_ATTRIBUTES} that sends it there.",
            )
        files[name] = files[name]._replace(data=Pointer.to(data).render())
    return draft.with_files(objects, files), large


def _with_linked_pointers(registry: Registry, draft: Draft, published: str) -> Draft:
    """Put back each unchanged pointer. One that a link brings is tracked under another path."""
    pointers = large_files.pointers_in(registry.objects, published)
    files = tree.load(registry.objects, draft.tree) if pointers else {}
    same = {
        path: files[path]._replace(data=pointer.render())
        for path, pointer in pointers.items()
        if path in files and Pointer.to(files[path].data) == pointer
    }
    return draft.with_files(registry.objects, files | same) if same else draft


def _check_has_content(registry: Registry, draft: Draft, current: Revision | None) -> None:
    """Refuse a pointer whose content the registry is not known to have."""
    sent = large_files.pointers_in(registry.objects, draft.tree)
    if sent and current and current.tree:
        known = set(large_files.pointers_in(registry.objects, current.tree).values())
        sent = {path: pointer for path, pointer in sent.items() if pointer not in known}
    if sent:
        raise BadSkill(
            f"{draft.name} holds Git LFS pointers instead of the content of {words.some(sent)}",
            "Run `git lfs pull` there, and publish again.",
        )


def _attribute_files(registry: Registry, draft: Draft, inner: dict[str, str]) -> dict[str, bytes]:
    """Return each `.gitattributes` that will bear on the draft's files, by path from the root."""
    objects = registry.objects
    own = {path: name for path, name in inner.items() if paths.base(name) == _ATTRIBUTES}
    nodes = {path: objects.node(draft.tree, name) for path, name in own.items()}
    places = {path.removesuffix(name).rstrip("/") for path, name in inner.items()}
    above = {folder for place in places if place for folder in ("", *paths.parents(place))}
    for path in (paths.join(folder, _ATTRIBUTES) for folder in above):
        nodes[path] = registry.node(path)
    return {
        path: objects.read(node.handle)
        for path, node in nodes.items()
        if node and node.kind in ("file", "executable")
    }
