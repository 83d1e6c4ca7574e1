import click

from skillsync.cli import complete, options, output
from skillsync.cli.commands.tree import title
from skillsync.workspace.commands import dependency_tree
from skillsync.workspace.state import location


@click.command("why")
@click.argument("name", shell_complete=complete.installed)
@options.is_global
@options.as_json
def command(name: str, is_global: bool, as_json: bool) -> None:
    """Show who asked for an installed skill."""
    graph, chains = dependency_tree.why(location.find(is_global=is_global), name)
    if as_json:
        output.as_json(
            [
                {
                    "required_by": chain[-2].name if chain[1:] else None,
                    "wanted": chain[-1].wanted,
                    "chain": [edge.name for edge in chain],
                }
                for chain in chains
            ]
        )
        return
    for *above, last in chains:
        way = ["the manifest", *(title(edge.name, graph.skills[edge.name]) for edge in above)]
        output.line(f"{' -> '.join(way)} wants {last.wanted}")
