"""How proposals ended, as one person on a team server may learn it."""

import time
from typing import NamedTuple

from skillsync.hosting import reviews
from skillsync.hosting.server_backend import ServerBackend
from skillsync.registry.read import tree_skills
from skillsync.registry.revision import Revision
from skillsync.registry.write import accepting, destination, reviewing
from skillsync.registry.write.accepting import Accepted
from skillsync.registry.write.proposal_store import GitProposals
from skillsync.registry.write.proposals import Rejected
from skillsync.support import clock
from skillsync.support.errors import NotFound


class Closed(NamedTuple):
    id: str
    title: str
    author: str
    closed_by: str
    closed_at: str
    """In ISO 8601."""
    ending: Accepted | Rejected

    @property
    def is_accepted(self) -> bool:
        return isinstance(self.ending, Accepted)

    @property
    def is_withdrawn(self) -> bool:
        return not self.is_accepted and self.closed_by == self.author


def own(backend: ServerBackend) -> list[Closed]:
    """Return this person's proposals that were closed lately, newest first."""
    since = int(time.time()) - reviewing.RECENT_SECONDS
    found = [one for one in _closed(backend, "", since) if reviews.is_own(backend, one.author)]
    recent = [one for one in found if one.closed_at > clock.format_time(since)]
    latest = {one.id: one for one in reversed(recent) if _may_see(backend, one)}
    return sorted(latest.values(), key=lambda one: one.closed_at, reverse=True)


def find(backend: ServerBackend, id: str) -> Closed:
    """Return the latest ending of a proposal. An id can be used again."""
    for closed in _closed(backend, id, 0):
        if _may_see(backend, closed):
            return closed
    raise NotFound(
        f"there is no proposal {id} that you can see",
        "A proposal is shown to its author, and to those who can accept it. One that was settled "
        "on the Git host leaves no record here.",
    )


def revisions(backend: ServerBackend, accepted: Accepted) -> list[Revision]:
    """Return the revisions that accepting a proposal made, of those that this person can see."""
    view, objects = backend.view, accepted.proposal.registry.objects
    changed = accepted.proposal.changes()
    skills = (tree_skills.read(objects, new, path, view.name) for path, _, new in changed if new)
    made = (one for skill in skills if skill for one in view.index.revisions(skill.name))
    return [one for one in made if one.commit == accepted.merge.id]


def _closed(backend: ServerBackend, id: str, since: int) -> list[Closed]:
    """Return the endings of one proposal, or with no `id` of all, newest first."""
    registry = destination.open_to_read(backend.served.written)
    found = []
    for accepted in accepting.accepted(registry, id, since):
        proposal, merge = accepted
        who = proposal.commit.author, merge.author
        found.append(
            Closed(proposal.id, proposal.title, *who, clock.format_time(merge.time), accepted)
        )
    for record in reversed(GitProposals(registry).rejections(lambda of, commit: id in ("", of))):
        title, who = record.message.partition("\n")[0], (record.author, record.rejected_by)
        found.append(Closed(record.id, title, *who, record.rejected_at, Rejected(registry, record)))
    return sorted(found, key=lambda one: one.closed_at, reverse=True)


def _may_see(backend: ServerBackend, closed: Closed) -> bool:
    if isinstance(closed.ending, Rejected):
        return reviews.may_see_rejected(backend, closed.ending)
    if not reviews.is_served(backend, closed.ending.proposal):
        return False
    # Its commits are in the history now, so whoever can read all of that may see it.
    return reviews.may_see_record(backend, closed.author, closed.closed_by)
