"""Print docs/reference/commands.md, from the commands' own help."""

from collections.abc import Iterator

import click

from skillsync.cli.main import cli

_HEAD = """\
# Commands

This is what `--help` prints for each command. [Scripting](scripting.md) covers exit codes and `--json`.
"""


def sections(group: click.Group, parent: click.Context) -> Iterator[str]:
    for name in group.list_commands(parent):
        command = group.get_command(parent, name)
        assert command is not None
        context = click.Context(command, parent, name, terminal_width=96, help_option_names=[])
        if isinstance(command, click.Group):
            yield from sections(command, context)
        else:
            title = context.command_path.removeprefix("skillsync ")
            yield f"\n## {title}\n\n```text\n{command.get_help(context)}\n```\n"


def render() -> str:
    root = click.Context(cli, info_name="skillsync", terminal_width=96, help_option_names=[])
    overview = f"\n```text\n{cli.get_help(root)}\n```\n"
    return _HEAD + overview + "".join(sections(cli, root))


if __name__ == "__main__":
    print(render(), end="")
