"""An owner's yank, halt or release of one revision, from its skill's page."""

from functools import partial

from skillsync.git.forge import Review
from skillsync.hosting import hidden_conflicts
from skillsync.hosting.server_backend import ServerBackend
from skillsync.registry.admin import role_edits
from skillsync.registry.publish import yank
from skillsync.registry.revision import Revision
from skillsync.registry.roles.refusals import Refused
from skillsync.registry.roles.roles import Role
from skillsync.registry.rollouts import edits
from skillsync.registry.write.change import Mode
from skillsync.skill.constraint import Constraint
from skillsync.skill.reference import Reference
from skillsync.support.errors import Error, UsageError

ACTIONS = ("yank", "halt", "release")


def may_steer(backend: ServerBackend, last: Revision) -> bool:
    return not backend.read_only and backend.role_at(last.location) is Role.OWNER


def steer(backend: ServerBackend, skill: str, tree: str, action: str, reason: str) -> Review | None:
    """Act on the revision of a skill that has this content. Return the proposal, if it is one."""
    if action not in ACTIONS:
        raise UsageError("the form has no action", "Choose Yank, Halt or Release.")
    if action == "yank" and not reason:
        raise UsageError("a yank needs a reason", "Say why, for everyone who is moved off it.")
    with backend.writing():
        wanted, registry = _reference(backend, skill, tree), backend.served.written
        if action == "yank":
            return yank.yank(wanted, reason, Mode(), to=registry).review
        edit = edits.release if action == "release" else partial(edits.halt, reason=reason)
        return role_edits.apply(registry, partial(edit, reference=wanted), Mode()).review


def _reference(backend: ServerBackend, skill: str, tree: str) -> Reference:
    """Return the exact reference of a revision that this person may act on."""
    history = [entry.found.revision for entry in backend.history(skill)]
    last = history[0]
    if not may_steer(backend, last):
        raise Refused(f"only an owner of {last.name} may do that", "Ask one of them.")
    if hidden_conflicts.is_hidden(backend, last.name):  # any refusal could name its folder
        raise Refused(
            "that also concerns a skill in a folder that you cannot see",
            "Ask an owner of the registry.",
        )
    revision = next((one for one in reversed(history) if tree and one.tree == tree), None)
    if revision is None:
        raise Error(f"{last.name} has no such revision now", "Choose one of those below.")
    return Reference(last.name, None, last.location, Constraint(revision.label))
