import click

from skillsync.cli import options, output
from skillsync.registry.admin import pull_request
from skillsync.workspace.state import location, nesting, source_checks
from skillsync.workspace.state.location import Workspace


@click.command("check")
@click.option("--base", metavar="REF", help="The branch that it would be merged into.")
@click.option("--head", metavar="REF", default="HEAD", help="The change. [default: HEAD]")
@click.option("--as", "person", metavar="WHO", help="Who asks for it, by login or email.")
@click.option(
    "--approved-by", "approvers", metavar="WHO", multiple=True, help="Who has approved it."
)
@click.option(
    "--allowed-by",
    metavar="REGISTRY",
    help="Check a project instead: its locks may name only the sources that this registry allows.",
)
@options.as_json
def command(
    base: str | None,
    head: str,
    person: str | None,
    approvers: tuple[str, ...],
    allowed_by: str | None,
    as_json: bool,
) -> int:
    """Judge a registry's pull request, or a project's sources.

    With --base, in a checkout of the registry, each role that the change needs must be held by its
    author or by someone who approved it.
    """
    if allowed_by is not None:
        if base is not None or head != "HEAD" or person or approvers:
            raise click.UsageError("--allowed-by checks a project, so it takes no other option.")
        return _check_sources(allowed_by, as_json)
    if base is None:
        raise click.UsageError("Give either --base REF or --allowed-by REGISTRY.")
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


def _check_sources(registry: str, as_json: bool) -> int:
    allowed, here = source_checks.list_of(registry), location.find()
    workspaces = [Workspace(root) for root in nesting.below(here)]
    if here.manifest.exists() or here.lock.exists() or not workspaces:
        workspaces.insert(0, here)
    found = [breach for one in workspaces for breach in source_checks.breaches(one, allowed)]
    reasons = [
        f"{output.path(lock)} takes {name} from {source}, which {allowed.where} does not allow"
        for lock, name, source in found
    ]
    if as_json:
        skills = [one._asdict() | {"lock": str(one.lock)} for one in found]
        output.as_json({"allowed": not found, "reasons": reasons, "skills": skills})
    elif not found:
        output.line(f"Every locked skill is from a source that {allowed.where} allows")
    hint = "Run `skillsync uninstall NAME`, or ask an owner of the registry to list the source."
    for reason in reasons:
        output.error(reason, hint if reason is reasons[-1] else "")
    return int(bool(found))
