"""Reading, accepting and rejecting proposals, and learning how one ended."""

from typing import Any
from urllib.parse import quote, urlencode

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from skillsync.hosting import archives, reviews
from skillsync.hosting.catalogue import closed_proposals, editing
from skillsync.hosting.catalogue.closed_proposals import Closed
from skillsync.hosting.remote import evals
from skillsync.hosting.server_backend import ServerBackend
from skillsync.registry.write.accepting import Accepted
from skillsync.registry.write.proposals import Proposal
from skillsync.server.web import links, pages, patches, safety
from skillsync.server.web.forms import Form
from skillsync.server.web.pages import Page
from skillsync.server.web.skill import files
from skillsync.skill import paths
from skillsync.support.errors import Failure, NotFound, UsageError

_DONE = {"accept": "The proposal is accepted.", "reject": "The proposal is closed."}
_DOWNLOADS = {"patch", "file", "skill"}


def proposals_page(request: Request, backend: ServerBackend) -> Page:
    rows = [
        (one, [change.path for change in one.changes()], reviews.has_conflict(backend, one))
        for one in reviews.pending(backend)
    ]
    return Page(
        "proposals",
        proposals=rows,
        closed=closed_proposals.own(backend),
        done=_DONE.get(request.query_params.get("done", "")),
    )


def proposal_page(request: Request, backend: ServerBackend) -> Page | Response:
    found = _find(request, backend)
    if _DOWNLOADS.isdisjoint(request.query_params):
        return _page(backend, found)
    proposal = _work(found)
    if proposal is None or request.query_params.get("commit") not in (None, proposal.commit.id):
        raise NotFound("the proposal has changed or been closed since", "Open its page again.")
    return _download(request, backend, proposal)


def settle(request: Request, backend: ServerBackend, form: Form) -> Page | Response:
    id, commit, verdict = request.path_params["id"], form.get("commit"), form.verdict
    try:
        if form.fields.get("reason", "").isspace():
            raise UsageError("the reason is blank", "Tell its author why.")
        if verdict == "accept":
            reviews.accept_once(backend, id, commit, dry_run=False)
        else:
            reviews.reject_once(backend, id, commit, form.get("reason"), dry_run=False)
    except (Failure, OSError) as error:
        return _refusal_page(request, backend, form, error)
    return RedirectResponse(f"/proposals?done={verdict}", 303)


def _refusal_page(request: Request, backend: ServerBackend, form: Form, error: Exception) -> Page:
    """Show the proposal as it now is, with the reason that was typed."""
    try:
        return _page(backend, _find(request, backend), error, form.get("reason"))
    except (Failure, OSError):
        return pages.form_page("unsettled", error, form=form)


def _find(request: Request, backend: ServerBackend) -> Proposal | Closed:
    try:
        return reviews.find(backend, request.path_params["id"])
    except NotFound:
        return closed_proposals.find(backend, request.path_params["id"])


def _work(found: Proposal | Closed) -> Proposal | None:
    """Return an open proposal, or a rejected one as it was. An accepted one is in the history."""
    if isinstance(found, Proposal):
        return found
    return None if isinstance(found.ending, Accepted) else found.ending.work()


def _page(
    backend: ServerBackend,
    found: Proposal | Closed,
    error: Exception | None = None,
    reason: str = "",
) -> Page:
    proposal = _work(found)
    values = {"reason": reason, "shown": None} | (_contents(backend, proposal) if proposal else {})
    if isinstance(found, Proposal):
        return pages.form_page(
            "proposal",
            error,
            **values,
            is_own=backend.person and reviews.is_own(backend, found.commit.author),
            may_accept=reviews.may_accept(backend, found)
            and not reviews.needs_hidden_role(backend, found),
        )
    ending = found.ending
    made = closed_proposals.revisions(backend, ending) if isinstance(ending, Accepted) else []
    revisions = [(one, links.address_of(backend.view, one).at(one.label)) for one in made]
    return pages.form_page("closed_proposal", error, **values, closed=found, revisions=revisions)


def _contents(backend: ServerBackend, proposal: Proposal) -> dict[str, Any]:
    shown = reviews.details(backend, proposal)
    changed = proposal.changes()

    def url(**query: str) -> str:
        return (
            f"/proposals/{quote(proposal.id)}?{urlencode(query | {'commit': proposal.commit.id})}"
        )

    def locate(path: str, before: bool) -> str | None:
        is_in_a_skill = any(paths.within(path, one.path) for one in changed)
        return url(file=path, side="before" if before else "after") if is_in_a_skill else None

    is_own = reviews.is_own(backend, proposal.commit.author)
    as_edit = editing.of_proposal(backend, proposal) if is_own else None
    return {
        "rework": as_edit and (links.address_of(backend.view, as_edit[0]), as_edit[1]),
        "shown": shown,
        "evals": evals.of_proposal(backend, proposal),
        "patches": patches.lay_out(shown.changes, locate),
        "zips": [(path, url(skill=path)) for path, _, after in changed if after],
    }


def _download(request: Request, backend: ServerBackend, proposal: Proposal) -> Response:
    given, short = request.query_params, proposal.commit.id[:7]
    if "skill" in given:
        data = archives.of_proposal(proposal, given["skill"])
        name = f"{paths.base(given['skill']) or 'skill'}-{short}.zip"
        return safety.attachment(data, name, "application/zip")
    if "file" in given:
        file = proposal.file(given["file"], before=given.get("side") == "before")
        if file is None:
            raise NotFound(f"the proposal has no file {given['file']}", "Open its page again.")
        return files.attachment(given["file"], file.data)
    return patches.download(reviews.details(backend, proposal).changes, short)
