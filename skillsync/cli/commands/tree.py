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
    if reference:
        graph = dependency_tree.below(workspace, reference)
    else:
        graph = dependency_tree.installed(workspace)
    if as_json:
        roots = {root.name for root in graph.roots}
        names = dict.fromkeys(edge.name for _, edge, _ in graph.walk() if edge.name in graph.skills)
        rows = []
        for name in names:
            requires = [edge.wanted for edge in graph.requires[name]]
            rows.append(graph.skills[name] | {"direct": name in roots, "dependencies": requires})
        output.as_json(rows)
        return
    if not graph.roots:
        output.aside("No skills are installed here")
    for way, edge, repeated in graph.walk():
        stems = "".join("    " if last else "|   " for last in way[:-1])
        twig = ("`-- " if way[-1] else "|-- ") if way else ""
        wanted = edge.wanted.partition("@")[2]
        notes = (f"  (wants {wanted})" if wanted else "") + ("  (as above)" if repeated else "")
        output.line(f"{stems}{twig}{title(edge.name, graph.skills.get(edge.name))}{notes}")


def title(name: str, skill: dict[str, Any] | None) -> str:
    if skill is None:
        return f"{name} (missing)"
    label = pin.label(skill["revision"], skill["commit"], skill["tree"])
    return " ".join(f"{name} {skill['version'] or ''} {label}".split())
