"""An owner's yank, halt or release of one revision from its skill's page, and its preview."""

from functools import partial
from typing import NamedTuple

from skillsync.git.forge import Review
from skillsync.hosting import hidden_conflicts
from skillsync.hosting.server_backend import ServerBackend
from skillsync.registry.admin import role_edits
from skillsync.registry.admin.role_edits import EditResult
from skillsync.registry.publish import yank
from skillsync.registry.publish.yank import YankResult
from skillsync.registry.publish.yank_forecast import Forecast
from skillsync.registry.revision import Revision
from skillsync.registry.roles.refusals import Refused
from skillsync.registry.roles.roles import Role
from skillsync.registry.rollouts import edits
from skillsync.registry.rollouts.stages import Stage, Stages
from skillsync.registry.write.change import Mode
from skillsync.skill.constraint import Constraint
from skillsync.skill.reference import Reference
from skillsync.support import folders
from skillsync.support.errors import Error, UsageError

ACTIONS = ("yank", "halt", "release")


class Order(NamedTuple):
    """What an owner asks for."""

    skill: str
    tree: str
    """The content of the revision to act on."""
    action: str
    reason: str


class Preview(NamedTuple):
    """What an order would do."""

    revision: Revision
    """The newest with the order's content."""
    identical: list[Revision]
    """The earlier ones with that content, which share its fate."""
    stage: Stage
    """The stage that it has now."""
    is_proposal: bool
    lands: Forecast | None = None
    """Where a yank would move workspaces."""
    restored: Revision | None = None
    """The revision whose content a yank would put back on the branch."""
    restored_as: Revision | None = None
    """The new revision that would hold that content."""

    @property
    def fingerprint(self) -> str:
        """An id that changes with the revision's stage, or with where workspaces would move."""
        lands = self.lands and self.lands.as_json()
        return folders.key(self.stage.name, self.is_proposal, lands)


def may_steer(backend: ServerBackend, last: Revision) -> bool:
    return not backend.read_only and backend.role_at(last.location) is Role.OWNER


def preview(backend: ServerBackend, order: Order) -> Preview:
    """Take an order through the whole change, short of pushing it."""
    with backend.writing():
        newest, *identical = revisions = _revisions(backend, order)
        done = _carry_out(backend, order, revisions[-1], Mode(dry_run=True))
    shown = Preview(newest, identical, Stages(backend.view).of(newest), done.review is not None)
    if not isinstance(done, YankResult):
        return shown
    lands = done.lands
    if lands and _has_hidden_past(backend, newest):  # a range would tell of a hidden version
        lands = lands._replace(ranges={})
    return shown._replace(lands=lands, restored=done.restored, restored_as=done.restored_as)


def steer(backend: ServerBackend, order: Order) -> Review | None:
    """Carry out an order. Return the proposal, if it becomes one."""
    with backend.writing():
        return _carry_out(backend, order, _revisions(backend, order)[-1], Mode()).review


def _carry_out(
    backend: ServerBackend, order: Order, revision: Revision, mode: Mode
) -> YankResult | EditResult:
    last, registry = backend.last(order.skill), backend.served.written
    wanted = Reference(last.name, None, last.location, Constraint(revision.label))
    if order.action == "yank":
        return yank.yank(wanted, order.reason, mode, to=registry)
    edit = edits.release if order.action == "release" else partial(edits.halt, reason=order.reason)
    try:
        return role_edits.apply(registry, partial(edit, reference=wanted), mode)
    except Error:
        if order.action == "release" and backend.view.visible:
            backend.dependencies(revision)  # it raises in words that name no hidden skill
        raise


def _revisions(backend: ServerBackend, order: Order) -> list[Revision]:
    """Return the revisions that an order is for, newest first. Raise if it may not be given."""
    last = backend.last(order.skill)
    if not may_steer(backend, last):
        raise Refused(f"only an owner of {last.name} may do that", "Ask one of them.")
    if hidden_conflicts.is_hidden(backend, last.name):  # any refusal could name its folder
        raise Refused(
            "that also concerns a skill in a folder that you cannot see",
            "Ask an owner of the registry.",
        )
    _check_complete(order)
    revisions = [one for one in backend.view.history(last) if one.tree == order.tree]
    if not revisions:
        raise Error(f"{last.name} has no such revision now", "Choose one of those below.")
    return revisions


def _check_complete(order: Order) -> None:
    if order.action not in ACTIONS:
        raise UsageError("the form has no action", "Choose Yank, Halt or Release.")
    if not order.tree:
        raise UsageError("no revision is chosen", "Choose one of those below.")
    if order.action == "yank" and not order.reason:
        raise UsageError("a yank needs a reason", "Say why, for everyone who is moved off it.")


def _has_hidden_past(backend: ServerBackend, revision: Revision) -> bool:
    """Return whether a skill has earlier revisions that this person cannot see."""
    return len(backend.view.history(revision)) < len(backend.unmasked.history(revision))
