"""Removing a person from `registry.toml`, and finding what they leave behind in the registry."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from skillsync.git.hosts import codeowners
from skillsync.registry.admin import role_edits
from skillsync.registry.admin.role_edits import EditContext, EditResult
from skillsync.registry.read.registry import Registry
from skillsync.registry.roles import role_history, roles
from skillsync.registry.roles.refusals import Refused
from skillsync.registry.roles.roles import EVERYONE, GROUP, Entry, Role, Roles
from skillsync.registry.write import writer
from skillsync.registry.write.change import Mode
from skillsync.registry.write.toml_editor import TomlEditor
from skillsync.support import text
from skillsync.support.errors import Error, UsageError


class Removal(NamedTuple):
    person: str
    removed: list[Entry]
    refused: dict[Entry, list[str]]
    """What this user may not remove, with the people who may."""
    alone_owned: dict[str, list[str]]
    """The folders that had no other owner of their own, with those who own them from above."""
    past: list[Roles]
    """Each revision of the roles that has named the person."""
    after: Roles

    @property
    def logins(self) -> set[str]:
        """Every login that they have had, and that is not now someone else's."""
        had = {login for known in self.past for login in known.logins.get(self.person, ())}
        return {login for login in had if self.after.person(login) in (login, self.person)}

    @property
    def teams(self) -> list[str]:
        """The names on the Git host of the groups that they have been in."""
        groups = (group for known in self.past for group in known.groups.values())
        return sorted({one.team for one in groups if one.team and self.person in one.members})

    def code_owners_files(self, registry: Registry) -> list[str]:
        """Return the CODEOWNERS files on the branch that name the person."""
        names = {self.person, *(f"@{login}" for login in self.logins)}
        places = sorted({path for host in codeowners.HOSTS.values() for path in host.files})
        return [path for path in places if _names_any(registry, path, names)]


def remove(registry_name: str | None, who: str, mode: Mode) -> tuple[EditResult, Removal]:
    """Remove, in one commit, each of a person's entries that this user may remove."""
    attempts: list[Removal] = []

    def edit(context: EditContext) -> str:
        attempts.append(removal := _remove(context, who, mode))
        return f"Remove {removal.person}{' in part' if removal.refused else ''}"

    try:
        return role_edits.apply(registry_name, edit, mode), attempts[-1]
    except Refused as error:
        if not attempts or attempts[-1].after.owners(""):
            raise
        hint = f"Nothing was removed. Hand it over with `{hand_over(registry_name, '')}`."
        raise Refused(error.message, hint) from None


def hand_over(registry_name: str | None, folder: str) -> str:
    """Return the command that gives a folder a new owner."""
    grant = ("access", "grant", "NEW_OWNER", "owner", "--folder", folder or ".")
    return role_edits.command(registry_name, *grant)


def _remove(context: EditContext, who: str, mode: Mode) -> Removal:
    known, versions = context.known, role_history.versions(context.registry)
    history = [one for _, one in versions if isinstance(one, Roles)]
    person = _identify(who, [known, *history])
    entries = known.entries_of(person)
    refused = {one: ask for one in entries if (ask := _whom_to_ask(context, one, mode))}
    removed = [one for one in entries if one not in refused]
    role_edits.remove_entries(context, removed)
    after = role_edits.roles_after(context)
    past = [one for one in history if one.entries_of(person)]
    return Removal(person, removed, refused, dict(_alone_owned(known, past, person)), past, after)


def _identify(who: str, history: list[Roles]) -> str:
    """Return the email that `who` means. A login is still understood after it has been removed."""
    now = history[0]
    is_group = who.startswith(GROUP) or who in now.groups
    if is_group or who.lower() in (EVERYONE, "*"):
        raise UsageError(
            f"--everything removes one person, and {who} is not one",
            "Give their email. To take a role from many people, leave out --everything.",
        )
    for known in history:
        if roles.is_email(person := known.person(who)):
            return person
    raise Error(
        f"{who} is not an email or a recorded login",
        "Give the person's email; `skillsync access list` shows those who have a role.",
    )


def _whom_to_ask(context: EditContext, entry: Entry, mode: Mode) -> list[str]:
    """Return who can remove an entry, or nobody if this user can."""
    registry = context.registry
    trial = context._replace(toml=TomlEditor(registry.policy()))
    role_edits.remove_entries(trial, [entry])
    tree = registry.objects.graft(registry.root, {}, trial.toml.as_change("").files)
    at_most = Role.READER if writer.is_proposal(registry, mode) else Role.OWNER
    verdict = writer.judge_for(registry).weigh(registry.root, tree)
    unmet = verdict.unmet([context.author], at_most=at_most)
    if not unmet:
        return []
    owners = context.known.owners(unmet[0].folder)
    return [one for one in owners if one != entry.who] or owners or ["an owner"]


def _alone_owned(known: Roles, past: list[Roles], person: str) -> Iterator[tuple[str, list[str]]]:
    """Yield each folder that the person has ever owned, and that now has no other owner."""
    others = {folder for folder, owner in _ownerships(known) if owner != person}
    theirs = {folder for one in (known, *past) for folder, who in _ownerships(one) if who == person}
    for folder in sorted(theirs - others):
        yield folder, [one for one in known.owners(folder) if one != person]


def _ownerships(known: Roles) -> Iterator[tuple[str, str]]:
    grants = (grant for grant in known.grants if grant.role is Role.OWNER)
    return ((grant.folder, person) for grant in grants for person in known.people(grant.who))


def _names_any(registry: Registry, path: str, names: Collection[str]) -> bool:
    node = registry.node(path)
    if node is None or node.kind not in ("file", "executable"):
        return False
    lines = text.decode_leniently(registry.objects.read(node.handle)).lower().splitlines()
    rules = (line for line in lines if not line.lstrip().startswith("#"))
    return any(word in names for rule in rules for word in rule.split()[1:])
