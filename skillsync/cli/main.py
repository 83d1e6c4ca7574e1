"""The `skillsync` command: loads subcommands lazily; turns errors into messages and exit codes."""

import importlib
import io
import os
import sys
from typing import Any

import click

from skillsync.cli import output
from skillsync.cli.terminal import Terminal
from skillsync.support import events, words
from skillsync.support.errors import Failure, UsageError
from skillsync.support.version import __version__

# `--help` describes these, and only names the others, so that it need import none of them.
FIRST_COMMANDS = {
    "publish": "Share a skill, a folder of skills, or your edit of one.",
    "install": "Install skills where agents read them, and lock them.",
    "log": "Show who changed what, newest first.",
    "daemon": "Keep every workspace read-only and in sync.",
    "join": "Take up a team's skills, and keep them in sync.",
}
SECTIONS = {
    "Workspace": ("status", "outdated", "update", "sync", "uninstall", "tree", "why"),
    "Find": ("list", "search", "show", "diff"),
    "Use": ("apply", "run", "state", "outcome", "stats", "disable", "enable"),
    "Write": ("new", "validate", "eval", "edit", "save", "fork", "rename", "rescue"),
    "Take back": ("rollout", "revert", "yank", "deprecate", "unpublish"),
    "Review": ("access", "proposals", "audit", "guard", "check"),
    "Agents": ("setup", "mcp", "serve", "token", "agent", "context"),
    "Set up": ("init", "registry", "import", "eject", "doctor", "cache", "completion"),
}
_HIDDEN = ("session-start",)
_MODULES = {"import": "import_skills", "list": "list_skills", "session-start": "session_start"}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*FIRST_COMMANDS, *(name for names in SECTIONS.values() for name in names)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in (*self.list_commands(ctx), *_HIDDEN):
            return None
        module = _MODULES.get(cmd_name, cmd_name)
        command: click.Command = importlib.import_module(f"skillsync.cli.commands.{module}").command
        return command

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if not ctx.resilient_parsing:
            _check_names(ctx, args)
        return super().resolve_command(ctx, args)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Write the commands, and then the options."""
        with formatter.section("Start here"):
            formatter.write_dl([(f"{name:<10}", text) for name, text in FIRST_COMMANDS.items()])
        with formatter.section("More commands"):
            rows = [(f"{title + ':':<10}", ", ".join(names)) for title, names in SECTIONS.items()]
            formatter.write_dl(rows)
        click.Command.format_options(self, ctx, formatter)


def _check_names(ctx: click.Context, args: list[str]) -> None:
    """Fail with a suggestion unless the arguments start with a command, and its subcommands."""
    for word in args:
        group = ctx.command
        if not isinstance(group, click.Group) or word.startswith("-"):
            return
        command = group.get_command(ctx, word)
        if command is None:
            from skillsync.cli import suggestions

            meant = suggestions.for_command(word, group.list_commands(ctx))
            guess = words.suggest(f"`{ctx.command_path} {one}`" for one in meant)
            ctx.fail(f"No such command {word!r}. {guess}".strip())
        ctx = click.Context(command, ctx, word)


def _change_folder(ctx: click.Context, param: click.Parameter, folders: tuple[str, ...]) -> None:
    """Go into each folder in turn, and keep $PWD as a shell would, with its links unresolved."""
    for typed in filter(None, folders):
        # While completing, the shell has not expanded `~` yet.
        folder = os.path.expanduser(typed) if ctx.resilient_parsing else typed
        try:
            os.chdir(folder)
        except OSError as error:
            raise UsageError(
                f"cannot change to the folder {folder}: {error.strerror}",
                "Check the path that was given to -C.",
            ) from None
        spelled = os.path.normpath(os.path.join(os.environ.get("PWD", ""), folder))
        is_here = os.path.isabs(spelled) and os.path.realpath(spelled) == os.getcwd()
        os.environ["PWD"] = spelled if is_here else os.getcwd()


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Run `skillsync COMMAND --help` to learn about a command.",
)
@click.option(
    "-C",
    metavar="DIR",
    multiple=True,
    type=click.Path(readable=False),
    callback=_change_folder,
    expose_value=False,
    help="Run as if started in DIR.",
)
@click.option("--debug", is_flag=True, help="Show a traceback for any error.")
@click.version_option(__version__, prog_name="skillsync")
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
    if isinstance(error, click.NoSuchOption) and error.option_name == "-C":
        error = UsageError("-C goes before the command", "Write `skillsync -C DIR COMMAND`.")
    if isinstance(error, OSError):
        error = output.explain(error)
    if isinstance(error, click.ClickException):
        shown = io.StringIO()
        error.show(shown)
        for line in shown.getvalue().splitlines():
            output.aside(line)
        return error.exit_code
    if isinstance(error, Failure):
        output.error(error.message, error.hint)
        return 2 if isinstance(error, UsageError) else 1
    hint = "This is a bug in skillsync. Please report it with the output of --debug."
    output.error(f"{type(error).__name__}: {error}", hint)
    return 1
