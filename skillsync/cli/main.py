"""The `skillsync` command: loads subcommands lazily; turns errors into messages and exit codes."""

import errno
import importlib
import io
import sys
from typing import Any

import click

from skillsync.cli import output
from skillsync.cli.terminal import Terminal
from skillsync.support import events, words
from skillsync.support.errors import Failure, UsageError
from skillsync.support.version import __version__

SECTIONS = {
    "Start here": ("publish", "install", "log", "daemon"),
    "Keep a workspace current": (
        "status",
        "outdated",
        "update",
        "sync",
        "uninstall",
        "rescue",
        "import",
        "tree",
        "why",
    ),
    "Read a registry": ("list", "show", "diff"),
    "Find, use and rate": ("search", "apply", "outcome", "stats", "save"),
    "Run": ("run", "state"),
    "Write skills": ("new", "validate", "edit", "fork", "revert", "yank", "unpublish", "rename"),
    "Roles and review": ("access", "proposals", "audit", "guard", "check"),
    "Serve agents and people": ("setup", "mcp", "serve", "token"),
    "Long-lived agents": ("agent", "context"),
    "Set up": ("join", "init", "registry", "doctor", "cache", "completion"),
}
_HIDDEN = ("session-start",)
_MODULES = {"import": "import_lock", "list": "list_skills", "session-start": "session_start"}
_OS_HINTS = {
    errno.ENOSPC: "Free some disk space and run the command again.",
    errno.EDQUOT: "Free some disk space and run the command again.",
    errno.EACCES: "Check who owns it and its permissions.",
    errno.EROFS: "Run the command where the file system can be written.",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in SECTIONS.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in (*self.list_commands(ctx), *_HIDDEN):
            return None
        module = _MODULES.get(cmd_name, cmd_name)
        command: click.Command = importlib.import_module(f"skillsync.cli.commands.{module}").command
        return command

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] not in (*self.list_commands(ctx), *_HIDDEN) and not ctx.resilient_parsing:
            guess = words.did_you_mean(args[0], self.list_commands(ctx))
            ctx.fail(f"No such command {args[0]!r}. {guess}".strip())
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in SECTIONS.items():
            commands = ((name, self.get_command(ctx, name)) for name in names)
            with formatter.section(title):
                rows = [(f"{n:<10}", c.get_short_help_str(66)) for n, c in commands if c]
                formatter.write_dl(rows)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="skillsync")
@click.option("--debug", is_flag=True, help="Show a traceback for any error.")
def cli(debug: bool) -> None:
    """Keep a team's agent skills in Git, and install them where agents read them."""


def run(arguments: list[str]) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    debug = "--debug" in arguments
    terminal = Terminal()
    try:
        with events.listening(terminal):
            rest = [argument for argument in arguments if argument != "--debug"]
            return cli.main(rest, prog_name="skillsync", standalone_mode=False) or 0
    except Exception as error:
        terminal.clear()
        if debug:
            raise
        return _report(error)
    finally:
        terminal.clear()


def _report(error: Exception) -> int:
    if isinstance(error, click.Abort):
        output.error("interrupted")
        return 130
    if isinstance(error, click.ClickException):
        shown = io.StringIO()
        error.show(shown)
        for line in shown.getvalue().splitlines():
            output.aside(line)
        return error.exit_code
    if isinstance(error, Failure):
        output.error(error.message, error.hint)
        return 2 if isinstance(error, UsageError) else 1
    if isinstance(error, OSError):
        where = f"{error.filename}: " if error.filename else ""
        hint = _OS_HINTS.get(error.errno or 0, "Mend that and run the command again.")
        output.error(f"{where}{error.strerror or error}", hint)
    else:
        hint = "This is a bug in skillsync. Please report it with the output of --debug."
        output.error(f"{type(error).__name__}: {error}", hint)
    return 1
