"""Changing roll-outs in `registry.toml`: a folder's rule, and one revision's release or halt."""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from skillsync.registry.admin import role_edits
from skillsync.registry.admin.role_edits import EditContext
from skillsync.registry.finding import by_reference
from skillsync.registry.publish import placement
from skillsync.registry.read import which
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.registry.roles import roles
from skillsync.registry.roles.roles import EVERYONE, Role
from skillsync.registry.rollouts import deprecations, rules
from skillsync.registry.rollouts.rules import HALTED, RELEASED, RULES
from skillsync.registry.rollouts.stages import Stages
from skillsync.registry.write.toml_editor import check_may_have_settings
from skillsync.skill.reference import Reference
from skillsync.support import clock, events, words
from skillsync.support.errors import Error, NotFound, UsageError
from skillsync.support.formats import Table

_MOVE_THE_SKILL = "Move the skill into a folder of the repository first."


class RuleChange(NamedTuple):
    """What to set in a folder's rule. Whatever is left out stays as it is."""

    folder: str = ""
    delay: str | None = None
    first: Sequence[str] = ()
    inventory: bool | None = None


def set_rule(context: EditContext, change: RuleChange) -> str:
    """Write or amend a folder's rule, and return the commit's subject."""
    registry, folder = context.registry, placement.clean_folder(change.folder)
    if change.delay is not None and not rules.parse_delay(change.delay):
        raise UsageError(f"{change.delay!r} is not a delay", f"Give {rules.DELAYS}.")
    check_may_have_settings(registry, _MOVE_THE_SKILL)
    role_edits.warn_of_folder(registry, folder, "rule")
    values: dict[str, Any] = {"delay": change.delay and change.delay.strip()}
    values["first"] = list(dict.fromkeys(_subject(context, who) for who in change.first)) or None
    values["inventory"] = change.inventory
    positions = _positions(context, RULES, lambda one: roles.folder_of(one) == folder)
    table = context.toml.document[RULES][positions[0]] if positions else {"folder": folder or "."}
    if change.delay:
        values |= _start(registry, folder, change.delay, is_new="delay" not in table)
    table.update({key: value for key, value in values.items() if value is not None})
    if "first" in table and "delay" not in table:
        raise UsageError("a first group needs a delay for everyone else", "Add --delay, as in 2d.")
    if not positions:
        context.toml.append(RULES, table)
    if "delay" in table and "first" not in table:
        events.warn("with no --first, only its author tries a revision, and nothing can halt it")
    return f"Set the roll-out rule of {roles.place(folder)} to {_described(table)}"


def remove_rule(context: EditContext, folder: str) -> str:
    place = placement.clean_folder(folder)
    positions = _positions(context, RULES, lambda one: roles.folder_of(one) == place)
    for position in reversed(positions):
        context.toml.remove(RULES, position)
    return f"Remove the roll-out rule of {roles.place(place)}"


def release(context: EditContext, reference: Reference) -> str:
    """Let a revision go to everyone, whatever its delay and its outcomes."""
    revision = _decide(context, reference, RELEASED, None)
    if revision.traits.requires:
        _check_needs_are_released(context.registry, revision)
    return f"Release {revision.name} {revision.label} to everyone"


def halt(context: EditContext, reference: Reference, reason: str | None) -> str:
    """Stop a revision from going to anyone who does not have it yet."""
    revision = _decide(context, reference, HALTED, (reason or "").strip() or None)
    return f"Halt the roll-out of {revision.name} {revision.label}"


def deprecate(
    context: EditContext, reference: Reference, reason: str | None, successor: Reference | None
) -> str:
    """Mark a skill as deprecated, or with no `reason` undo that."""
    registry = context.registry
    if reference.which or (successor and successor.which):
        raise UsageError("a whole skill is deprecated, not one revision", "Leave out @WHICH.")
    check_may_have_settings(registry, _MOVE_THE_SKILL)
    skill = which.exactly(registry, _find(registry, reference), None).revision
    heir = successor and which.exactly(registry, _find(registry, successor), None).revision
    if heir and heir.name == skill.name:
        raise UsageError(f"{skill.name} cannot be its own successor", "Name another skill.")
    if heir and (also := registry.deprecation_of(heir)):
        events.warn(f"{heir.name} is itself {also}")
    old, name = registry.deprecation_of(skill), heir.name if heir else None
    is_unchanged = old is not None and (old.reason, old.successor) == (reason, name)
    if old and not is_unchanged:
        _remove(context, deprecations.KEY, (old.name,), old.tree)
    if reason and not is_unchanged:
        facts = {"reason": reason, "successor": name, "by": context.author}
        context.toml.append_revision(
            deprecations.KEY, skill.name, skill.number, skill.tree, **facts
        )
    return f"Deprecate {skill.name}" if reason else f"Undo the deprecation of {skill.name}"


def _check_needs_are_released(registry: Registry, revision: Revision) -> None:
    from skillsync.registry.solver import solving  # slow to import, and few skills need it

    try:
        solving.closure(registry, revision, partial(Stages(registry).objection, person=None))
    except Error as error:
        raise Error(
            f"nobody could install {revision.name} {revision.label} yet: {error.message}",
            "Release what it requires first.",
        ) from None


def _described(rule: Mapping[str, Any]) -> str:
    parts = [f"a delay of {rule['delay']}"] if "delay" in rule else []
    if rule.get("first"):
        parts.append(f"{words.some(rule['first'], 3)} first")
    if "inventory" in rule:
        parts.append("an inventory" if rule["inventory"] else "no inventory")
    return ", ".join(parts)


def _start(registry: Registry, folder: str, delay: str, *, is_new: bool) -> dict[str, str | None]:
    """Return the keys that keep what is released from being staged, and what is staged staged."""
    old = registry.rollouts.stages_at(folder)
    if old is None:
        return {"after": registry.tip} if is_new else {}
    is_longer = (rules.parse_delay(delay) or 0) > old.seconds
    since = max(old.since, int(time.time()) - old.seconds) if is_longer else old.since
    return {"after": old.after, "since": clock.format_time(since) if since else None}


def _decide(context: EditContext, reference: Reference, key: str, reason: str | None) -> Revision:
    """List a revision as released or as halted, and no longer as the other."""
    registry = context.registry
    if reference.which is None:
        raise UsageError(
            f"say which revision of {reference.name}",
            f"Write it as {reference.name}@rN; `skillsync rollout {reference.name}` lists them.",
        )
    registry.rollouts.check()
    revision = which.exactly(registry, _find(registry, reference), reference.which).revision
    title = f"{revision.name} {revision.label}"
    if yank := registry.yank_of(revision):
        raise Error(yank.explain(revision.label), "A yank comes before any roll-out.")
    stages = Stages(registry)
    if stages.rule_of(revision) is None and not stages.of(revision).is_waiting:
        raise NotFound(
            f"no roll-out rule delays {title}, so everyone gets it",
            "To take it back, use `skillsync revert` or `skillsync yank`.",
        )
    assert revision.tree is not None
    _remove(context, HALTED if key == RELEASED else RELEASED, revision.names, revision.tree)
    if not _listed(context, key, revision.names, revision.tree):
        facts = {"reason": reason, "by": context.author}
        context.toml.append_revision(key, revision.name, revision.number, revision.tree, **facts)
    return revision


def _find(registry: Registry, reference: Reference) -> Revision:
    found = by_reference.find([registry], reference)
    if found is None:
        raise by_reference.not_found(reference, [registry])
    return found[1]


def _subject(context: EditContext, who: str) -> str:
    hint = "Name a group, or people by their email. A rule is for a folder, which --folder names."
    try:
        subject = role_edits.subject(context.known, who)
    except Error as error:
        message = f"{who} is not an email, a recorded login or a group"
        raise Error(message, f"{hint} {error.hint}") from None
    is_group = subject.startswith(roles.GROUP)
    if subject == EVERYONE or not (is_group or context.known.people(subject)):
        raise UsageError(f"{who} cannot be a first group", hint)
    if not context.known.people(subject):
        events.warn(f"{subject} has no members yet")
    elif not is_group and context.known.highest(subject) < Role.READER:
        events.warn(f"{subject} has no role in {context.registry.name}; is it spelled right?")
    return subject


def _remove(context: EditContext, key: str, names: Sequence[str], tree: str) -> None:
    for position in reversed(_listed(context, key, names, tree)):
        context.toml.remove(key, position)


def _listed(context: EditContext, key: str, names: Sequence[str], tree: str) -> list[int]:
    return _positions(
        context, key, lambda one: one.get("name", str) in names and one.get("tree", str) == tree
    )


def _positions(context: EditContext, key: str, fits: Callable[[Table], bool]) -> list[int]:
    tables = context.registry.policy().table.tables(key)
    return [position for position, one in enumerate(tables) if fits(one)]
