import os
from typing import Any

import click

from skillsync.cli import options, output, reading, registry_report
from skillsync.registry.publish import saving
from skillsync.registry.publish.types import PublishOptions
from skillsync.skill import limits


@click.command("save")
@click.option("--name", required=True, metavar="NAME", help="The skill's name.")
@click.option("--description", required=True, metavar="TEXT", help="When an agent should use it.")
@click.option("--template", metavar="TEXT", help="The procedure, or - for standard input.")
@click.option("--template-file", metavar="FILE", help="Read the procedure from a file.")
@click.option("--tags", metavar="A,B", multiple=True, help="Tags to find it by.")
@click.option("--category", metavar="CATEGORY", help="A category to find it by.")
@click.option(
    "--params", metavar="A,B", multiple=True, help="Take only these placeholders as parameters."
)
@click.option("--replace", is_flag=True, help="Publish over the skill that has this name.")
@click.option("--folder", metavar="FOLDER", help="Where a new skill goes. [default: skills]")
@options.to
@options.message
@options.propose
@options.dry_run
@options.as_json
def command(
    name: str,
    description: str,
    template: str | None,
    template_file: str | None,
    tags: tuple[str, ...],
    category: str | None,
    params: tuple[str, ...],
    as_json: bool,
    **given: Any,
) -> int:
    """Publish a procedure as a skill, in one step.

    Each {placeholder} in it becomes a parameter for `skillsync apply`.
    """
    text, chosen = _text(template, template_file), PublishOptions(**given)
    written = saving.Template(name, description, text, tags, category, params or None)
    result = saving.save(written, chosen)
    code = registry_report.show([result], as_json, chosen.dry_run)
    if not as_json and (found := result.outcomes[0].revision.traits.params):
        output.line(f"Parameters: {', '.join(found)}")
    return code


def _text(template: str | None, file: str | None) -> str:
    if template is None and file is not None:
        return reading.text(file, limits.SKILL_FILE_BYTES)
    if template is None or file is not None:
        raise click.UsageError("Give either --template or --template-file.")
    if template == "-":
        return reading.text("-", limits.SKILL_FILE_BYTES)
    if os.path.isfile(template):
        raise click.UsageError(f"{template} is a file. To read it, use --template-file.")
    return template
