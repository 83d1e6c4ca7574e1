import click

from skillsync.cli import options, output
from skillsync.registry.admin import pull_request


@click.command("check")
@click.option(
    "--base", metavar="REF", required=True, help="The branch that it would be merged into."
)
@click.option("--head", metavar="REF", default="HEAD", help="The change. [default: HEAD]")
@click.option("--as", "person", metavar="WHO", help="Who asks for it, by login or email.")
@click.option(
    "--approved-by", "approvers", metavar="WHO", multiple=True, help="Who has approved it."
)
@options.as_json
def command(
    base: str, head: str, person: str | None, approvers: tuple[str, ...], as_json: bool
) -> int:
    """Judge a pull request in a checkout of the registry.

    Each role that the change needs must be held by its author or by someone who approved it.
    """
    result = pull_request.check(base, head, person, approvers)
    if as_json:
        needs = [
            {"role": str(one.role), "folder": one.folder or ".", "action": one.action.rstrip(",")}
            for one in result.verdict.demands
        ]
        output.as_json({"allowed": not result.reasons, "needs": needs, "reasons": result.reasons})
    elif not result.reasons:
        output.line("The change is allowed")
    for reason in result.reasons:
        output.error(reason)
    return int(bool(result.reasons))
