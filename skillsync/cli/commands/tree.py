from typing import Any

import click

from skillsync.cli import complete, options, output
from skillsync.skill import pin
from skillsync.workspace.commands import dependency_tree
from skillsync.workspace.state import location


@click.command("tree")
@click.argument("reference", metavar="[REF]", required=False, shell_complete=complete.skills)
@options.is_global
@options.as_json
def command(reference: str | None, is_global: bool, as_json: bool) -> None:
    """Show which skills require which.

    For the whole workspace, or for REF whether or not it is installed.
    """
    workspace = location.find(is_global=is_global)
    graph = (
        dependency_tree.below(workspace, reference)
        if reference
        else dependency_tree.installed(workspace)
    )
    if as_json:
        roots = {root.name for root in graph.roots}
        names = dict.fromkeys(link.name for _, link, _ in graph.walk() if link.name in graph.skills)
        output.as_json(
            [
                graph.skills[name]
                | {
                    "direct": name in roots,
                    "dependencies": [d.wanted for d in graph.requires[name]],
                }
                for name in names
            ]
        )
        return
    if not graph.roots:
        output.aside("No skills are installed here")
    for way, link, repeated in graph.walk():
        stems = "".join("    " if last else "|   " for last in way[:-1])
        twig = ("`-- " if way[-1] else "|-- ") if way else ""
        wanted = link.wanted.partition("@")[2]
        notes = f"{f'  (wants {wanted})' * bool(wanted)}{'  (as above)' * repeated}"
        output.line(f"{stems}{twig}{title(link.name, graph.skills.get(link.name))}{notes}")


def title(name: str, skill: dict[str, Any] | None) -> str:
    if skill is None:
        return f"{name} (missing)"
    label = pin.label(skill["revision"], skill["commit"], skill["tree"])
    return " ".join(f"{name} {skill['version'] or ''} {label}".split())
