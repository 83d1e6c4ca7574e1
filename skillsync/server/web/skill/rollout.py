"""A skill's roll-out: each revision's stage and holders, and what an owner can do about them."""

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from skillsync.hosting.catalogue import steering
from skillsync.hosting.catalogue.steering import Order, Preview
from skillsync.hosting.remote import reports
from skillsync.hosting.server_backend import ServerBackend
from skillsync.registry.roles.roles import GROUP
from skillsync.registry.rollouts import progress
from skillsync.registry.rollouts.rules import Rule
from skillsync.server.web import links, pages
from skillsync.server.web.forms import Form
from skillsync.server.web.pages import Page, Pager
from skillsync.server.web.skill import header
from skillsync.support import words
from skillsync.support.errors import Failure

_MAX_NAMED = 20


def rollout_page(
    request: Request,
    backend: ServerBackend,
    form: Form | None = None,
    error: Exception | None = None,
) -> Page:
    address, pager = links.requested_address(request).at(None), Pager(request)
    last = backend.last(address.reference)
    found = progress.of_skill(backend.view, last, reports.holdings_of(backend, last))
    return pages.form_page(
        "rollout",
        error,
        **header.values(backend, address, last),
        progress=found,
        first_group=_first_group(found.rule) if found.rule else "",
        rows=pager.take(found.revisions),
        pager=pager,
        may_steer=steering.may_steer(backend, last),
        form=form or Form({}, []),
    )


def steer(request: Request, backend: ServerBackend, form: Form) -> Page | Response:
    """Answer the form. A button named `preview` shows what one named `action` carries out.

    An order whose effect has changed since its preview is previewed again.
    """
    address = links.requested_address(request).at(None)
    action = form.get("preview") or form.get("action")
    order = Order(address.reference, form.get("tree"), action, form.get("reason"))
    back = RedirectResponse(address.url("rollout"), 303)
    try:
        if form.get("preview") or form.get("previewed"):
            preview = steering.preview(backend, order)
            if preview.stage.name == "yanked":  # nothing is left to do, and the table says why
                return back
            if form.get("preview") or form.get("previewed") != preview.fingerprint:
                return _preview_page(request, backend, form, order, preview)
        review = steering.steer(backend, order)
    except (Failure, OSError) as error:
        return rollout_page(request, backend, form, error)
    return RedirectResponse(f"/proposals/{review.id}", 303) if review else back


def _preview_page(
    request: Request, backend: ServerBackend, form: Form, order: Order, preview: Preview
) -> Page:
    address = links.requested_address(request).at(None)
    last = backend.last(address.reference)
    return Page(
        "steer",
        **header.values(backend, address, last),
        order=order,
        preview=preview,
        has_stages=backend.view.rollouts.stages_at(last.location) is not None,
        is_previewed_again=not form.get("preview"),
    )


def _first_group(rule: Rule) -> str:
    """Return who gets a new revision at once, as part of a sentence."""
    named = (
        f"the group {who.removeprefix(GROUP)}" if who.startswith(GROUP) else who
        for who in rule.first
    )
    return words.some(named, _MAX_NAMED)
