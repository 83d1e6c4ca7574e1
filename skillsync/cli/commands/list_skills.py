from collections import Counter

import click

from skillsync.cli import options, output
from skillsync.workspace import browse


@click.command("list")
@click.option("--folder", metavar="FOLDER", help="Only skills under this folder of the registry.")
@options.source
@options.offline
@options.as_json
def command(folder: str | None, source: str | None, offline: bool, as_json: bool) -> None:
    """List the skills in your registries."""
    found = browse.skills(browse.Scope(source, offline), folder)
    if as_json:
        output.as_json([skill.as_json(registry.name) for registry, skill in found])
        return
    if not found:
        output.aside(
            f"No skills{f' under {folder}' if folder else ''}; `skillsync publish` adds one"
        )
        return
    several = len({registry for registry, _ in found}) > 1
    names = Counter((registry, skill.name) for registry, skill in found)
    output.table(
        ("SKILL", "REGISTRY", "REVISION", "VERSION", "AUTHOR", "DESCRIPTION"),
        [
            (
                skill.location if names[registry, skill.name] > 1 else skill.name,
                registry.name if several else None,
                skill.label if skill.commit else None,
                *(skill.version, output.person(skill.author), skill.description),
            )
            for registry, skill in found
        ],
    )
