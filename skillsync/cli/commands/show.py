import base64

import click

from skillsync.cli import complete, figures, options, output
from skillsync.skill import package
from skillsync.support import once, text, words
from skillsync.workspace.browse import browse, upstreams
from skillsync.workspace.browse.browse import Scope


@click.command("show")
@click.argument("reference", metavar="REF", shell_complete=complete.skills)
@click.option("--file", "path", metavar="PATH", help="Print one file of the skill, exactly.")
@click.option(
    "--definition",
    is_flag=True,
    help="Print as JSON what `run` would take and give, for a program or an agent.",
)
@options.scope
@options.as_json
def command(
    reference: str, path: str | None, definition: bool, scope: Scope, as_json: bool
) -> None:
    """Show a skill: its revision, its files and its SKILL.md."""
    if definition:
        if path:
            raise click.UsageError("Give --definition or --file, not both.")
        from skillsync.runtime import finder

        output.as_json(finder.definition(scope, reference))
        return
    found, files = browse.show(scope, reference)
    registry, skill = found
    data = browse.file_of(found, files, path or package.skill_file(files) or "")
    if path and not as_json:
        output.content(data)
        return
    standing = upstreams.glance(*found, offline=scope.offline)
    if standing and standing.problem:
        output.warning(f"upstream could not be checked: {standing.problem}")
    from skillsync.registry.evals import claims  # it loads pygit2

    with once.remembering():  # the counts and the evals share one listing of refs
        rated, evals = browse.rated([found], ask=True)[0], claims.for_user(*found)
    if as_json:
        listed = [
            {"path": p, "size": len(f.data), "executable": f.executable} for p, f in files.items()
        ]
        fork = standing and standing.as_json()
        more = {"files": listed, "fork": fork, "evals": [one.as_json() for one in evals]}
        output.as_json(rated.as_json() | more | _content(data))
    else:
        output.line(f"{skill.name} {skill.label}", bold=True)
        stage, retired = browse.stages(registry).of(skill), registry.deprecation_of(skill)
        facts: dict[str, str | list[str] | None] = {
            "Notice": retired and f"It is {retired}",
            "Stage": stage.reason and f"It {stage.reason}",
            "Registry": f"{registry.name} ({skill.location or '.'})",
            "Version": skill.version,
            "Author": ", ".join(skill.authors),
            "Date": skill.date,
            "Commit": skill.commit,
            "Success": figures.sentence(rated.score),
            "Eval": [str(one) for one in evals],
            "Fork of": standing.record.origin if standing and standing.record else None,
            "Upstream": str(standing) if standing else None,
            "Tags": ", ".join(skill.traits.tags),
            "Category": skill.traits.category,
            "Params": ", ".join(skill.traits.params),
            "Files": words.some(files, 30),
        }
        output.fields(facts)
        output.line("\n" + text.decode_leniently(data).rstrip())


def _content(data: bytes) -> dict[str, str]:
    try:
        return {"content": data.decode()}
    except UnicodeDecodeError:
        return {"content_base64": base64.b64encode(data).decode()}
