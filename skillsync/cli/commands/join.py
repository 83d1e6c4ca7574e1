from typing import Any

import click

from skillsync.cli import options, workspace_report
from skillsync.daemon import join
from skillsync.workspace.driver.job import InstallOptions


@click.command("join")
@click.argument("url")
@options.collections
@click.option("--name", metavar="NAME", help="What to call the registry. [default: its own name]")
@click.option("--no-daemon", is_flag=True, help="Do not enable the daemon.")
@options.token
@options.targets
@options.adopt
@options.dry_run
@options.as_json
def command(
    url: str,
    collections: tuple[str, ...],
    name: str | None,
    no_daemon: bool,
    token: str | None,
    as_json: bool,
    **given: Any,
) -> int:
    """Take up a team's skills, and keep them in sync.

    Adds and trusts the registry, installs it for you, and enables the daemon.
    """
    chosen = InstallOptions(**given)
    report = join.join(url, name, collections, chosen, daemon=not no_daemon, token=token)
    idle = "Nothing new to install ({skills})"
    return workspace_report.show(report, chosen.dry_run, as_json, idle)
