"""Refusing a write whose usual refusal, or whose effect, would tell of a hidden skill."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol

from skillsync.hosting.view import ReaderView
from skillsync.registry.publish import placement
from skillsync.registry.read import renames
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.registry.roles import roles
from skillsync.registry.roles.refusals import Refused
from skillsync.registry.solver import installable
from skillsync.registry.write.change import Change
from skillsync.registry.write.writer import judge_for
from skillsync.skill import paths
from skillsync.skill.metadata import traits
from skillsync.support.errors import Error

_ASK = "Ask an owner of the registry."


class Writer(Protocol):
    view: ReaderView
    unmasked: Registry

    @property
    def own_folder(self) -> str: ...


def is_hidden(writer: Writer, name: str) -> bool:
    """Return whether a skill of this name is, or was last, in a hidden folder."""
    return not all(map(writer.view.shows, renames.ends(writer.unmasked.index, name)))


def check_place(writer: Writer, place: str) -> None:
    view = writer.view
    if not (view.can_see(place) and view.is_in_view(place)):
        # Naming those to ask, as the judge does, would tell a real folder from none.
        own = f", such as {writer.own_folder}" if writer.own_folder else ""
        raise Refused(
            f"you have no role in {roles.place(paths.parent(place))}",
            f"Choose another folder{own}, or ask an owner of the registry for a role.",
        )


def check_name(writer: Writer, name: str) -> None:
    if is_hidden(writer, name):
        raise Refused(f"the name {name} is not available", "Choose another.")


def check_free(writer: Writer, place: str) -> None:
    """Refuse a new place that something takes which the person has not been shown."""
    try:
        placement.check_free(writer.unmasked, place)
    except placement.PlaceTaken:
        if writer.view.visible is None:
            raise
        raise placement.PlaceTaken(f"{place} is not available") from None


def check_requirements(writer: Writer, arriving: Sequence[Revision]) -> None:
    """Refuse skills whose requirements can be met only while the hidden skills are left out."""
    asking = [skill for skill in arriving if skill.traits.requires]
    if writer.view.visible is None or not asking:
        return
    together = installable.PublishedTogether(writer.unmasked, arriving)
    for skill in asking:
        try:
            together.closure(skill.name)
        except Error:
            raise Refused(
                f"what {skill.name} requires is not the same for everyone",
                "Write each as FOLDER/NAME, or ask an owner of the registry.",
            ) from None


def check_may_leave(
    writer: Writer, leaving: Sequence[Revision], continued: Collection[str | None]
) -> None:
    """Refuse to take a skill from its place if that would break a hidden one.

    One whose name is in `continued` is being moved or renamed, which its dependants follow.
    """
    everyone = writer.unmasked.skills() if leaving else []
    hidden = [skill for skill in everyone if not writer.view.shows(skill)]
    required = {traits.required_name(one) for skill in hidden for one in skill.traits.requires}
    for skill in leaving:
        is_required = skill.name not in continued and not required.isdisjoint(skill.names)
        if is_required or installable.linking_to(skill, hidden):
            raise Refused(f"{skill.name} is needed in a folder that you cannot see", _ASK)
        if skill.name in continued and is_hidden(writer, skill.name):
            raise Refused(f"{skill.name} shares its name with a skill that you cannot see", _ASK)


@contextmanager
def masking_refusals(writer: Writer, registry: Registry, change: Change | None) -> Iterator[None]:
    """Surround the writing of a change, and replace a refusal that would name a hidden folder."""
    try:
        yield
    except Refused as refusal:
        if change is None or writer.view.visible is None:
            raise
        tree = registry.objects.graft(registry.root, change.trees, change.files)
        verdict = judge_for(registry).weigh(registry.root, tree)
        named = [one.folder for one in verdict.demands if not one.is_indirect]
        named += [one.folder for one in verdict.findings]
        if all(writer.view.can_see(folder) for folder in named if folder):
            raise
        cause = "that also concerns a skill in a folder that you cannot see"
        raise type(refusal)(cause, _ASK) from None
