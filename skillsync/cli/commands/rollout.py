from collections.abc import Callable
from functools import partial

import click

from skillsync.cli import complete, edit_report, options, output, rollout_report
from skillsync.registry.admin import role_edits
from skillsync.registry.admin.role_edits import EditContext
from skillsync.registry.rollouts import edits
from skillsync.registry.rollouts.edits import RuleChange
from skillsync.registry.write.change import Mode
from skillsync.skill import reference
from skillsync.workspace.browse import adoption
from skillsync.workspace.browse.browse import Scope

_OLDER_CLIENTS = (
    "Older releases of skillsync ignore stages and report no inventory: they get each revision at "
    "once, as do installs from a plugin marketplace"
)


@click.command("rollout")
@click.argument("names", metavar="[NAME[@rN]]", nargs=-1, shell_complete=complete.skills)
@click.option("--delay", metavar="TIME", help="How long everyone else waits, such as 8s or 2d.")
@click.option(
    "--first",
    metavar="GROUP|EMAIL...",
    multiple=True,
    help="Who gets a new revision at once, beside its author.",
)
@click.option("--folder", metavar="FOLDER", help="Make the rule for this folder. [default: all]")
@click.option(
    "--inventory/--no-inventory", default=None, help="Have machines report what they hold."
)
@click.option("--off", is_flag=True, help="Remove the rule, which releases what is staged.")
@click.option("--release", is_flag=True, help="Let NAME@rN go to everyone now.")
@click.option("--halt", is_flag=True, help="Stop NAME@rN from spreading.")
@click.option("--reason", metavar="TEXT", help="Why it is halted.")
@options.registry
@options.mode
@options.as_json
def command(
    names: tuple[str, ...],
    delay: str | None,
    first: tuple[str, ...],
    folder: str | None,
    inventory: bool | None,
    off: bool,
    release: bool,
    halt: bool,
    reason: str | None,
    registry: str | None,
    mode: Mode,
    as_json: bool,
) -> None:
    """Give new revisions to a few people first, and see who has what.

    Alone, it lists the rules and what they hold back. With NAME, it shows each revision's stage,
    success and holders.
    """
    if first:  # `--first` takes all the words that follow it
        first, names = (*first, *names), ()
    people = [one.strip() for listed in first for one in listed.split(",")]
    sets_rule = delay is not None or bool(first) or inventory is not None
    if sum((sets_rule, off, release, halt)) > 1:
        raise click.UsageError("Give only one of a rule's options, --off, --release and --halt.")
    if (reason is not None and not halt) or (folder is not None and not (sets_rule or off)):
        raise click.UsageError("--reason goes with --halt, and --folder with a rule or --off.")
    if names and (sets_rule or off):
        raise click.UsageError("A rule is for a folder, not a skill. Name that with --folder.")
    if len(names) > 1 or ((release or halt) and not names):
        raise click.UsageError("Name one skill, and for --release or --halt its revision.")

    write = partial(_write, mode=mode, as_json=as_json)
    if sets_rule:
        change = RuleChange(folder or "", delay, people, inventory)
        write(registry, partial(edits.set_rule, change=change))
        if delay or inventory:
            output.aside(_OLDER_CLIENTS)
    elif off:
        write(registry, partial(edits.remove_rule, folder=folder or ""))
    elif release or halt:
        wanted = reference.parse(names[0])
        edit = edits.release if release else partial(edits.halt, reason=reason)
        write(wanted.registry or registry, partial(edit, reference=wanted))
    elif names:
        rollout_report.show_skill(adoption.of_skill(Scope(registry), names[0]), as_json)
    else:
        rollout_report.show_registry(*adoption.under_way(registry), as_json)


def _write(
    registry: str | None, edit: Callable[[EditContext], str], *, mode: Mode, as_json: bool
) -> None:
    edit_report.report(role_edits.apply(registry, edit, mode), mode.dry_run, as_json)
