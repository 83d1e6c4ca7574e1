"""The proposals that one person on a team server may see and settle."""

from collections.abc import Collection, Iterator
from itertools import chain

from skillsync.git.objects import Objects
from skillsync.hosting import hidden_conflicts
from skillsync.hosting.remote import settings
from skillsync.hosting.server_backend import ServerBackend
from skillsync.hosting.view import ReaderView
from skillsync.registry import registry_toml
from skillsync.registry.marketplace import file as marketplace_file
from skillsync.registry.read import tree_skills
from skillsync.registry.roles import agents, differences
from skillsync.registry.roles.refusals import Refused
from skillsync.registry.roles.roles import Role
from skillsync.registry.write import (
    accepting,
    destination,
    endings,
    landing,
    proposals,
    rejecting,
    reviewing,
)
from skillsync.registry.write.endings import Endings, Proposed
from skillsync.registry.write.proposal_store import GitProposals
from skillsync.registry.write.proposals import Proposal, ProposalDetails, Rejected
from skillsync.registry.write.rejections import Rejection
from skillsync.skill import diff
from skillsync.skill.diff import FileDiff
from skillsync.skill.package import File
from skillsync.support.errors import Error, NotFound


def pending(backend: ServerBackend) -> list[Proposal]:
    """Ask the Git host for the proposals that this person made, or could accept."""
    return [one for one in reviewing.pending(backend.served.written) if _may_see(backend, one)]


def rejected(backend: ServerBackend, *only: str) -> list[Rejected]:
    """Return the rejections that this person may see. `only` is one proposal's id and commit."""
    registry = destination.open_to_read(backend.served.written)
    records = GitProposals(registry).rejections(lambda *named: only in ((), named))
    found = (Rejected(registry, record) for record in records)
    return [one for one in found if may_see_rejected(backend, one)]


def endings_of(backend: ServerBackend, proposed: Collection[Proposed]) -> Endings:
    """Return how this person's proposals ended. Every daemon with an open one asks at each poll."""
    still_open = backend.served.proposal_tips()
    closed = [(id, commit) for id, commit in proposed if id not in still_open]
    if not closed:
        return {}
    registry = destination.open_to_read(backend.served.written)
    return endings.among(registry, closed, lambda record: is_own(backend, record.author))


def describe(backend: ServerBackend, id: str, commit: str | None = None) -> ProposalDetails:
    return details(backend, find(backend, id, commit))


def describe_any(backend: ServerBackend, id: str, commit: str) -> ProposalDetails:
    """Describe the proposal that is open at this commit, or that was rejected at it."""
    try:
        return describe(backend, id, commit)
    except Error:
        for work in filter(None, (one.work() for one in rejected(backend, id, commit))):
            return details(backend, work)
        raise


def details(backend: ServerBackend, proposal: Proposal) -> ProposalDetails:
    """Describe a proposal that this person may see."""
    shown = proposals.describe(proposal)
    if not backend.view.can_see(""):  # these files name every folder
        whole = (marketplace_file.PATH, registry_toml.FILE)
        changes = [one for one in shown.changes if one.path not in whole]
        shown = shown._replace(changes=changes + _settings_changes(backend.view, proposal))
    if needs_hidden_role(backend, proposal):
        return shown._replace(needs=["a role in a folder that you cannot see"])
    return accepting.with_conflict(shown)


def has_conflict(backend: ServerBackend, proposal: Proposal) -> bool:
    """Return whether a proposal no longer fits what this person can see of the registry."""
    return bool(accepting.conflict(proposal)) and not needs_hidden_role(backend, proposal)


def may_accept(backend: ServerBackend, proposal: Proposal) -> bool:
    if backend.person is None or backend.roles.role(backend.person, "") is Role.OWNER:
        return True
    try:
        return not proposal.weigh().unmet([backend.person])
    except Error:
        return False


def accept(backend: ServerBackend, id: str, commit: str, *, dry_run: bool = False) -> None:
    """Merge a proposal, unless it has moved on from `commit`, which the person was shown."""
    with backend.writing():
        if needs_hidden_role(backend, proposal := find(backend, id, commit)):
            raise Refused(
                "accepting it takes a role in a folder that you cannot see",
                "Ask an owner of the registry.",
            )
        accepting.merge(proposal, dry_run=dry_run)


def accept_once(backend: ServerBackend, id: str, commit: str, *, dry_run: bool) -> None:
    """As `accept`, but a proposal that is merged already is no error, as after a lost answer."""
    try:
        accept(backend, id, commit, dry_run=dry_run)
    except NotFound:
        registry = backend.unmasked
        if not (registry.objects.find_commit(commit) and landing.is_merged(registry, commit)):
            raise


def reject(
    backend: ServerBackend,
    id: str,
    commit: str,
    reason: str | None = None,
    *,
    dry_run: bool = False,
) -> Rejection:
    with backend.writing():
        return rejecting.withdraw(find(backend, id, commit), reason, dry_run=dry_run).record


def reject_once(
    backend: ServerBackend, id: str, commit: str, reason: str | None, *, dry_run: bool
) -> Rejection:
    """As `reject`, but a proposal that this person has rejected already is no error."""
    try:
        return reject(backend, id, commit, reason, dry_run=dry_run)
    except NotFound:
        for _, record in rejected(backend, id, commit):
            if is_own(backend, record.rejected_by):
                return record
        raise


def _settings_changes(view: ReaderView, proposal: Proposal) -> list[FileDiff]:
    """Return what a proposal changes in a reader's part of `registry.toml`."""
    objects, roots = proposal.registry.objects, (proposal.base, proposal.commit.tree)
    if len({root and objects.node(root, registry_toml.FILE) for root in roots}) == 1:
        return []
    texts = (settings.shown(view, registry_toml.in_tree(objects, one, view.name)) for one in roots)
    return diff.compare(*({registry_toml.FILE: File(text.encode())} for text in texts))


def is_own(backend: ServerBackend, author: str) -> bool:
    person = backend.roles.person
    return backend.person is None or person(author) == person(backend.person)


def may_see_rejected(backend: ServerBackend, rejected: Rejected) -> bool:
    if work := rejected.work():
        return _may_see(backend, work)
    # Nothing shows what it changed, and its id is made from its message.
    return may_see_record(backend, rejected.record.author, rejected.record.rejected_by)


def may_see_record(backend: ServerBackend, *people: str) -> bool:
    """Return whether this person reads the whole registry, or is one of those who took part."""
    return backend.view.can_see("") or any(is_own(backend, one) for one in people)


def find(backend: ServerBackend, id: str, commit: str | None = None) -> Proposal:
    """Return an open proposal that this person may see, unless it has moved on from `commit`."""
    found = next((one for one in pending(backend) if one.id == id), None)
    if found is None:
        raise NotFound(f"there is no open proposal {id}", "It may have been settled already.")
    if commit not in (None, found.commit.id):
        raise Error(f"{id} has changed since you looked at it", "Look at it again.")
    return found


def is_served(backend: ServerBackend, proposal: Proposal) -> bool:
    """Return whether a proposal keeps to the skills of the one folder that a server may serve."""
    view = backend.view
    return not view.folder or all(view.is_in_view(change.path) for change in proposal.changes())


def _may_see(backend: ServerBackend, proposal: Proposal) -> bool:
    if not is_served(backend, proposal):
        return False
    if backend.person is None:
        return True
    view, objects = backend.view, proposal.registry.objects
    places = _places(view, objects, proposal.base, proposal.commit.tree)
    everywhere = chain(places or [""], _places_in_each_commit(view, proposal))
    if view.visible and not all(map(view.visible, everywhere)):
        return False
    if backend.agent and {*map(agents.home_of, places)} - {None, agents.home(backend.agent)}:
        return False
    return is_own(backend, proposal.commit.author) or may_accept(backend, proposal)


def _places(view: ReaderView, objects: Objects, before: str | None, after: str) -> list[str]:
    """Return the skills and other files that differ between two root trees."""
    changed = differences.between(objects, before, after)
    places = [change.path for change in changed.skills] + changed.others
    if marketplace_file.PATH in places and marketplace_file.looks_generated(objects, after):
        places.remove(marketplace_file.PATH)  # `describe` leaves it out, and the judge checks it
    places += [target for one in changed.links.values() for target in (*one.before, *one.after)]
    old, new = (tree and objects.node(tree, registry_toml.FILE) for tree in (before, after))
    if old != new:
        try:
            sides = (registry_toml.in_tree(objects, tree, view.name) for tree in (before, after))
            places += settings.places_changed(view, *sides)
        except Error:
            places.append(registry_toml.FILE)
    return places


def _places_in_each_commit(view: ReaderView, proposal: Proposal) -> Iterator[str]:
    """Yield what each commit changes. Messages and findings can tell of what was undone later."""
    objects = proposal.registry.objects
    for commit in proposal.commits():
        parents: list[str | None] = [objects.commit(parent).tree for parent in commit.parents]
        # A merge itself changes only what differs from all of its parents.
        changed = [set(_places(view, objects, tree, commit.tree)) for tree in parents or [None]]
        yield from set.intersection(*changed)


def needs_hidden_role(backend: ServerBackend, proposal: Proposal) -> bool:
    """Return whether accepting it needs a role in a hidden folder, as for a dependant's consent."""
    visible = backend.view.visible
    if visible is None:
        return False
    if _collides_with_hidden(backend, proposal):
        return True
    try:
        return any(one.folder and not visible(one.folder) for one in proposal.weigh().demands)
    except Error:  # nobody can accept it
        return False


def _collides_with_hidden(backend: ServerBackend, proposal: Proposal) -> bool:
    """Return whether a proposed skill's name now belongs to a skill in a hidden folder."""
    objects = proposal.registry.objects
    skills = (
        tree_skills.read(objects, tree, path, backend.served.source.name)
        for path, *sides in differences.between(objects, proposal.base, proposal.commit.tree).skills
        for tree in filter(None, sides)
    )
    return any(skill and hidden_conflicts.is_hidden(backend, skill.name) for skill in skills)
