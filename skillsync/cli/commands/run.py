import os
import signal
from typing import Any

import click

from skillsync.cli import complete, options, output, reading
from skillsync.runtime import running
from skillsync.skill.contract import schema_json
from skillsync.support.errors import Error
from skillsync.workspace.browse.browse import Scope


@click.command("run")
@click.argument(
    "references", metavar="REF...", nargs=-1, required=True, shell_complete=complete.skills
)
@click.option(
    "--input",
    "given",
    metavar="JSON|@FILE|-",
    default="{}",
    help="The input, a file that holds it, or - for standard input. [default: {}]",
)
@click.option("--key", metavar="KEY", help="Whose state a stateful skill is handed.")
@click.option(
    "--trust", "consent", is_flag=True, help="Run skills from an untrusted source, this once."
)
@click.option(
    "--timeout",
    metavar="SECONDS",
    type=float,
    help=f"The time limit of each step. [default: the skill's, else {running.DEFAULT_SECONDS}]",
)
@options.scope
@click.option(
    "--json", is_flag=True, expose_value=False, help="Accepted; the output is JSON anyway."
)
def command(references: tuple[str, ...], given: str, scope: Scope, **others: Any) -> None:
    """Run skills, feeding each one's JSON output to the next.

    Runs the locked revision where there is one. Prints the last output, and records the outcome of
    each published skill that ran.
    """
    value = _input(given)
    # As an interruption, these leave no folder behind. Under nohup, SIGHUP stays ignored.
    for number in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    chosen = running.RunOptions(**others)
    output.as_json(running.run(scope, references, value, chosen))


def _input(given: str) -> Any:
    is_file = given == "-" or given.startswith("@")
    path = os.path.expanduser(given.removeprefix("@"))  # no shell expands a ~ after the @
    text = reading.text(path, schema_json.MAX_BYTES) if is_file else given
    try:
        return schema_json.loads(text)
    except ValueError as error:
        raise Error(
            f"the input is not JSON: {error}",
            """Write it as in --input '{"text": "hello"}', or name a file with --input @FILE.""",
        ) from None
