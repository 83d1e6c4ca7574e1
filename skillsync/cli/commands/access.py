import os
from collections.abc import Callable
from functools import partial, wraps
from pathlib import Path
from typing import Any

import click

from skillsync.cli import access_report, complete, edit_report, options, output
from skillsync.git.hosts.codeowners import HOSTS
from skillsync.registry.admin import code_owners, role_edits, role_reports
from skillsync.registry.admin.role_edits import EditContext
from skillsync.registry.roles import roles
from skillsync.registry.write.change import Mode
from skillsync.skill import reference

_folder = click.option(
    "--folder", metavar="FOLDER", default=".", help="With all below it. [default: the root]"
)


def _writes(edit: Callable[..., str]) -> Callable[..., None]:
    """Turn a function that edits registry.toml into a command that commits the edit."""

    @options.registry
    @options.mode
    @options.as_json
    @wraps(edit)
    def run(registry: str | None, mode: Mode, as_json: bool, **given: Any) -> None:
        result = role_edits.apply(registry, partial(edit, **given), mode)
        edit_report.report(result, mode.dry_run, as_json)

    return run


@click.group("access")
def command() -> None:
    """Say who may change which folders of a registry."""


@command.command("grant")
@click.argument("who")
@click.argument("role", type=click.Choice(list(roles.NAMES)))
@_folder
@click.option(
    "--login", "logins", metavar="LOGIN", multiple=True, help="Their name on the Git server."
)
@_writes
def grant(context: EditContext, who: str, role: str, folder: str, logins: tuple[str, ...]) -> str:
    """Give a role to an email, a group or `everyone`.

    The first grant also makes you an owner of the root.
    """
    return role_edits.grant(context, who, roles.NAMES[role], folder, logins)


@command.command("revoke")
@click.argument("who")
@click.option("--folder", metavar="FOLDER", help="Only the grant on this folder. [default: all]")
@click.option(
    "--everything",
    is_flag=True,
    help="For someone who leaves: also their groups, logins and server tokens.",
)
@options.tokens
@options.registry
@options.mode
@options.as_json
def revoke(
    who: str,
    folder: str | None,
    everything: bool,
    tokens: Path | None,
    registry: str | None,
    mode: Mode,
    as_json: bool,
) -> int:
    """Take a role away, or remove someone who leaves.

    It says what they still have, and with --everything, what they alone owned.
    """
    if everything and folder is not None:
        raise click.UsageError("Give --everything or --folder, not both.")
    if tokens and not everything:
        raise click.UsageError("Only --everything revokes tokens, so --tokens needs it.")
    if not everything:
        revoked = role_edits.revoke(registry, who, folder, mode)
        access_report.show_revocation(revoked, registry, mode.dry_run, as_json)
        return 0
    from skillsync.hosting import offboarding

    done = offboarding.offboard(registry, who, tokens, mode)
    access_report.show_offboarding(done, registry, mode.dry_run, as_json)
    return 0 if done.is_complete else 1


@command.command("login")
@click.argument("email")
@click.argument("logins", metavar="LOGIN...", nargs=-1, required=True)
@click.option("--remove", is_flag=True, help="Forget these logins.")
@_writes
def login(context: EditContext, email: str, logins: tuple[str, ...], remove: bool) -> str:
    """Record the names by which the Git server knows a person."""
    return role_edits.login(context, email, logins, remove=remove)


@command.group("group")
def group() -> None:
    """Name sets of people."""


@group.command("add")
@click.argument("name")
@click.argument("emails", metavar="[EMAIL]...", nargs=-1)
@click.option("--team", metavar="@ORG/TEAM", help="Its name on the forge, for CODEOWNERS.")
@_writes
def add_to_group(context: EditContext, name: str, emails: tuple[str, ...], team: str | None) -> str:
    """Make a group, or add people to it."""
    return role_edits.group(context, name, emails, team)


@group.command("remove")
@click.argument("name")
@click.argument("emails", metavar="[EMAIL]...", nargs=-1)
@_writes
def remove_from_group(context: EditContext, name: str, emails: tuple[str, ...]) -> str:
    """Remove people from a group, or with none the group and its grants."""
    return role_edits.group(context, name, emails, remove=True)


@command.command("delegate")
@click.argument("identity")
@click.option("--remove", is_flag=True, help="Stop it being one.")
@_writes
def delegate(context: EditContext, identity: str, remove: bool) -> str:
    """Let an account push on behalf of each commit's author."""
    return role_edits.delegate(context, identity, remove=remove)


@command.command("allow")
@click.argument("finding")
@_folder
@click.option("--reason", metavar="TEXT", required=True, help="Why, for the record.")
@_writes
def allow(context: EditContext, finding: str, folder: str, reason: str) -> str:
    """Allow a finding, or a dependency's scripts, by its id."""
    return role_edits.allow(context, finding, folder, reason)


@command.command("list")
@options.registry
@options.as_json
def list_grants(registry: str | None, as_json: bool) -> None:
    """List the grants."""
    known = role_reports.roles_of(registry)
    for name, where in sorted(known.unmatchable()):
        output.warning(f"{name} is written as {where}, but matches nobody")
    rows = [
        {
            "who": one.who,
            "role": str(one.role),
            "folder": one.folder or ".",
            "logins": list(known.logins.get(one.who, ())),
            "members": list(known.people(one.who)) if one.who.startswith(roles.GROUP) else [],
            "matches_nobody": not known.people(one.who),
        }
        for one in sorted(known.grants, key=lambda grant: (grant.folder, -grant.role, grant.who))
    ]
    if as_json:
        output.as_json(rows)
        return
    if not rows:
        output.line("There are no grants, so the registry is open to whoever can push")
    cells = [(row["folder"], row["role"], row["who"], _people_of(row)) for row in rows]
    output.table(("FOLDER", "ROLE", "WHO", "LOGINS OR MEMBERS"), cells, cut=False)
    for name in known.delegates:
        remark = " (matches nobody)" if roles.matches_nobody(name) else ""
        output.line(f"Delegate: {name}{remark}")


def _people_of(row: dict[str, Any]) -> str:
    if row["matches_nobody"]:
        return "(matches nobody)"
    return ", ".join([*row["logins"], *row["members"]])


@command.command("explain")
@click.argument("who")
@click.argument("skill", shell_complete=complete.skills)
@options.registry
@options.as_json
def explain(who: str, skill: str, registry: str | None, as_json: bool) -> None:
    """Say what a person may do with a skill, and why."""
    found = role_reports.explain(registry, who, reference.parse(skill))
    may = found.may
    grants = [one.as_json() for one in found.grants]
    if as_json:
        facts = {
            "who": found.person,
            "name": found.skill.name,
            "path": found.skill.location,
            "role": str(found.role),
            "grants": grants,
            "scripts": found.scripts,
            "may": may,
            "needs_consent": found.needs_consent,
            "owners": found.owners,
        }
        output.as_json(facts)
        return
    relation = f"is {found.role.with_article} of" if found.role else "has no role on"
    output.line(f"{found.person} {relation} {roles.place(found.skill.location)}")
    if found.is_open:
        output.line("  because the registry has no grants")
    for one in found.grants:
        output.line(f"  because {one.who} is {one.role.with_article} of {roles.place(one.folder)}")
    if found.scripts:
        output.line(f"The skill has scripts: {found.scripts}")
    for verb, wanted in (("May", True), ("May not", False)):
        if actions := [action for action, allowed in may.items() if allowed is wanted]:
            output.line(f"{verb}: {', '.join(actions)}")
    for folder in found.needs_consent:
        output.line(f"Adding scripts needs an owner of {roles.place(folder)}, which depends on it")
    if found.owners:
        output.line(f"Owners: {', '.join(found.owners)}")


@command.command("codeowners")
@click.option(
    "-o",
    "--output",
    "file",
    metavar="FILE",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help="Or - for stdout. [default: the one that the host reads]",
)
@click.option(
    "--host",
    type=click.Choice(list(HOSTS)),
    help="Its kind, if the registry's address does not say. Forgejo is gitea.",
)
@options.registry
def codeowners(file: Path | None, host: str | None, registry: str | None) -> None:
    """Write a CODEOWNERS file from the roles."""
    generated = code_owners.generate(registry, host)
    if str(file) == "-":
        output.line(generated.content.rstrip())
        return
    file = file or Path(os.path.relpath(generated.path))
    code_owners.save(generated, file)
    output.line(f"Wrote {file}; commit it to the registry")
