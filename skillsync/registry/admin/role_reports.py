"""Reading the roles: what one person may do with a skill, and the same rules as CODEOWNERS."""

import re
from typing import NamedTuple

from skillsync.registry import cache, registry_toml
from skillsync.registry.read.pool import Pool
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.registry.roles import agents, roles
from skillsync.registry.roles.roles import EVERYONE, GROUP, Grant, Role, Roles
from skillsync.registry.write import destination, writer
from skillsync.skill import paths
from skillsync.skill.reference import Reference
from skillsync.support.errors import Error

_HEADER = "# Generated from registry.toml by `skillsync access codeowners`. The last match wins."
_ENFORCEMENT = (f"/{registry_toml.FILE}", "/.github/workflows/", "CODEOWNERS")


class Explanation(NamedTuple):
    person: str
    skill: Revision
    role: Role
    grants: list[Grant]
    scripts: str | None
    may: dict[str, bool]
    """By action."""
    needs_consent: list[str]
    """The folders of the dependent skills whose owners would have to agree to its first script."""
    owners: list[str]
    is_open: bool


@cache.self_mending
def roles_of(registry_name: str | None) -> Roles:
    return roles.read(destination.open_to_read(registry_name).policy().table)


@cache.self_mending
def explain(registry_name: str | None, who: str, reference: Reference) -> Explanation:
    pool = Pool()
    source = pool.source(registry_name) if registry_name else pool.default()
    registry, skill = pool.find(reference, source)
    known, path = roles.read(registry.policy().table), skill.location
    sign = writer.judge_for(registry).required.has_scripts(skill.tree) if skill.tree else None
    change = Role.OWNER if sign else Role.EDITOR
    needs = {"use": Role.READER, "propose": Role.READER}
    needs |= dict.fromkeys(("publish", "revert", "unpublish"), change)
    needs |= dict.fromkeys(("add scripts", "yank", "grant"), Role.OWNER)
    role = known.role(who, path)
    may = {action: role >= needed for action, needed in needs.items()}
    needs_consent = [] if sign else _needs_consent(registry, skill, who)
    if needs_consent:
        may["add scripts"] = False
    return Explanation(
        *(known.person(who), skill, role, known.applying(who, path), sign),
        *(may, needs_consent, known.owners(path), known.is_open),
    )


def _needs_consent(registry: Registry, skill: Revision, who: str) -> list[str]:
    """Return the folders whose owners must agree before `who` gives the skill a script."""
    if registry.tip is None or skill.tree is None:
        return []
    script = {paths.join(skill.location, "trial.sh"): b""}
    scripted = registry.objects.graft(registry.root, {}, script)
    verdict = writer.judge_for(registry).weigh(registry.root, scripted)
    return list(dict.fromkeys(one.folder for one in verdict.unmet([who]) if one.consent))


@cache.self_mending
def codeowners(registry_name: str | None) -> str:
    registry = destination.open_to_read(registry_name)
    known, required = roles.read(registry.policy().table), writer.judge_for(registry).required
    if known.is_open:
        raise Error(f"{registry.name} has no grants", "Start with `skillsync access grant`.")
    rules = [("*", Role.OWNER, "")]
    places = {path for skill in registry.skills() for path in skill.locations}
    for folder in sorted({grant.folder for grant in known.grants} - {""}):
        if places.isdisjoint(paths.parents(folder)):  # a grant inside a skill gives nothing
            rules.append((_pattern(folder), Role.EDITOR, folder))
    # An editor of the root reviews skills and agents, but not the files beside them.
    if any(grant.role == Role.EDITOR and not grant.folder for grant in known.grants):
        loose = (path for skill in registry.skills() for path in skill.locations if path)
        rules += [(_pattern(path), Role.EDITOR, path) for path in (*loose, *_agents(registry))]
    for skill in registry.skills():
        if skill.tree and required.has_scripts(skill.tree):
            rules += [(_pattern(path), Role.OWNER, path) for path in skill.locations if path]
    rules += [(pattern, Role.OWNER, "") for pattern in _ENFORCEMENT]
    lines = (" ".join([pattern, *_handles(known, role, path)]) for pattern, role, path in rules)
    return "\n".join([_HEADER, *lines, ""])


def _agents(registry: Registry) -> list[str]:
    objects, root = registry.objects, registry.root
    found = agents.folders(objects, root) if root else {}
    return [agents.home(id) for id, tree in found.items() if agents.has_parts(objects, tree)]


def _handles(known: Roles, role: Role, path: str) -> list[str]:
    holders, handles = known.holders(role, path), []
    for who in [] if EVERYONE in holders else holders:  # a line with no owner needs no review
        team = known.groups[who.removeprefix(GROUP)].team if who.startswith(GROUP) else None
        if team:
            handles.append(f"@{team.removeprefix('@')}")
            continue
        for email in known.people(who):
            logins = known.logins.get(email)
            handles.append(f"@{logins[0]}" if logins else email)
    return list(dict.fromkeys(re.sub(r"\s", "", handle) for handle in handles))


def _pattern(folder: str) -> str:
    """Return a CODEOWNERS pattern. Only a space can be escaped, so `?` stands for other signs."""
    return "/" + re.sub(r"[^\w./@+ -]", "?", folder).replace(" ", "\\ ") + "/"
