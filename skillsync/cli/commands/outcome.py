import click

from skillsync.cli import complete, options, output
from skillsync.registry.outcomes import sharing
from skillsync.support import words
from skillsync.support.errors import Error
from skillsync.workspace.browse import browse, using


@click.command("outcome")
@click.argument("reference", metavar="[REF]", required=False, shell_complete=complete.skills)
@click.option("--success", is_flag=True, help="The skill worked.")
@click.option("--fail", is_flag=True, help="It did not.")
@click.option("--push", is_flag=True, help="Share the counts now, not at the next sync.")
@options.source
@options.dry_run
@options.as_json
def command(
    reference: str | None,
    success: bool,
    fail: bool,
    push: bool,
    source: str | None,
    dry_run: bool,
    as_json: bool,
) -> int:
    """Record whether a skill worked. Needs no network.

    It counts against the revision last applied or installed, unless REF names one. Only counts
    are ever shared.
    """
    if [success, fail].count(True) != (1 if reference else 0) or not (reference or push):
        raise click.UsageError("Give REF with either --success or --fail, or give --push alone.")
    scope = browse.Scope(source)
    if reference is None:
        return _push_only(scope, dry_run, as_json)
    used = using.record(scope, reference, success=success, dry_run=dry_run)
    if not as_json:
        verb, what = "Would record" if dry_run else "Recorded", "success" if success else "failure"
        output.line(f"{verb} a {what} of {used.revision.name} {used.revision.label}")
    sharing.tell(used.source)
    if push and not dry_run:
        result = using.share_with(used.source, named=used.is_named)
        if isinstance(result, Error):  # failing would invite a retry, which would count again
            output.warning(f"{result.message}; the next sync or `outcome --push` shares them")
        elif not as_json:
            _show(result)
    if as_json:
        output.as_json(used.as_json() | {"success": success})
    return 0


def _push_only(scope: browse.Scope, dry_run: bool, as_json: bool) -> int:
    results = using.push(scope, dry_run=dry_run)
    done = [result for result in results if not isinstance(result, Error)]
    if as_json:
        output.as_json([one._asdict() | {"source": one.source.location} for one in done])
    elif not any(one.sent or one.kept for one in done) and len(done) == len(results):
        output.line("Nothing to share")
    for result in results:
        if isinstance(result, Error):
            output.error(result.message, result.hint)
        elif not as_json:
            _show(result)
    return int(len(done) < len(results))


def _show(result: sharing.Shared) -> None:
    name = sharing.name_of(result.source)
    if result.sent:
        output.line(f"Shared {words.count(result.sent, 'outcome')} with {name}")
    if result.kept:
        output.line(f"Kept {words.count(result.kept, 'outcome')} for {name} on this machine")
