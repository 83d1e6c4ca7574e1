"""Answering a repeated --request-id with what the first attempt did."""

import hashlib
from collections.abc import Sequence

from skillsync.registry.publish import drafts, labels
from skillsync.registry.publish.drafts import Draft
from skillsync.registry.publish.receipts import PublishRequest
from skillsync.registry.publish.types import Action, PublishOptions, PublishOutcome
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.registry.write.change import Written
from skillsync.support.person import Person


def request(
    registry: Registry, sent: Sequence[Draft], options: PublishOptions, author: str
) -> PublishRequest | None:
    if options.request_id is None:
        return None
    if options.bump:  # a retry finds the label already raised in the folder
        sent = [labels.labelled(registry, draft, labels.NO_LABEL) for draft in sent]
    trees = sorted(f"{draft.name} {draft.tree}{options.bump or ''}" for draft in sent)
    # The bracket is part of the digests that registries already hold.
    email = Person.email_of(author) + ">"
    return PublishRequest(_digest(email, options.request_id), _digest(*trees))


def outcome(registry: Registry, draft: Draft, commit: str, *, made: bool) -> PublishOutcome | None:
    """Return what the first attempt did with a skill, or None if it refused that one."""
    for known in _up_to(registry, draft.name, commit):
        action: Action
        if known.tree and made and known.commit == commit:
            action = "updated" if registry.index.previous_tree(known) else "created"
        elif known.tree and drafts.same_content(draft, registry.objects, known.tree):
            action = "unchanged"
        else:
            continue
        return PublishOutcome(action, known, True, draft.left_out, draft.mended)
    return None


def as_made(registry: Registry, expected: Revision, written: Written) -> Revision:
    """Return the revision that a write made, as read back if the cache could take it in."""
    if written.commit and written.is_cached:
        return _up_to(registry, expected.name, written.commit)[0]
    return expected._replace(commit=written.commit)


def _up_to(registry: Registry, name: str, commit: str) -> list[Revision]:
    position = registry.index.position(commit) or 0
    return [known for known in registry.index.revisions(name) if known.position <= position]


def _digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:32]
