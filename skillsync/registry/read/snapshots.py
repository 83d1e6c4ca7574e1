"""Single commits of a registry, fetched without history into a repository of their own."""

from collections.abc import Callable, Collection
from contextlib import suppress
from typing import TYPE_CHECKING

from skillsync.git import transport
from skillsync.git.failures import MissingRef
from skillsync.git.mirror import Mirror
from skillsync.git.source import Source
from skillsync.registry import cache, registry_toml, yanks
from skillsync.registry.read import unversioned
from skillsync.support.errors import RemoteError

if TYPE_CHECKING:
    from skillsync.git.objects import Objects


def store(source: Source) -> Mirror:
    return Mirror(source, cache.folder(source) / "pins.git")


def fetch(
    source: Source, commits: Collection[str], lacking: Callable[["Objects"], set[str]]
) -> bool:
    """Fetch `commits`, and with them the branch's newest commit, to learn what is yanked.

    `lacking` then says which of their blobs are needed, and those come with `registry.toml`.

    False says that only the whole registry can tell how things stand: it is not Git, it shows no
    commits, its folder is gone, or a known yank is no longer listed, as after an undo or a rewrite.

    Raises MissingRef when the host serves only whole branches, or a commit is gone.
    """
    is_cold = not store(source).has_packs
    try:
        tip = (_first_fetch(source, commits) if is_cold and commits else None) or _tip(source)
    except RemoteError as error:
        if not is_cold or not unversioned.finds_site(source, error):
            raise
        return False
    if tip is None:
        return False
    is_new = tip != yanks.load(source).commit
    wanted = {*commits, tip} if is_new or source.folder else set(commits)
    if not wanted:
        return True
    from skillsync.git.objects import Objects

    mirror = store(source)
    with cache.locked(mirror.path.parent):
        mirror.create()
        objects = Objects(mirror.path)
        if missing := sorted(one for one in wanted if not objects.has(one)):
            mirror.fetch_snapshots(missing)
        blobs = lacking(objects)
        node = objects.node(objects.commit(tip).tree, registry_toml.FILE) if is_new else None
        if node and node.kind != "submodule" and not objects.has(node.handle):
            blobs.add(node.handle)
        if blobs:
            mirror.fetch_blobs(sorted(blobs))
        if source.folder and objects.node(objects.commit(tip).tree, source.folder) is None:
            return False
        return not is_new or registry_toml.learn(source, objects, tip, forget=False).commit == tip


def _first_fetch(source: Source, commits: Collection[str]) -> str | None:
    """Fetch commits and the default branch's tip in one go. None leaves it to the careful way."""
    if source.branch:  # it may be a tag's name, and a tag's own id is not that of its commit
        return None
    mirror = store(source)
    with cache.locked(mirror.path.parent), suppress(MissingRef):
        return mirror.fetch_snapshots_and_tip(sorted(commits))
    return None


def _tip(source: Source) -> str | None:
    if source.branch:
        names = (f"refs/tags/{source.branch}", f"refs/heads/{source.branch}", source.branch)
        ids = transport.list_refs(source, *names).ids
        return next((ids[name] for name in names if name in ids), source.branch)
    refs = transport.list_refs(source, "HEAD", "refs/heads/*")
    return refs.ids.get("HEAD") or refs.ids.get(f"refs/heads/{refs.default_branch(source)}")
