from collections import Counter
from typing import Any

import click

from skillsync.cli import figures, options, output
from skillsync.workspace.browse import ranking
from skillsync.workspace.browse.browse import Scope


@click.command("list")
@click.option("--folder", metavar="FOLDER", help="Only skills under this folder of the registry.")
@click.option("--tag", "tags", metavar="TAG", multiple=True, help="Only skills with this tag.")
@click.option("--category", metavar="CATEGORY", help="Only skills in this category.")
@click.option(
    "--order",
    type=click.Choice(ranking.ORDERS),
    default="name",
    help="Counts are those of all revisions. Reliability is a lower confidence bound on the "
    "success rate. [default: name]",
)
@options.scope
@options.as_json
def command(scope: Scope, as_json: bool, **filters: Any) -> None:
    """List the skills in your registries."""
    found = ranking.skills(scope, **filters)
    if as_json:
        output.as_json([skill.as_json() for skill in found])
        return
    if not found:
        where = f" under {filters['folder']}" if filters["folder"] else ""
        fit = " fit" if filters["tags"] or filters["category"] else ""
        output.aside(f"No skills{where}{fit}; `skillsync publish` adds one")
        return
    several = len({registry for registry, *_ in found}) > 1
    names = Counter((registry, skill.name) for registry, skill, _ in found)
    output.table(
        ("SKILL", "REGISTRY", "REVISION", "VERSION", "AUTHOR", *figures.HEADER, "DESCRIPTION"),
        [
            (
                skill.location if names[registry, skill.name] > 1 else skill.name,
                registry.name if several else None,
                skill.label if skill.commit else None,
                *(skill.version, output.person(skill.author), *figures.cells(score)),
                figures.description(registry, skill),
            )
            for registry, skill, score in found
        ],
    )
