"""Changing the roles, groups and allowed findings in `registry.toml`."""

import re
import shlex
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import tomlkit

from skillsync.git.forge import Review
from skillsync.git.source import redact
from skillsync.registry import cache, identity, registry_toml
from skillsync.registry.publish import placement
from skillsync.registry.read.registry import Registry
from skillsync.registry.roles import roles
from skillsync.registry.roles.roles import EVERYONE, GROUP, Entry, Grant, Role, Roles
from skillsync.registry.rollouts import decisions
from skillsync.registry.write import destination, writer
from skillsync.registry.write.change import Change, Mode
from skillsync.registry.write.toml_editor import TomlEditor
from skillsync.skill import paths
from skillsync.support import clock, events, words
from skillsync.support.errors import Error, NotFound, UsageError

_WORD = re.compile(r"\w[\w.-]*")


class EditContext(NamedTuple):
    toml: TomlEditor
    known: Roles
    author: str
    registry: Registry


class EditResult(NamedTuple):
    registry: Registry
    summary: str
    changed: bool
    review: Review | None


class Revocation(NamedTuple):
    edit: EditResult
    who: str
    removed: list[Entry]
    kept: list[Grant]
    """The grants that still give them a role on, above or below the folder."""
    is_delegate: bool


@cache.self_mending
def apply(registry_name: str | None, edit: Callable[[EditContext], str], mode: Mode) -> EditResult:
    """Commit what `edit` changes. It returns the commit's subject, as `grant` does."""
    registry = destination.open_to_write(registry_name)
    author = identity.person_for(registry.source)
    summary, changed = "", False

    def prepare() -> Change | None:
        nonlocal summary, changed
        current = registry.policy()
        toml = TomlEditor(current)
        summary = edit(EditContext(toml, roles.read(current.table), author, registry))
        changed = toml.has_changed
        if changed and registry.rollouts.has_stages:
            decisions.keep(registry, toml)
        return toml.as_change(f"{summary}\n") if changed else None

    written = writer.commit(registry, prepare, mode)
    return EditResult(registry, summary, changed, written.review)


def grant(
    context: EditContext, who: str, role: Role, folder: str, logins: Sequence[str] = ()
) -> str:
    new = Grant(subject(context.known, who), role, placement.clean_folder(folder))
    if not new.who.startswith(GROUP):
        _check_matchable([new.who])
    warn_of_folder(context.registry, new.folder, "grant")
    wanted = [new]
    if context.known.is_open:
        first = Grant(context.known.person(context.author), Role.OWNER, "")
        new = first if (new.who, new.folder) == (first.who, "") else new
        wanted = list(dict.fromkeys([first, new]))
        events.note(f"This is the first grant, so {first.who} becomes an owner of the root")
    if logins:
        login(context, new.who, logins)
    for one in wanted:
        _set_grant(context, one)
    return f"Make {new.who} {new.role.with_article} of {roles.place(new.folder)}"


def revoke(registry_name: str | None, who: str, folder: str | None, mode: Mode) -> Revocation:
    """Drop the grant to `who` on `folder`, or with None on every folder, and find what is kept."""
    place = None if folder is None else placement.clean_folder(folder)
    where = "" if place is None else f" on {roles.place(place)}"
    name, is_delegate = "", False
    removed: list[Entry] = []
    kept: list[Grant] = []

    def edit(context: EditContext) -> str:
        nonlocal name, removed, kept, is_delegate
        name = subject(context.known, who)
        own = [one for one in context.known.entries_of(name) if one.kind == "grant"]
        removed = [one for one in own if place in (None, one.name)]
        remove_entries(context, removed)
        after = roles_after(context)
        kept, is_delegate = _held(after, name, place or ""), after.is_delegate(name)
        if not removed:
            raise _no_grant(registry_name, name, where, kept)
        return f"Revoke the role of {name}{where}"

    result = apply(registry_name, edit, mode)
    return Revocation(result, name, removed, kept, is_delegate)


def remove_entries(context: EditContext, entries: Sequence[Entry]) -> None:
    """Remove these grants, memberships, logins and delegates. A person's logins go together."""
    document, known = context.toml.document, context.known
    # In one pass from the end, since a removal from an inline list moves what follows it.
    for position, one in reversed(list(enumerate(known.grants))):
        if Entry("grant", one.who, one.folder, one.role) in entries:
            context.toml.remove("grants", position)
    for kind, who, name, _ in entries:
        if kind == "member":
            _update(document["groups"][name], "members", [who], True, str.lower)
        elif kind == "delegate":
            _update(document, "delegates", [who], True, known.person)
        elif kind == "login":
            for key in [key for key in document["people"] if key.lower() == who]:
                context.toml.remove("people", key)


def roles_after(context: EditContext) -> Roles:
    """Return the roles as the edits so far leave them."""
    return roles.read(registry_toml.parse(context.toml.render(), context.registry.name).table)


def command(registry_name: str | None, *arguments: str) -> str:
    """Return a command to suggest, for the registry that this one was given."""
    named = ["--registry", redact(registry_name)] if registry_name else []
    return shlex.join(["skillsync", *arguments, *named])


def login(context: EditContext, email: str, logins: Sequence[str], *, remove: bool = False) -> str:
    person, names = _email(email), [name.removeprefix("@").lower() for name in logins]
    if wrong := [name for name in names if not _WORD.fullmatch(name)]:
        raise UsageError(f"{wrong[0]!r} is not a login", "Give the name used on the forge.")
    if not remove:
        _check_matchable([person])
    people = context.toml.document.setdefault("people", tomlkit.table())
    key = next((key for key in people if key.lower() == person), person)
    _update(people, key, names, remove, lambda name: name.removeprefix("@").lower())
    return f"{'Remove' if remove else 'Record'} the login {words.some(names)} of {person}"


def group(
    context: EditContext,
    name: str,
    emails: Sequence[str],
    team: str | None = None,
    *,
    remove: bool = False,
) -> str:
    key, members = name.removeprefix(GROUP), [_email(context.known.person(e)) for e in emails]
    if not _WORD.fullmatch(key) or (team and not re.fullmatch(r"@?[\w.-]+(/[\w.-]+)+", team)):
        raise UsageError(
            "that cannot name a group or a team",
            "Use a name such as `platform` or `@acme/platform`.",
        )
    if not remove:
        _check_matchable(members)
    known = context.known.groups.get(key)
    if remove and known is None:
        raise NotFound(f"there is no group {key}", "See `skillsync access list`.")
    groups = context.toml.document.setdefault("groups", tomlkit.table(is_super_table=True))
    if remove and not members:
        if any(GROUP + key in rule.first for rule in context.registry.rollouts.rules):
            raise Error(
                f"{key} is the first group of a roll-out rule",
                "Name another with `skillsync rollout --first GROUP` before you remove it.",
            )
        remove_entries(context, context.known.entries_of(GROUP + key))
        context.toml.remove("groups", key)
        return f"Remove the group {key}"
    table = groups.setdefault(key, tomlkit.table())
    _update(table, "members", members, remove, str.lower)
    if team:
        table["team"] = f"@{team.removeprefix('@')}"
    return f"Change the group {key}"


def delegate(context: EditContext, identity: str, *, remove: bool = False) -> str:
    if not remove:
        _check_matchable([identity])
    _update(context.toml.document, "delegates", [identity], remove, context.known.person)
    return f"{'Remove' if remove else 'Add'} the delegate {identity}"


def allow(context: EditContext, finding: str, folder: str, reason: str) -> str:
    place = placement.clean_folder(folder)
    if not re.fullmatch("[0-9a-f]{16}", finding) or not reason.strip():
        raise UsageError(
            "give a finding's id and a reason", "A refusal or `skillsync audit` shows the id."
        )
    if not context.known.allows(finding, place):
        entry = {"finding": finding, "folder": place or ".", "reason": reason}
        context.toml.append("allowed", entry | {"by": context.author, "date": clock.now()})
    return f"Allow the finding {finding} in {roles.place(place)}"


def subject(known: Roles, who: str) -> str:
    """Return `who` as a grant names it."""
    if who.lower() in (EVERYONE, "*"):
        return EVERYONE
    if who.removeprefix(GROUP) in known.groups:
        return GROUP + who.removeprefix(GROUP)
    if not roles.is_email(person := known.person(who)):
        raise Error(
            f"{who} is not an email, a recorded login, a group or `everyone`",
            "Groups are made with `skillsync access group add NAME EMAIL...`.",
        )
    return person


def warn_of_folder(registry: Registry, folder: str, what: str) -> None:
    """Warn of a grant or a rule that covers nothing. Its skills may be yet to come."""
    if not folder or registry.tip is None:
        return
    if skill := placement.skill_around(registry, folder):
        events.warn(
            f"{folder}/ is inside the skill {skill.location or skill.name}, and a {what} is for "
            "whole skills, so this one has no effect"
        )
        return
    node = registry.node(folder)
    if node is None or node.kind != "folder":
        known = {one for place in registry.index.places_under("") for one in paths.parents(place)}
        guess = words.did_you_mean(folder, known)
        events.warn(
            f"{registry.name} has no folder {folder}/ yet, so this {what} covers no skill. "
            f"{guess}".rstrip()
        )


def _held(known: Roles, who: str, folder: str) -> list[Grant]:
    """Return the grants that give `who` a role on a folder, or on any part of it."""
    return [
        one
        for one in known.grants
        if (one.who == who or known.reaches(one, who))
        and (paths.within(folder, one.folder) or paths.within(one.folder, folder))
    ]


def _no_grant(registry_name: str | None, who: str, where: str, held: list[Grant]) -> NotFound:
    hint = f"See `{command(registry_name, 'access', 'list')}`."
    if roles.is_email(who):
        leave = command(registry_name, "access", "revoke", who, "--everything")
        hint += f" For someone who leaves, run `{leave}`."
    ways = "; ".join(one.as_held_by(who) for one in held)
    return NotFound(f"{who} has no grant{where}{f', but is {ways}' if held else ''}", hint)


def _email(text: str) -> str:
    if not roles.is_email(text):
        raise UsageError(f"{text!r} is not an email address", "People are named by their email.")
    return text.lower()


def _check_matchable(identities: Sequence[str]) -> None:
    for one in identities:
        if roles.matches_nobody(one):
            raise Error(
                f"{one} matches nobody, because it is not one person's email or login",
                roles.NAME_PEOPLE,
            )


def _set_grant(context: EditContext, grant: Grant) -> None:
    positions = _positions(context.known, grant.who, grant.folder)
    if not positions:
        entry = {"who": grant.who, "role": str(grant.role), "folder": grant.folder or "."}
        context.toml.append("grants", entry)
        return
    context.toml.document["grants"][positions[0]]["role"] = str(grant.role)
    for position in reversed(positions[1:]):
        context.toml.remove("grants", position)


def _positions(known: Roles, who: str, folder: str) -> list[int]:
    return [
        position
        for position, one in enumerate(known.grants)
        if (one.who, one.folder) == (who, folder)
    ]


def _update(
    table: Any, key: str, names: Sequence[str], remove: bool, plain: Callable[[str], str]
) -> None:
    """Add or remove names in place, to keep the list's comments. They are compared by `plain`."""
    for name in names:
        found = [at for at, one in enumerate(table.get(key, [])) if plain(one) == plain(name)]
        if remove:
            for position in reversed(found):
                del table[key][position]
        elif key not in table:
            table[key] = [name]
        elif not found:
            table[key].append(name)
