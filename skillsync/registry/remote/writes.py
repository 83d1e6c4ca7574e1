"""Sending a change to a team server, which judges it and pushes it as the token's person."""

from typing import Any

from skillsync.git.failures import NeedsGit, PushRaced
from skillsync.git.forge import Review
from skillsync.registry import registry_toml
from skillsync.registry.read.registry import Registry
from skillsync.registry.remote import protocol
from skillsync.registry.remote.client import Client
from skillsync.registry.revision import Revision
from skillsync.registry.write.change import Change, Mode, Written
from skillsync.support import events
from skillsync.support.formats import Table


def send(registry: Registry, change: Change, mode: Mode) -> Written:
    """Have the server write a change on top of the registry's tip, or raise PushRaced."""
    if change.history or change.merges or change.files.keys() - {registry_toml.FILE}:
        raise NeedsGit(registry.source)
    settings = change.files.get(registry_toml.FILE)
    request: dict[str, Any] = {
        "parent": registry.tip,
        "message": change.message,
        "is_explained": change.is_explained,
        "propose": mode.propose,
        "dry_run": mode.dry_run,
        "skills": {
            place: tree and protocol.tree_as_json(registry.objects, tree)
            for place, tree in change.trees.items()
        },
        "settings": None if settings is None else protocol.encode(settings),
        "large_files": {path: protocol.encode(data) for path, data in change.large_files.items()},
    }
    answer = Client(registry.source).write("changes", **request)
    if moved_to := protocol.object_id(answer, "moved_to"):
        registry.await_commits([moved_to])  # the next replica may not have heard of it
        raise PushRaced(f"{registry.name} changed during the push", "Try again.")
    pass_on_remarks(answer)
    review = answer.table("review")
    proposed = Review(review.need("branch", str), review.get("url", str)) if review.data else None
    return Written(protocol.object_id(answer, "commit"), proposed)


def pass_on_remarks(answer: Table) -> None:
    """Tell the user what the server warned of while it made a change."""
    for remark in answer.strings("remarks"):
        events.warn(remark)


def ask_of_history(registry: Registry, revision: Revision, question: str, **more: Any) -> bool:
    """Ask the server what only the commits can tell of a revision."""
    about = {"name": revision.name, "position": revision.position, "tree": revision.tree}
    answer = Client(registry.source).ask(
        f"revisions/{question}", after=registry.tip, **about, **more
    )
    return answer.need("answer", bool)
