"""Single commits of a registry, fetched without history into a repository of their own."""

from collections.abc import Collection

from skillsync.git import transport
from skillsync.git.mirror import Mirror
from skillsync.git.source import Source
from skillsync.registry import cache, registry_toml, yanks
from skillsync.registry.read import unversioned
from skillsync.support.errors import RemoteError


def store(source: Source) -> Mirror:
    return Mirror(source, cache.folder(source) / "pins.git")


def fetch(source: Source, commits: Collection[str]) -> bool:
    """Fetch `commits`, and with them the branch's newest commit, to learn what is yanked.

    False says that only the whole registry can tell how things stand: it is not Git, it shows no
    commits, its folder is gone, or a known yank is no longer listed, as after an undo or a rewrite.

    Raises MissingRef when the host serves only whole branches, or a commit is gone.
    """
    try:
        tip = _tip(source)
    except RemoteError as error:
        if store(source).exists() or not unversioned.finds_site(source, error):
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
        if source.folder and objects.node(objects.commit(tip).tree, source.folder) is None:
            return False
        if not is_new:
            return True
        node = objects.node(objects.commit(tip).tree, registry_toml.FILE)
        if node and node.kind != "submodule" and not objects.has(node.handle):
            mirror.fetch_blobs([node.handle])
        return registry_toml.learn(source, objects, tip, forget=False).commit == tip


def _tip(source: Source) -> str | None:
    if source.branch:
        names = (f"refs/tags/{source.branch}", f"refs/heads/{source.branch}", source.branch)
        ids = transport.list_refs(source, *names).ids
        return next((ids[name] for name in names if name in ids), source.branch)
    refs = transport.list_refs(source, "HEAD", "refs/heads/*")
    return refs.ids.get("HEAD") or refs.ids.get(f"refs/heads/{refs.default_branch(source)}")
