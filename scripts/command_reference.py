"""Print docs/reference/commands.md, from the commands' own help."""

from collections import Counter
from collections.abc import Iterator

import click

from skillsync.cli.main import cli

_HEAD = """\
# Commands

This page has each command's `--help`. [Scripting](scripting.md) covers exit codes and `--json`.
"""
_WIDTH = 96
_SHARED_BY = 3
"""An option that this many commands have is described once, and only named under each."""

Option = tuple[str, str]
"""Its spelling and its description."""


def commands(group: click.Group, parent: click.Context) -> Iterator[click.Context]:
    for name in group.list_commands(parent):
        command = group.get_command(parent, name)
        assert command is not None
        context = click.Context(command, parent, name, terminal_width=_WIDTH, help_option_names=[])
        yield from commands(command, context) if isinstance(command, click.Group) else [context]


def options(context: click.Context) -> list[Option]:
    params = (one for one in context.command.params if isinstance(one, click.Option))
    return list(filter(None, (param.get_help_record(context) for param in params)))


def section(context: click.Context, shared: list[Option]) -> str:
    command, text = context.command, context.make_formatter()
    arguments = command.collect_usage_pieces(context)[1:]
    text.write(" ".join([context.command_path, *arguments]) + "\n")
    command.format_help_text(context, text)
    rows = [one for one in options(context) if one not in shared]
    if common := [one[0].split(", ")[-1].split()[0] for one in options(context) if one in shared]:
        rows.append(("Shared:", " ".join(common)))
    if rows:
        text.write_paragraph()
        with text.indentation():
            text.write_dl(rows)
    return block(context.command_path.removeprefix("skillsync "), text.getvalue())


def block(title: str, text: str) -> str:
    return f"\n## {title}\n\n```text\n{text.rstrip()}\n```\n"


def render() -> str:
    root = click.Context(cli, info_name="skillsync", terminal_width=_WIDTH, help_option_names=[])
    every = list(commands(cli, root))
    counts = Counter(option for context in every for option in options(context))
    shared = [option for option, count in counts.most_common() if count >= _SHARED_BY]
    table = root.make_formatter()
    table.write_dl(shared)
    head = block("Overview", cli.get_help(root)) + block("Shared options", table.getvalue())
    return _HEAD + head + "".join(section(context, shared) for context in every)


if __name__ == "__main__":
    print(render(), end="")
