"""Keeping a fork's record through every publish, and out of the skills that it is not about."""

from contextlib import suppress

from skillsync.registry.forks import record
from skillsync.registry.publish.drafts import Draft
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.skill import tree
from skillsync.support import events
from skillsync.support.errors import BadSkill


def with_record(registry: Registry, draft: Draft, current: Revision | None) -> Draft:
    """Return the draft with its own record, or else the published one. A damaged one is refused."""
    sent, published = record.stored(registry, draft.tree), None
    with suppress(BadSkill):  # publishing is how a record that cannot be read is replaced
        published = record.stored(registry, current.tree if current else None)
    if sent == published or (sent and record.parse(sent, draft.name)):
        return draft
    files = tree.load(registry.objects, draft.tree)
    if sent:
        events.note(f"{draft.name}: left out {record.FILE}, which is about another skill")
        del files[record.FILE]
    if published:
        files[record.FILE] = published
    return draft.with_files(registry.objects, files)
