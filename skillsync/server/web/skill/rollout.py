"""A skill's roll-out: each revision's stage and holders, and what an owner can do about them."""

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from skillsync.hosting.catalogue import steering
from skillsync.hosting.remote import reports
from skillsync.hosting.server_backend import ServerBackend
from skillsync.registry.rollouts import progress
from skillsync.server.web import links, pages
from skillsync.server.web.forms import Form
from skillsync.server.web.pages import Page, Pager
from skillsync.server.web.skill import header
from skillsync.support.errors import Failure


def rollout_page(
    request: Request,
    backend: ServerBackend,
    form: Form | None = None,
    error: Exception | None = None,
) -> Page:
    address, pager = links.requested_address(request).at(None), Pager(request)
    last = backend.history(address.reference, 1)[0].found.revision
    found = progress.of_skill(backend.view, last, reports.holdings_of(backend, last))
    return pages.form_page(
        "rollout",
        error,
        **header.values(backend, address, last),
        progress=found,
        rows=pager.take(found.revisions),
        pager=pager,
        may_steer=steering.may_steer(backend, last),
        form=form or Form({}, []),
    )


def steer(request: Request, backend: ServerBackend, form: Form) -> Page | Response:
    address = links.requested_address(request).at(None)
    asked = form.get("tree"), form.get("action"), form.get("reason")
    try:
        review = steering.steer(backend, address.reference, *asked)
    except (Failure, OSError) as error:
        return rollout_page(request, backend, form, error)
    return RedirectResponse(f"/proposals/{review.id}" if review else address.url("rollout"), 303)
