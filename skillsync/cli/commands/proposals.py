import os
import shlex
from pathlib import Path
from typing import Any

import click

from skillsync.cli import options, output
from skillsync.registry.write import reviewing
from skillsync.support import clock

_id = click.argument("wanted", metavar="ID")


@click.group("proposals")
def command() -> None:
    """Review proposed changes, where there is no forge."""


@command.command("list")
@click.option("--rejected", is_flag=True, help="List the rejected ones instead, with the reasons.")
@options.registry
@options.as_json
def list_proposals(rejected: bool, registry: str | None, as_json: bool) -> None:
    """List open proposals, oldest first, and yours that were lately rejected."""
    if as_json:
        listed = reviewing.rejected(registry) if rejected else reviewing.pending(registry)
        output.as_json([one.as_json() for one in listed])
    elif rejected:
        _list_rejected(registry)
    else:
        _list_open(registry)


def _list_rejected(registry: str | None) -> None:
    rows = [
        (r.id, output.person(r.author), output.person(r.rejected_by), r.rejected_at, r.reason)
        for _, r in reviewing.rejected(registry)
    ]
    if rows:
        output.table(("ID", "AUTHOR", "REJECTED BY", "DATE", "REASON"), rows, cut=False)
    else:
        output.line("There is no rejected proposal in the registry")


def _list_open(registry: str | None) -> None:
    found, rejected = reviewing.overview(registry)
    if found:
        rows = [
            (p.id, output.person(p.commit.author), clock.format_time(p.commit.time), p.title)
            for p in found
        ]
        output.table(("ID", "AUTHOR", "DATE", "TITLE"), rows)
    else:
        output.line("There is no open proposal with a branch in the registry")
        output.aside("On Gitea and Forgejo, proposals are pull requests, listed on the host's page")
    for record in rejected:
        output.line(f"Your proposal {record.id} was {record.sentence}")


@command.command("show")
@_id
@options.registry
@options.as_json
def show(wanted: str, registry: str | None, as_json: bool) -> None:
    """Show a proposal's changes, and who can accept it or why it was rejected.

    Part of an ID will do.
    """
    details, rejected = reviewing.show(registry, wanted)
    proposal, changes, needs, remarks, _ = details or (None, [], [], [], False)
    shown = rejected or proposal
    assert shown is not None
    facts = shown.as_json()
    evals = reviewing.evals(proposal) if proposal else []
    if as_json:
        diffs = [change._asdict() for change in changes]
        facts |= {"needs": needs, "remarks": remarks, "changes": diffs}
        output.as_json(facts | {"evals": [one.as_json() for one in evals]})
        return
    output.line(f"{facts['id']} by {facts['author']}", bold=True)
    output.line(f"{facts['message']}\n")
    if rejected:
        output.line(f"It was {rejected.record.sentence}\n")
    if needs:
        output.line(f"Accepting needs {' and '.join(needs)}\n")
    for claim in evals:
        output.line(f"Eval of {claim.skill}: {claim}\n")
    for change in changes:
        output.patch(change.patch)
    for remark in remarks:
        output.warning(remark)
    if rejected and proposal and facts["skills"]:
        named = f" --registry {shlex.quote(registry)}" if registry else ""
        restore = f"skillsync proposals restore {shlex.quote(wanted)}{named}"
        output.aside(f"To get its files back, run `{restore}`.")


@command.command("accept")
@_id
@options.registry
@options.dry_run
@options.as_json
def accept(wanted: str, registry: str | None, dry_run: bool, as_json: bool) -> None:
    """Merge a proposal. Its author keeps the credit."""
    proposal = reviewing.accept(registry, wanted, dry_run=dry_run)
    facts = proposal.as_json() | {"state": "accepted"}
    _show(facts, "Would accept" if dry_run else "Accepted", as_json)


@command.command("reject")
@_id
@click.option("-m", "--message", "--reason", "reason", metavar="TEXT", help="Tell its author why.")
@options.registry
@options.dry_run
@options.as_json
def reject(
    wanted: str, reason: str | None, registry: str | None, dry_run: bool, as_json: bool
) -> None:
    """Close a proposal unmerged. Its author learns why, and can get the work back."""
    rejected = reviewing.reject(registry, wanted, reason, dry_run=dry_run)
    _show(rejected.as_json(), "Would reject" if dry_run else "Rejected", as_json)


@command.command("restore")
@_id
@click.argument("into", metavar="[DIR]", type=options.PATH, default=".")
@options.registry
@options.dry_run
@options.as_json
def restore(wanted: str, into: Path, registry: str | None, dry_run: bool, as_json: bool) -> None:
    """Write each skill of a proposal, even a rejected one, to DIR/NAME."""
    restored = reviewing.restore(registry, wanted, into, dry_run=dry_run)
    if as_json:
        output.as_json([one._asdict() | {"folder": str(one.folder.absolute())} for one in restored])
        return
    for name, folder, base in restored:
        output.line(f"{'Would restore' if dry_run else 'Restored'} {name} to {folder}")
        again = ["skillsync", "publish", os.path.join(".", folder), "--propose"]
        again += [*(["--base", base] if base else []), *(["--to", registry] if registry else [])]
        if not dry_run:
            output.aside(f"To propose it again, run `{shlex.join(again)}`.")


def _show(facts: dict[str, Any], verb: str, as_json: bool) -> None:
    sentence = f"{verb} {facts['id']} ({facts['commit'][:7]}) by {facts['author']}"
    output.result(as_json, facts, sentence)
