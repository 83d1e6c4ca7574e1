"""The roles as a CODEOWNERS file, in the place and the syntax of the registry's host."""

import re
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from skillsync.git import work_tree
from skillsync.git.hosts import codeowners
from skillsync.git.hosts.codeowners import Host, Rule
from skillsync.registry import cache, registry_toml
from skillsync.registry.marketplace import file as marketplace_file
from skillsync.registry.read.registry import Registry
from skillsync.registry.roles import agents, roles
from skillsync.registry.roles.roles import EVERYONE, GROUP, Role, Roles
from skillsync.registry.write import destination, writer
from skillsync.skill import paths
from skillsync.support import events, files, words
from skillsync.support.errors import Error

_HEADER = "# Generated from registry.toml by `skillsync access codeowners"


class OwnersFile(NamedTuple):
    path: Path
    """The file in this checkout that the host reads."""
    content: str
    is_in_clone: bool
    """Whether this checkout looks like one of the registry."""


@cache.self_mending
def generate(registry_name: str | None, host_name: str | None) -> OwnersFile:
    registry = destination.open_to_read(registry_name)
    if registry.is_restricted:
        raise Error(
            f"you cannot see every folder of {registry.name}, so the file would lack their owners",
            "Ask an owner of the root to run this.",
        )
    known = roles.read(registry.policy().table)
    if known.is_open:
        raise Error(f"{registry.name} has no grants", "Start with `skillsync access grant`.")
    checkout = work_tree.find(Path.cwd())
    root = checkout.root if checkout else Path.cwd()
    host = codeowners.HOSTS[host_name] if host_name else _guess_host(registry, root)
    if host is None:
        events.warn(
            f"nothing shows what kind of host {registry.name} is on, so this is for GitHub or "
            "GitLab; for Gitea, Forgejo or Bitbucket, pass --host"
        )
    assumed = host or codeowners.GITHUB
    existing = (path for path in assumed.files if (root / path).is_file() or registry.node(path))
    path = next(existing, host.files[0] if host else codeowners.FILE)
    rules = _rules(registry, known, assumed)
    if host is codeowners.GITEA:
        rules = _without_emails(rules)
    header = f"{_HEADER} --host {host.name}`." if host else f"{_HEADER}`."
    content = "\n".join([header, *codeowners.lines(assumed, rules), ""])
    return OwnersFile(root / path, content, (root / registry_toml.FILE).is_file())


def save(generated: OwnersFile, path: Path) -> None:
    """Write the file at `path`, unless one that a person wrote is there."""
    if path.exists() and not path.read_bytes().startswith(_HEADER.encode()):
        raise Error(f"{path} was not written by skillsync", "Move it aside, or use -o.")
    files.replace(path, generated.content.encode())
    if not generated.is_in_clone:
        events.warn(f"this folder is not a clone of the registry, so move {path} into one")
    if generated.path.exists() and not generated.path.samefile(path):
        events.warn(f"the host may read {generated.path} in place of {path}")


def _guess_host(registry: Registry, root: Path) -> Host | None:
    """Go by the host's name, then by a file that was generated before, then by other files."""
    if named := codeowners.host_named_in(registry.source):
        return named
    hosts = codeowners.HOSTS.values()
    for host in hosts:
        header = f"{_HEADER} --host {host.name}`".encode()
        places = (root / path for path in host.files)
        if any(path.is_file() and path.read_bytes().startswith(header) for path in places):
            return host
    return next((host for host in hosts if any(map(registry.node, host.signs))), None)


def _rules(registry: Registry, known: Roles, host: Host) -> list[Rule]:
    required = writer.judge_for(registry).required
    reviewed = []
    places = {path for skill in registry.skills() for path in skill.locations}
    for folder in sorted({grant.folder for grant in known.grants} - {""}):
        if places.isdisjoint(paths.parents(folder)):  # a grant inside a skill gives nothing
            reviewed.append((folder, Role.EDITOR))
    # An editor of the root reviews skills and agents, but not the files beside them.
    if any(grant.role == Role.EDITOR and not grant.folder for grant in known.grants):
        loose = (path for skill in registry.skills() for path in skill.locations if path)
        reviewed += [(path, Role.EDITOR) for path in (*loose, *_agents(registry))]
    for skill in registry.skills():
        if skill.tree and required.has_scripts(skill.tree):
            reviewed += [(path, Role.OWNER) for path in skill.locations if path]
    owners = _handles(known, Role.OWNER, "")
    workflows = [f"{folder}/workflows/" for folder in host.workflows]
    return [
        Rule("", owners),
        *(Rule(f"{folder}/", _handles(known, role, folder)) for folder, role in reviewed),
        *_marketplace_rules(registry, known),
        *(Rule(path, owners) for path in (registry_toml.FILE, *workflows, codeowners.FILE)),
    ]


def _marketplace_rules(registry: Registry, known: Roles) -> list[Rule]:
    """Let an editor of any folder approve a generated marketplace. `check` verifies its content."""
    if marketplace_file.name_in(registry.policy()) is None:
        return []
    folders = sorted({grant.folder for grant in known.grants})
    each = [_handles(known, Role.EDITOR, folder) for folder in folders]
    is_everyones = not all(each)
    return [Rule(marketplace_file.PATH, [] if is_everyones else list(dict.fromkeys(chain(*each))))]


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


def _without_emails(rules: list[Rule]) -> list[Rule]:
    emails = {owner for rule in rules for owner in rule.owners if not owner.startswith("@")}
    if emails:
        events.warn(
            f"Gitea knows people only by login, so {words.some(sorted(emails))} will not be asked "
            "to review; run `skillsync access login EMAIL LOGIN`"
        )
    return [Rule(path, [one for one in owners if one not in emails]) for path, owners in rules]
