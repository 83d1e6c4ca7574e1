import click

from skillsync.cli import options, output, recursive
from skillsync.skill.checks import loading
from skillsync.support import words
from skillsync.workspace.commands import agent_view, status
from skillsync.workspace.commands.agent_view import SeenSkill
from skillsync.workspace.commands.copy_status import CopyStatus, Status
from skillsync.workspace.state import nesting
from skillsync.workspace.state.location import Workspace
from skillsync.workspace.state.targets import Target


@click.command("status")
@click.option(
    "--check",
    is_flag=True,
    help="Exit 1 unless every copy is intact, not shadowed, and at or ahead of the lock.",
)
@options.is_global
@options.recursive
@options.as_json
def command(check: bool, is_global: bool, is_recursive: bool, as_json: bool) -> int:
    """Show the state of each installed copy. Changes nothing."""

    def show(workspace: Workspace, print_rows: recursive.PrintRows) -> int:
        if check and not is_recursive and (nested := nesting.below(workspace)):
            listed = words.some(output.path(root) for root in nested)
            output.warning(f"this does not check {listed}; --recursive checks every workspace")
        return _show(workspace, print_rows, check, as_json)

    return recursive.run(show, is_recursive=is_recursive, is_global=is_global, as_json=as_json)


def _show(workspace: Workspace, print_rows: recursive.PrintRows, check: bool, as_json: bool) -> int:
    found = status.status(workspace, quick=not check)
    seen = agent_view.of_targets(found.targets)
    if as_json:
        print_rows([copy.as_json(found.manifest) for copy in found.copies])
    elif found.copies:
        header = ("SKILL", "REVISION", "AUTHOR", "TARGET", "STATE", "NOTES")
        rows = [_row(copy, seen[copy.step.target].get(copy.step.name)) for copy in found.copies]
        output.table(header, rows, cut=False)
    else:
        output.line("No skills are installed here")
    _show_warnings(found, agent_view.over_budget(seen))
    _show_advice(found, workspace)
    return int(check and not found.is_fine)


def _show_warnings(found: Status, over_budget: dict[Target, int]) -> None:
    for reason in found.stale.values():
        output.warning(f"the lock is stale: {reason}")
    for problem in found.unknown:
        output.warning(str(problem.error))
    for outage in dict.fromkeys(copy.outage for copy in found.copies if copy.outage):
        output.warning(outage)
    for name, reason in found.held.items():
        output.warning(f"{name} is held: {reason}")
    for target, total in over_budget.items():
        output.warning(
            f"the descriptions in {output.path(target.path)} total {total:,} characters, and "
            f"agents cut them beyond about {agent_view.DESCRIPTION_BUDGET:,}; install fewer skills"
        )


def _show_advice(found: Status, workspace: Workspace) -> None:
    if not found.is_followed and any(copy.step.installed for copy in found.copies):
        output.aside("No update or yank arrives here until you have run `skillsync sync` once")
    if found.frozen:
        output.aside("The copies are frozen at the lock until your next install, update or sync")
    if rescued := status.recently_rescued(workspace):
        output.aside(
            f"Edits to {words.some(rescued)} were rescued this week; see `skillsync rescue list`"
        )
    flag = " -g" if workspace.is_global else ""
    if any(copy.yanked for copy in found.copies):
        output.aside(f"Run `skillsync update{flag}` to lock a revision that is not yanked")
    if any(copy.needs_install for copy in found.copies):
        output.aside(f"`skillsync install{flag}` puts this right, rescuing any edits first")


def _row(copy: CopyStatus, seen: SeenSkill | None) -> tuple[object, ...]:
    step, pin = copy.step, copy.pin
    found = step.found
    notes = [
        copy.mismatch,
        *copy.agent_notes,
        copy.ahead and f"ahead of the lock{f' ({copy.locked.label})' if copy.locked else ''}",
        copy.held and f"held: {copy.held}",
        copy.yanked,
        copy.advisory.rollout,
        copy.advisory.deprecation,
        copy.not_allowed,
        copy.proposal,
        step.refusal.message if step.refusal else copy.git_problem,
        found and found.changed and f"changed: {words.some(found.changed, 3)}",
        found and found.foreign and f"not from the skill: {words.some(found.foreign, 3)}",
    ]
    for need, agents in seen.misses if seen else ():
        notes.append(f"{loading.named(agents)} will miss it, as {need.fault}")
    label, author = (pin.label, output.person(pin.author)) if pin else ("", "")
    remarks = "; ".join(str(note) for note in notes if note)
    return step.name, label, author, step.target.name, copy.condition, remarks
