"""The roles in `registry.toml`: who is what, on which folders."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Literal, NamedTuple

from skillsync.skill import paths
from skillsync.support.formats import Table
from skillsync.support.person import Person

EVERYONE = "everyone"
GROUP = "group:"
NAME_PEOPLE = (
    "Name each person by their own email. To give many people a role, grant it to a group or to "
    "`everyone`."
)


class Role(IntEnum):
    NONE = 0
    READER = 1
    EDITOR = 2
    OWNER = 3

    def __str__(self) -> str:
        return self.name.lower()

    @property
    def with_article(self) -> str:
        return f"{'a' if self is Role.READER else 'an'} {self}"


NAMES = {str(role): role for role in Role if role}


class Grant(NamedTuple):
    who: str
    role: Role
    folder: str

    def as_held_by(self, who: str) -> str:
        """Say what this makes `who`, and through whom if it does not name them."""
        through = "" if self.who == who else f", through {self.who}"
        return f"{self.role.with_article} of {place(self.folder)}{through}"

    def as_json(self) -> dict[str, Any]:
        return {"who": self.who, "role": str(self.role), "folder": self.folder or "."}


class Entry(NamedTuple):
    """One thing that the roles say of someone."""

    kind: Literal["grant", "member", "login", "delegate"]
    who: str
    name: str = ""
    """The grant's folder, the group or the login."""
    role: Role = Role.NONE

    def __str__(self) -> str:
        return {
            "grant": f"the role of {self.role} on {place(self.name)}",
            "member": f"membership of the group {self.name}",
            "login": f"the login {self.name}",
            "delegate": "the right to push as a delegate",
        }[self.kind]

    def as_json(self) -> dict[str, Any]:
        details = {
            "grant": Grant(self.who, self.role, self.name).as_json(),
            "member": {"group": self.name},
            "login": {"login": self.name},
            "delegate": {},
        }
        return {"kind": self.kind, "who": self.who, **details[self.kind]}


class Group(NamedTuple):
    members: tuple[str, ...]
    team: str | None
    """Its name on the forge, as `@org/team`."""


class AllowedFinding(NamedTuple):
    finding: str
    folder: str
    reason: str
    by: str | None


@dataclass(frozen=True)
class Roles:
    grants: tuple[Grant, ...]
    logins: dict[str, tuple[str, ...]]
    """By email."""
    groups: dict[str, Group]
    delegates: tuple[str, ...]
    allowed: tuple[AllowedFinding, ...]
    review: bool

    @property
    def is_open(self) -> bool:
        return not self.grants

    def person(self, identity: str) -> str:
        """Return the email for a login, email or `Name <email>`. An unknown login stays as is."""
        plain = Person.parse(identity).email if "<" in identity else identity.strip()
        plain = plain.removeprefix("@").lower()
        return next((email for email, logins in self.logins.items() if plain in logins), plain)

    def is_delegate(self, identity: str) -> bool:
        named = (self.person(one) for one in self.delegates if not matches_nobody(one))
        return self.person(identity) in named

    def applying(self, identity: str, path: str) -> list[Grant]:
        person = self.person(identity)
        return [
            grant
            for grant in self.grants
            if paths.within(path, grant.folder) and self.reaches(grant, person)
        ]

    def reaches(self, grant: Grant, person: str) -> bool:
        return grant.who == EVERYONE or person in self.people(grant.who)

    def entries(self) -> list[Entry]:
        """Return every grant, membership of a group, login and delegate, each once."""
        found = [Entry("grant", one.who, one.folder, one.role) for one in self.grants]
        for name, group in self.groups.items():
            found += [Entry("member", member, name) for member in group.members]
        for email, logins in self.logins.items():
            found += [Entry("login", email, login) for login in logins]
        found += [Entry("delegate", self.person(one)) for one in self.delegates]
        return list(dict.fromkeys(found))

    def entries_of(self, who: str) -> list[Entry]:
        return [entry for entry in self.entries() if entry.who == who]

    def role(self, identity: str | None, path: str) -> Role:
        if self.is_open:
            return Role.OWNER
        found = self.applying(identity, path) if identity else []
        return max((grant.role for grant in found), default=Role.NONE)

    def highest(self, identity: str | None) -> Role:
        """Return a person's highest role on any folder."""
        folders = {"", *(grant.folder for grant in self.grants)}
        return max(self.role(identity, folder) for folder in folders)

    def must_propose(self, role: Role) -> bool:
        """Return whether every change by someone with this role goes to review."""
        return self.review or role < Role.EDITOR

    def holders(self, role: Role, path: str) -> list[str]:
        """Return who has `role` or more there, nearest folder first."""
        fitting = [g for g in self.grants if g.role >= role and paths.within(path, g.folder)]
        nearest = sorted(fitting, key=lambda grant: -len(grant.folder))
        return list(dict.fromkeys(grant.who for grant in nearest if self.people(grant.who)))

    def owners(self, path: str) -> list[str]:
        """Return the people who own a folder, nearest grant first."""
        found = (one for who in self.holders(Role.OWNER, path) for one in self.people(who))
        return list(dict.fromkeys(found))

    def root_logins(self) -> set[str]:
        """Return the logins by which an owner of the root is known."""
        owners = self.owners("")
        return {
            login
            for email, logins in self.logins.items()
            if email in owners or EVERYONE in owners
            for login in logins
        }

    def people(self, who: str) -> tuple[str, ...]:
        """Return the people whom a grant to `who` reaches."""
        named = self.groups[who.removeprefix(GROUP)].members if who.startswith(GROUP) else (who,)
        return tuple(one for one in named if not matches_nobody(one))

    def unmatchable(self) -> set[tuple[str, str]]:
        """Return each name that can match nobody, with the place where it is written."""
        named = [
            (grant.who, f"the {grant.role} of {place(grant.folder)}")
            for grant in self.grants
            if not grant.who.startswith(GROUP)
        ]
        for name, group in self.groups.items():
            named += [(member, f"a member of the group {name}") for member in group.members]
        for email, logins in self.logins.items():
            named += [(one, "a person under [people]") for one in (email, *logins)]
        named += [(one, "a delegate") for one in self.delegates]
        return {(name, where) for name, where in named if matches_nobody(name)}

    def allows(self, finding: str, path: str) -> AllowedFinding | None:
        fitting = (a for a in self.allowed if a.finding == finding and paths.within(path, a.folder))
        return next(fitting, None)


def read(table: Table) -> Roles:
    # Here a misspelt key would silently open the registry, or widen a grant to the root.
    table.refuse_typos(("grants", "groups", "people", "delegates", "review"), but=("yanked",))
    logins, groups = _logins(table), table.table("groups")
    known = {name: _group(groups.table(name)) for name in groups.data}
    return Roles(
        tuple(_grant(one, known) for one in table.tables("grants")),
        logins,
        known,
        table.strings("delegates"),
        tuple(_allowance(one) for one in table.tables("allowed")),
        bool(table.get("review", bool)),
    )


def is_email(text: str) -> bool:
    user, _, host = text.partition("@")
    return bool(user and host) and text.isprintable() and not set(text) & set(" <>,:")


def matches_nobody(identity: str) -> bool:
    """Return whether one person's email or login is really a pattern, a list or a group.

    Identities are compared whole. `read` still accepts these, so that they can be removed.
    """
    is_pattern = "*" in identity or "?" in identity
    is_list = identity.removeprefix("@").count("@") > 1
    return is_pattern or is_list or identity.startswith(GROUP)


def is_login(identity: str) -> bool:
    return bool(identity) and "@" not in identity.removeprefix("@")


def place(folder: str) -> str:
    return f"{folder}/" if folder else "the root"


def _logins(table: Table) -> dict[str, tuple[str, ...]]:
    people, logins = table.table("people"), {}
    for email in people.data:
        key = _email(people, email, email)
        logins[key] = tuple(name.removeprefix("@").lower() for name in people.strings(email))
    every = [login for known in logins.values() for login in set(known)]
    has_repeats = len(every) != len(set(every)) or len(logins) != len(people.data)
    if has_repeats or any("@" in login for login in every):
        raise table.wrong("people", "must give each person once, and each login to one person")
    return logins


def _allowance(table: Table) -> AllowedFinding:
    finding, folder = table.need("finding", str), folder_of(table)
    return AllowedFinding(finding, folder, table.need("reason", str), table.get("by", str))


def _group(table: Table) -> Group:
    members = tuple(_email(table, "members", member) for member in table.strings("members"))
    return Group(members, table.get("team", str))


def _grant(table: Table, groups: dict[str, Group]) -> Grant:
    table.refuse_typos(("who", "role", "folder"))
    who, role = table.need("who", str), table.need("role", str)
    if role not in NAMES:
        raise table.wrong("role", f"is {role!r}, not reader, editor or owner")
    if who.startswith(GROUP) and who.removeprefix(GROUP) not in groups:
        raise table.wrong("who", f"names {who}, which is not under [groups]")
    if who != EVERYONE and not who.startswith(GROUP):
        who = _email(table, "who", who)
    return Grant(who, NAMES[role], folder_of(table))


def folder_of(table: Table) -> str:
    """Return the folder that a grant or an allowed finding is for."""
    parts = (table.get("folder", str) or "").split("/")
    if ".." in parts:
        raise table.wrong("folder", "must be a path from the registry's root")
    return "/".join(part for part in parts if part not in ("", "."))


def _email(table: Table, key: str, text: str) -> str:
    if not is_email(text):
        raise table.wrong(key, f"holds {text!r}, which is not an email address")
    return text.lower()
