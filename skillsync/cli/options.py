"""Options that several commands share."""

import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from skillsync.cli import complete
from skillsync.support import events, text

PATH = click.Path(path_type=Path)
FILE = click.Path(dir_okay=False, path_type=Path)

_LONGEST_TOKEN = 4096

as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
dry_run = click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing.")
is_global = click.option(
    "-g", "--global", "is_global", is_flag=True, help="Use your own workspace, not the project's."
)
recursive = click.option(
    "-r",
    "--recursive",
    "is_recursive",
    is_flag=True,
    help="Do this in every workspace at and below this folder.",
)
offline = click.option("--offline", is_flag=True, help="Use only the cache, never the network.")
message = click.option("-m", "--message", metavar="TEXT", help="Say why, for the history.")
source = click.option(
    "--from",
    "source",
    metavar="SOURCE",
    shell_complete=complete.registries,
    help="A registry's name, a Git URL, owner/repo or a folder.",
)
targets = click.option(
    "--target",
    "targets",
    metavar="TARGET",
    multiple=True,
    shell_complete=complete.targets,
    help="Add a folder that agents read: claude, agents, another agent's name, or a path.",
)
adopt = click.option(
    "--adopt", is_flag=True, help="Rescue an unmanaged skill of the same name and install over it."
)
collections = click.option(
    "--collection",
    "collections",
    metavar="NAME",
    multiple=True,
    help="A named set of skills in the registry's registry.toml.",
)
propose = click.option(
    "--propose/--no-propose",
    default=None,
    help="Push a branch for review instead. [default: as the registry says]",
)
to = click.option(
    "--to", metavar="REGISTRY", shell_complete=complete.registries, help="A registry's name or URL."
)
registry, registry_to_read = (
    click.option(
        "--registry",
        alias,
        metavar="REGISTRY",
        shell_complete=complete.registries,
        help="A registry's name or URL. [default: your default]",
    )
    for alias in ("--to", "--from")
)
tokens = click.option(
    "--tokens",
    metavar="FILE",
    type=FILE,
    help="The file of tokens, which replicas share. [default: in your data folder]",
)
allow_findings = click.option(
    "--allow-finding",
    "allow_findings",
    metavar="ID",
    multiple=True,
    help="Accept hidden text that was found in an untrusted skill.",
)


def _read_token(context: click.Context, option: click.Parameter, is_given: bool) -> str | None:
    if not is_given or context.resilient_parsing:
        return None
    if events.listener().interactive:
        token = events.listener().secret("Your token")
    else:
        token = text.decode_leniently(sys.stdin.buffer.read(_LONGEST_TOKEN)) if sys.stdin else ""
    if not token.strip():
        raise click.UsageError("--token-stdin found no token on standard input.")
    return token.strip()


token = click.option(
    "--token-stdin",
    "token",
    is_flag=True,
    callback=_read_token,
    help="Read a team server's token from standard input.",
)


def scope(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add --from and --offline, and pass them to the command as one `scope`."""

    @wraps(command)
    def run(source: str | None, offline: bool, **others: Any) -> Any:
        from skillsync.workspace.browse.browse import Scope  # most commands do not load it

        return command(scope=Scope(source, offline), **others)

    return source(offline(run))


def mode(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add --propose and --dry-run, and pass them to the command as one `mode`."""

    @wraps(command)
    def run(propose: bool | None, dry_run: bool, **others: Any) -> Any:
        from skillsync.registry.write.change import Mode  # most commands do not load it

        return command(mode=Mode(dry_run, propose), **others)

    return propose(dry_run(run))
