import click

from skillsync.cli import complete, eval_report, options, output
from skillsync.evals import evaluation
from skillsync.evals.agents import choosing
from skillsync.evals.agents.agent import Agent
from skillsync.evals.plan import Settings
from skillsync.support import clock
from skillsync.support.errors import Error
from skillsync.workspace.browse.browse import Scope

_NO_JUDGE = "none"


def _seconds(context: click.Context, option: click.Parameter, typed: str) -> int:
    seconds = clock.parse_duration(f"{typed}s" if typed.isdigit() else typed)
    if seconds is None:
        raise click.BadParameter("Give a duration, such as 90s or 10m.")
    return seconds


@click.command("eval")
@click.argument("skill", metavar="[DIR|REF]", default=".", shell_complete=complete.skills)
@click.option(
    "--against",
    metavar="REF|none",
    help="The baseline, which may also be rN or a folder. [default: the published revision]",
)
@click.option("--agent", type=click.Choice(choosing.NAMES), help="[default: the first installed]")
@click.option(
    "--agent-command",
    metavar="CMD",
    help="A shell command that reads the prompt on standard input and prints the answer.",
)
@click.option("--model", metavar="NAME", help="The model for the agent to use.")
@click.option(
    "--agent-arg",
    "agent_arguments",
    metavar="ARG",
    multiple=True,
    help="Pass an argument to the agent, such as one that lets it write files.",
)
@click.option(
    "--judge",
    type=click.Choice([*choosing.NAMES, _NO_JUDGE]),
    help="Who decides prose checks. [default: the agent, unless that is a command]",
)
@click.option("--judge-command", metavar="CMD", help="A shell command to judge with.")
@click.option(
    "--collection", metavar="NAME", help="Test loading beside these skills, not all the registry's."
)
@click.option(
    "--runs",
    type=click.IntRange(1, 100),
    metavar="N",
    default=3,
    show_default=True,
    help="Runs of each case, on each side.",
)
@click.option(
    "--jobs",
    type=click.IntRange(1, 64),
    metavar="N",
    default=4,
    show_default=True,
    help="Runs at a time.",
)
@click.option(
    "--timeout",
    metavar="TIME",
    default="10m",
    show_default=True,
    callback=_seconds,
    help="The limit of one run.",
)
@click.option("--fresh", is_flag=True, help="Reuse no run of an earlier eval.")
@click.option(
    "--share/--no-share",
    default=None,
    help="Store the result in the registry. [default: once the registry has this content]",
)
@click.option("-y", "--yes", is_flag=True, help="Do not ask before running.")
@options.scope
@options.dry_run
@options.as_json
def command(
    skill: str,
    against: str | None,
    agent: str | None,
    agent_command: str | None,
    model: str | None,
    agent_arguments: tuple[str, ...],
    judge: str | None,
    judge_command: str | None,
    collection: str | None,
    runs: int,
    jobs: int,
    timeout: int,
    fresh: bool,
    share: bool | None,
    yes: bool,
    scope: Scope,
    dry_run: bool,
    as_json: bool,
) -> int:
    """Run a skill's evals, and say whether it is better or worse than the published one.

    The cases are in the skill's evals/evals.json and evals/trigger-evals.json. Exits 1 if the
    verdict is worse or unknown, or if a case cannot be read.
    """
    if agent_command is not None and (agent or agent_arguments):
        raise click.UsageError("--agent-command cannot go with --agent or --agent-arg.")
    if judge and judge_command is not None:
        raise click.UsageError("Give --judge or --judge-command, not both.")
    found = evaluation.prepare(scope, skill, against, collection)
    if agent_command is None:
        agent = agent or _first_installed()
        runner = choosing.named(agent, model, agent_arguments)
    else:
        runner = choosing.command(agent_command, model)
    grader = _judge(judge or agent, judge_command, model if judge in (None, agent) else None)
    settings = Settings(runner, grader, runs, jobs, timeout, fresh)
    if dry_run:
        output.result(as_json, *evaluation.forecast(found, settings))
        return 1 if found.suite.unreadable else 0
    report = evaluation.run(found, settings, consent=yes)
    try:
        evaluation.share(found, report, share)
    finally:
        if as_json:
            output.as_json(report.as_json())
        else:
            eval_report.show(found.title, report)
    return 0 if report.is_ok else 1


def _first_installed() -> str:
    if installed := choosing.installed():
        return installed[0]
    raise Error(
        f"none of {', '.join(choosing.NAMES)} is on your PATH",
        "Install one, or name any other program with --agent-command.",
    )


def _judge(name: str | None, typed: str | None, model: str | None) -> Agent | None:
    """Return the judge. It never gets the arguments that loosen the agent's permissions."""
    if typed is not None:
        return choosing.command(typed, None)
    return None if name in (None, _NO_JUDGE) else choosing.named(name or "", model, ())
