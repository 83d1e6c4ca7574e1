"""The one rule: a change is judged by the policy as it stood before that change."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from skillsync.git.objects import Commit, Objects
from skillsync.registry import registry_toml
from skillsync.registry.marketplace import file as marketplace_file
from skillsync.registry.read.index import Index
from skillsync.registry.roles import roles
from skillsync.registry.roles.content_scan import ContentScanner, Flagged
from skillsync.registry.roles.differences import SkillChange
from skillsync.registry.roles.refusals import NeedsReview, Refused
from skillsync.registry.roles.required_roles import RequiredRole, RequiredRoles
from skillsync.registry.roles.roles import Role, Roles
from skillsync.skill import paths
from skillsync.skill.checks import scripts
from skillsync.support import words

if TYPE_CHECKING:
    from skillsync.registry.marketplace.plugins import Generator

_MOST_REASONS = 10


class Verdict(NamedTuple):
    roles: Roles
    """As they stood before."""
    after: Roles
    demands: list[RequiredRole]
    findings: list[Flagged]
    """Those that are new and not allowed."""
    mistakes: list[str]
    """What else refuses the change, whoever makes it."""
    regenerates: bool = False
    """Whether it makes the generated marketplace current, which needs no role."""

    def unmet(self, people: Sequence[str], *, at_most: Role = Role.OWNER) -> list[RequiredRole]:
        """Return the demands that none of `people` meets."""
        # Proposing takes a role only where files change. Consent is for whoever accepts.
        asked = (one for one in self.demands if at_most is Role.OWNER or not one.is_indirect)
        lowered = (one._replace(role=min(one.role, at_most)) for one in asked)
        return [
            demand
            for demand in dict.fromkeys(lowered)
            if not any(demand.is_met_by(person, self.roles) for person in people)
        ]

    def reasons(self, people: Sequence[str], *, at_most: Role = Role.OWNER) -> list[str]:
        unmet = self.unmet(people, at_most=at_most)
        found = list(dict.fromkeys(explain(self.roles, one, people[0]) for one in unmet))
        found += [flagged.reason() for flagged in self.findings]
        return [*found, *self.mistakes, *self._lockouts(people)]

    def _lockouts(self, people: Sequence[str]) -> Iterator[str]:
        before, after = self.roles, self.after
        if before == after or (before.is_open and after.is_open):
            return
        if before.is_open:
            if all(after.role(person, "") < Role.OWNER for person in people):
                yield (
                    f"the first grant must make {people[0] or 'its pusher'} an owner of the root; "
                    "if that is a login, first run `skillsync access login EMAIL LOGIN`"
                )
        elif not after.holders(Role.OWNER, ""):
            yield "the last owner of the root cannot be removed; grant another first"
        # Where the server gives logins, an owner who has none can never push.
        elif (
            roles.is_login(people[0])
            and (logins := before.root_logins())
            and all(after.role(login, "") < Role.OWNER for login in logins)
        ):
            yield (
                "the last login of an owner of the root cannot be removed; "
                "first record another with `skillsync access login EMAIL LOGIN`"
            )

    def enforce(self, person: str, *, at_most: Role = Role.OWNER) -> None:
        """Raise Refused if there is any reason why `person` may not make the change."""
        reasons = self.reasons([person], at_most=at_most)
        if not reasons:
            return
        message = "; ".join(reasons[:_MOST_REASONS])
        if len(reasons) > _MOST_REASONS:
            message += f"; and {len(reasons) - _MOST_REASONS} more"
        if self.reasons([person], at_most=Role.READER):
            raise Refused(message, "Nothing was changed.")
        raise NeedsReview(message, "Pass --propose to send it for review.")


class Judge:
    def __init__(self, objects: Objects, index: Callable[[], Index], name: str) -> None:
        self._objects = objects
        self._index = index
        self._name = name
        self.required = RequiredRoles(objects, index, name)
        self.scanner = ContentScanner(objects, self.required.load)

    @cached_property
    def marketplaces(self) -> "Generator":
        """The generator of marketplaces, which only a registry that has opted in pays for."""
        from skillsync.registry.marketplace.plugins import Generator

        return Generator(self._objects, self._index, self._name)

    def weigh(
        self,
        before: str | None,
        after: str,
        current: str | None = None,
        commits: Iterable[Commit] = (),
        *,
        message: str = "",
    ) -> Verdict:
        """Judge the change from one root tree to another.

        `current` holds the policy in force, when that is newer than `before`. `commits` are those
        that the change brings into the registry's history, and `message` is for one not yet made.
        """
        old = registry_toml.in_tree(self._objects, before, self._name)
        new = registry_toml.in_tree(self._objects, after, self._name)
        old_roles, new_roles = roles.read(old.table), roles.read(new.table)
        in_force = old_roles
        if current:
            in_force = roles.read(registry_toml.in_tree(self._objects, current, self._name).table)
        found, demands = self.scanner.differences(before, after), []
        self.required.timeline.advance(before, after)
        regenerates = False
        if not in_force.is_open:
            has_marketplace = marketplace_file.name_in(new) is not None
            if has_marketplace and marketplace_file.differs(self._objects, before, after):
                regenerates = self._has_current_marketplace(after)
                # It is the root's even inside a skill, since it can give every user hooks.
                others = [path for path in found.others if path != marketplace_file.PATH]
                guarded = [] if regenerates else [marketplace_file.PATH]
                found = found._replace(others=others + guarded)
            demands = [
                *self.required.of_files(found, old, new, in_force),
                *self.required.of_policy(old, new, old_roles, new_roles),
                *self._of_plugin_scripts(found.skills if has_marketplace else []),
            ]
        in_history = [*self.scanner.in_commits(commits), *self.scanner.in_message(message)]
        flagged = not_allowed(
            [*self.scanner.between(before, after), *in_history],
            [new_roles, in_force],
        )
        mistakes = [
            f"{name} matches nobody, so it cannot be {where}. {roles.NAME_PEOPLE.rstrip('.')}"
            for name, where in sorted(new_roles.unmatchable() - old_roles.unmatchable())
        ]
        for mistake_in in (marketplace_file.mistake_in, registry_toml.rollouts_mistake):
            if (mistake := mistake_in(new)) and not mistake_in(old):
                mistakes.append(mistake)
        after_roles = new_roles if old.content != new.content else in_force
        return Verdict(in_force, after_roles, demands, flagged, mistakes, regenerates)

    def _of_plugin_scripts(self, changes: list[SkillChange]) -> Iterator[RequiredRole]:
        """Ask for an owner where a skill's files can run commands as parts of a plugin."""
        for path, _, after in changes:
            if after and path.lower().partition("/")[0] in marketplace_file.PLUGIN_FOLDERS:
                files = self.required.load(after) or {}
                placed = {paths.join(path, name): file for name, file in files.items()}
                if sign := scripts.evidence(placed):
                    yield RequiredRole(Role.OWNER, path, f"giving the plugins scripts ({sign})")

    def _has_current_marketplace(self, root: str) -> bool:
        wanted = self.marketplaces.of(root)
        return wanted is not None and wanted.render() == marketplace_file.read(self._objects, root)


def not_allowed(found: Iterable[Flagged], policies: Sequence[Roles]) -> list[Flagged]:
    """Return the findings that none of the policies allows, each where it was first seen."""
    first: dict[tuple[str, str], Flagged] = {}
    for one in found:
        if not any(known.allows(one.finding.id, one.folder) for known in policies):
            first.setdefault((one.folder, one.finding.id), one)
    return list(first.values())


def explain(known: Roles, demand: RequiredRole, person: str | None) -> str:
    """Say which role a person lacks, and whom to ask."""
    has = known.role(person, demand.folder)
    who = known.person(person) if person else "an unknown pusher"
    # A team server passes these two on to people from whom that skill is hidden.
    if demand.through_link and not has:
        return (
            f"this changes a file that a skill links to from a folder where {who} has no role "
            f"(ask {words.some(known.owners(''), 5)})"
        )
    if demand.consent and not has:
        return (
            f"this gives scripts to the users of a skill in a folder where {who} has no role, so "
            f"it needs an owner of that folder (ask {words.some(known.owners(''), 5)}, who can "
            f"agree with `skillsync access allow {demand.consent} --reason TEXT`)"
        )
    holders = known.holders(demand.role, demand.folder)
    helpers = [one for holder in holders for one in known.people(holder)]
    ask = f"ask {words.some(dict.fromkeys(helpers), 5)}"
    if demand.consent:
        ask += (
            f", who can agree with `skillsync access allow {demand.consent} "
            f"--folder {demand.folder or '.'} --reason TEXT`"
        )
    return (
        f"{demand.action} needs {demand.role.with_article} of {roles.place(demand.folder)}, "
        f"and {who} {f'is {has.with_article}' if has else 'has no role'} there ({ask})"
    )
