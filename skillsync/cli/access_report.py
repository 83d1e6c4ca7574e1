"""Showing what `access revoke` took from someone, and what they still have."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from skillsync.cli import edit_report, output, registry_report
from skillsync.registry.admin import role_edits
from skillsync.registry.admin.leavers import hand_over
from skillsync.registry.admin.role_edits import Revocation
from skillsync.registry.roles import roles
from skillsync.registry.roles.roles import EVERYONE, Grant
from skillsync.support import words

if TYPE_CHECKING:
    from skillsync.hosting.offboarding import Offboarding


class Remaining(NamedTuple):
    """Something that a leaver may still have, with the step that ends it."""

    kind: str
    message: str


def show_revocation(done: Revocation, registry: str | None, dry_run: bool, as_json: bool) -> None:
    """Print what a revoke did. It is not called done while a role is kept in another way."""
    edit = done.edit
    if as_json:
        kept = {"kept": [one.as_json() for one in done.kept], "delegate": done.is_delegate}
        output.as_json(edit_report.as_json(edit) | kept)
        return
    if not (done.kept or done.is_delegate):
        edit_report.show(edit, dry_run)
        return
    verb = "Would revoke" if dry_run else "Proposed revoking" if edit.review else "Revoked"
    grants = "grant" if len(done.removed) == 1 else "grants"
    places = words.some(roles.place(one.name) for one in done.removed)
    output.line(f"{verb} the {grants} to {done.who} on {places} in {edit.registry.name}")
    registry_report.show_review(edit.review, dry_run)
    output.line(f"But {done.who} is still:")
    for grant in done.kept:
        output.line(f"  {grant.as_held_by(done.who)}")
    if done.is_delegate:
        output.line("  a delegate, who can push as anyone")
    if roles.is_email(done.who) and (done.is_delegate or any(g.who != EVERYONE for g in done.kept)):
        command = _command(registry, "access", "revoke", done.who, "--everything")
        output.line(f"If they are leaving, {command} removes all that names them.")


def show_offboarding(
    done: "Offboarding", registry: str | None, dry_run: bool, as_json: bool
) -> None:
    """Print what was removed, what remains, and what needs a new owner."""
    removal, edit = done.removal, done.edit
    remaining = [*_in_the_registry(done, registry), *_elsewhere(done)]
    if not removal.past:
        output.warning(
            f"{edit.registry.name} has never named {removal.person}; "
            f"check the spelling with {_command(registry, 'access', 'list')}"
        )
    if as_json:
        output.as_json(_as_json(done, remaining, registry))
        return
    if edit.changed:
        verb = "Proposed removing" if edit.review else "Removed"
        if dry_run:
            verb = "Would propose removing" if edit.review else "Would remove"
        part = "part of " if removal.refused else ""
        output.line(f"{verb} {part}what {removal.person} has in {edit.registry.name}:")
        for entry in removal.removed:
            output.line(f"  {entry}")
        registry_report.show_review(edit.review, dry_run)
    elif removal.refused:
        output.line(f"You may remove nothing that {removal.person} has in {edit.registry.name}")
    else:
        output.line(f"The roles of {edit.registry.name} do not name {removal.person}")
    for token in done.tokens:
        verb = "Would revoke" if dry_run else "Revoked"
        output.line(f"{verb} the token {token.id} in {done.tokens_file}")
    if done.tokens_file and not (done.tokens or done.tokens_problem):
        output.line(f"They have no token in {done.tokens_file}")
    output.line("\nWhat remains:")
    for one in remaining:
        output.line(f"  - {one.message}")
    if removal.alone_owned:
        output.line("\nWhat they alone owned:")
    for folder, owners in removal.alone_owned.items():
        heirs = f"which falls to {words.some(owners, 5)}" if owners else "which has no other owner"
        output.line(f"  - {roles.place(folder)}, {heirs}. To hand it over:")
        output.line(f"    {hand_over(registry, folder)}")


def _as_json(done: "Offboarding", remaining: list[Remaining], registry: str | None) -> object:
    removal = done.removal
    return edit_report.as_json(done.edit) | {
        "who": removal.person,
        "complete": done.is_complete,
        "removed": [entry.as_json() for entry in removal.removed],
        "refused": [entry.as_json() | {"ask": ask} for entry, ask in removal.refused.items()],
        "tokens": [token.as_json() for token in done.tokens],
        "remaining": [one._asdict() for one in remaining],
        "alone_owned": [
            {"folder": folder or ".", "owners": owners, "command": hand_over(registry, folder)}
            for folder, owners in removal.alone_owned.items()
        ],
    }


def _in_the_registry(done: "Offboarding", registry: str | None) -> Iterator[Remaining]:
    removal, after = done.removal, done.removal.after
    if done.edit.review:
        yield Remaining("review", "They keep their roles until this proposal is accepted.")
    for entry, ask in removal.refused.items():
        others = words.some(ask, 5)
        yield Remaining("refused", f"You may not remove {entry}. Ask {others} to run this too.")
    if after.is_open:
        command = _command(registry, "access", "grant", EVERYONE, "reader")
        yield Remaining(
            "open",
            "The registry has no grants, so whoever can push may change anything. "
            f"To close it, start with {command}.",
        )
    for grant in after.grants:
        if grant.who == EVERYONE:
            yield Remaining("everyone", _of_everyone(grant))
    for path in done.code_owners_files:
        command = _command(registry, "access", "codeowners")
        yield Remaining(
            "codeowners",
            f"{path} still names them. Once their roles are gone, run {command} in a checkout, "
            "or edit the file, and commit it.",
        )
    for id in done.proposals:
        command = _command(registry, "proposals", "show", id)
        yield Remaining("proposal", f"They have an open proposal. Review it with {command}.")
    if done.proposals_problem:
        yield Remaining("unknown", f"Their open proposals are unknown: {done.proposals_problem}")


def _elsewhere(done: "Offboarding") -> Iterator[Remaining]:
    revoke = _command(None, "token", "revoke", done.removal.person)
    if done.tokens_problem:
        yield Remaining("unknown", f"Their tokens could not be revoked: {done.tokens_problem}")
    for agent in dict.fromkeys(token.agent for token in done.tokens if token.agent):
        command = _command(None, "token", "create", "--agent", agent)
        yield Remaining("agent", f"The agent {agent} used a token of theirs. Run {command}.")
    if done.tokens_file:
        case = "If a team server has another tokens file"
    else:
        case = "This machine has no tokens file. If you have a team server"
    yield Remaining("tokens", f"{case}, run {revoke} there.")
    teams = done.removal.teams
    also = f", and from {words.some(teams)}" if teams else ""
    yield Remaining("host", f"On the Git host, remove them from the repository{also}.")
    yield Remaining("clones", "They keep any clones and installed skills that they already have.")


def _of_everyone(grant: Grant) -> str:
    return (
        f"Everyone is {grant.role.with_article} of {roles.place(grant.folder)}, and so are they "
        "while they have Git access or a token."
    )


def _command(registry: str | None, *arguments: str) -> str:
    """Return a command in backticks, for the registry that this one was given."""
    return f"`{role_edits.command(registry, *arguments)}`"
