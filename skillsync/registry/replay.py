"""Answering a repeated --request-id with what the first attempt did."""

from collections.abc import Sequence

from skillsync.registry import drafts, labels, receipts
from skillsync.registry.catalogue import Registry
from skillsync.registry.drafts import Draft
from skillsync.registry.publish_terms import Action, Options, Outcome
from skillsync.registry.receipts import Request
from skillsync.registry.revision import Revision


def request(
    registry: Registry, sent: Sequence[Draft], options: Options, author: str
) -> Request | None:
    if options.request_id is None:
        return None
    if options.bump:  # a retry finds the label already raised in the folder
        sent = [labels.labelled(registry, draft, "0.0.0") for draft in sent]
    trees = {draft.name: draft.tree + (options.bump or "") for draft in sent}
    return receipts.request(options.request_id, author, trees)


def outcome(
    registry: Registry, draft: Draft, commit: str, *, made: bool, bumped: bool
) -> Outcome | None:
    """None if the first attempt refused this skill."""
    for known in _up_to(registry, draft.name, commit):
        sent = draft
        if bumped and known.commit == commit and known.version:
            sent = labels.labelled(registry, draft, known.version.lstrip("vV"))
        if known.tree and drafts.same_content(sent, registry.objects, known.tree):
            action: Action = "unchanged"
            if made and known.commit == commit:
                action = "updated" if registry.index.tree_of(known.previous) else "created"
            return Outcome(action, known, True, draft.left_out, draft.mended)
    return None


def at_commit(registry: Registry, name: str, commit: str) -> Revision:
    """The newest entry for `name` as of `commit`."""
    return _up_to(registry, name, commit)[0]


def _up_to(registry: Registry, name: str, commit: str) -> list[Revision]:
    position = registry.index.position(commit) or 0
    return [known for known in registry.index.revisions(name) if known.position <= position]
