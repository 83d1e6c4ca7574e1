"""The command line's requests about proposals. `reviews` says who may see and settle which."""

from collections.abc import Collection
from typing import Any

from skillsync.git import packs
from skillsync.hosting import reviews
from skillsync.hosting.server_backend import ServerBackend
from skillsync.registry import registry_toml
from skillsync.registry.marketplace import file as marketplace_file
from skillsync.registry.remote import protocol
from skillsync.registry.roles import differences
from skillsync.registry.write.proposals import Proposal
from skillsync.skill.tree import Node
from skillsync.support.formats import Table


def pending(backend: ServerBackend, asked: Table) -> dict[str, Any]:
    return _listed(backend, reviews.pending(backend), asked.strings("with_trees"))


def rejected(backend: ServerBackend, asked: Table) -> dict[str, Any]:
    return {"rejections": [one.record._asdict() for one in reviews.rejected(backend)]}


def work(backend: ServerBackend, asked: Table) -> dict[str, Any]:
    """Return a rejected proposal as it was, if it was kept."""
    found = [kept for one in reviews.rejected(backend, *_named(asked)) if (kept := one.work())]
    return _listed(backend, found, asked.strings("with_trees"))


def details(backend: ServerBackend, asked: Table) -> dict[str, Any]:
    shown = reviews.describe_any(backend, *_named(asked))
    changes = [change._asdict() for change in shown.changes]
    return {"changes": changes, "needs": shown.needs, "notes": shown.remarks}


def accept(backend: ServerBackend, asked: Table) -> dict[str, Any]:
    reviews.accept_once(backend, *_named(asked), dry_run=bool(asked.get("dry_run", bool)))
    return {"tip": backend.view.tip}


def reject(backend: ServerBackend, asked: Table) -> dict[str, Any]:
    reason, dry_run = asked.get("reason", str), bool(asked.get("dry_run", bool))
    record = reviews.reject_once(backend, *_named(asked), reason, dry_run=dry_run)
    return {"rejection": record._asdict()}


def endings(backend: ServerBackend, asked: Table) -> dict[str, Any]:
    found = reviews.endings_of(backend, [_named(one) for one in asked.tables("proposed")])
    return {"endings": [{"id": id, "commit": at, "how": how} for (id, at), how in found.items()]}


def _named(asked: Table) -> tuple[str, str]:
    return asked.need("id", str), protocol.need_object_id(asked, "commit")


def _listed(
    backend: ServerBackend, found: list[Proposal], with_trees: Collection[str]
) -> dict[str, Any]:
    """Describe proposals, with a pack of the trees of those whose ids are in `with_trees`."""
    told, wanted = [], []
    for proposal in found:
        commit, (before, after) = proposal.commit, _changed_places(backend, proposal)
        about = {"id": proposal.id, "commit": commit.id, "before": before, "after": after}
        told.append(
            about | {"author": commit.author, "time": commit.time, "message": commit.message}
        )
        wanted += [before, after] if proposal.id in with_trees else []
    pack = packs.make(backend.view.mirror.path, wanted, ()) if wanted else b""
    return {"proposals": told, "pack": protocol.encode(pack)}


def _changed_places(backend: ServerBackend, proposal: Proposal) -> list[str]:
    """Return the trees before and after a proposal, cut down to the places that it changes."""
    objects, roots = proposal.registry.objects, (proposal.base, proposal.commit.tree)
    objects.need_changes(*roots)
    changed = differences.between(objects, *roots)
    files = [*changed.others, registry_toml.FILE]
    files = [path for path in files if backend.view.can_see(path) and path != marketplace_file.PATH]
    nodes = {path: [root and objects.node(root, path) for root in roots] for path in files}
    sides = []
    for side in (0, 1):
        tree = objects.graft(None, {one.path: one[1 + side] for one in changed.skills})
        held = {path: both[side] for path, both in nodes.items() if both[0] != both[1]}
        leaves = {p: n for p, n in held.items() if isinstance(n, Node) and n.kind != "folder"}
        sides.append(objects.write_nodes(tree, leaves) if leaves else tree)
    return sides
