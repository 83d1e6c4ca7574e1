"""Showing what a change to a registry's settings did."""

from skillsync.cli import output, registry_report
from skillsync.registry.admin.role_edits import EditResult


def report(result: EditResult, dry_run: bool, wants_json: bool) -> None:
    if wants_json:
        output.as_json(as_json(result))
    else:
        show(result, dry_run)


def as_json(result: EditResult) -> dict[str, object]:
    facts = {"registry": result.registry.name, "message": result.summary, "changed": result.changed}
    return facts | registry_report.review_json(result.review)


def show(result: EditResult, dry_run: bool) -> None:
    if not result.changed:
        state = "Already so"
    elif dry_run:
        state = "Would do"
    else:
        state = "Proposed" if result.review else "Done"
    output.line(f"{state} in {result.registry.name}: {result.summary}")
    registry_report.show_review(result.review, dry_run)
