"""Signing in with a token, and out."""

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from skillsync.hosting.accounts import sessions
from skillsync.server import middleware, work
from skillsync.server.middleware import Caller
from skillsync.server.web import forms, pages, safety
from skillsync.server.web.forms import Form
from skillsync.server.web.pages import Page

_REFUSED = "That token is wrong, expired or revoked."
_NOT_YET = "You are not signed in yet."
_EXPIRED = "That form had expired. Please try once more."


async def sign_in(request: Request) -> Response:
    """Sign in. With no token, go on as whoever has signed in from another tab."""
    if request.method != "POST":
        middleware.backend_for(request)
        return RedirectResponse("/", 303)
    form = await forms.read(request)
    if not safety.may_sign_in(request, form.get("csrf")):
        return await _ask_again(request, form, 403, _EXPIRED)
    secret = form.get("token") or request.scope["caller"].secret or ""
    token = request.scope["site"].keyring.holder(secret)
    if token is None:
        return await _ask_again(request, form, 401, _REFUSED if secret else _NOT_YET)
    request.scope["caller"] = Caller(token, secret, admitted=True)
    if form.get("resend"):
        response = await pages.render(request, _resend_page(form, 200), [])
    else:
        response = RedirectResponse(safety.own_path(form.get("back")), 303)
    if form.get("token"):
        safety.set_cookie(request, response, middleware.COOKIE, secret)
    return response


async def sign_out(request: Request) -> Response:
    form, caller = await forms.read(request), request.scope["caller"]
    if caller.admitted and not safety.is_form_token(request, form.get("csrf")):
        return await pages.render(request, forms.resend_page("/sign-out", form, 403), [])
    await work.run(
        lambda: sessions.end(request.scope["site"].keyring.path, caller.token), slow=True
    )
    response = RedirectResponse("/", 303)
    safety.set_cookie(request, response, middleware.COOKIE, "")
    return response


async def _ask_again(request: Request, form: Form, status: int, problem: str) -> Response:
    if form.get("resend"):
        page = _resend_page(form, status, problem)
    else:
        page = Page("sign_in", status, back=safety.own_path(form.get("back")), problem=problem)
    return await pages.render(request, page, [])


def _resend_page(form: Form, status: int, problem: str | None = None) -> Page:
    """Return the page for the form that waits inside a sign-in form."""
    path = safety.own_path(form.get("resend"))
    return forms.resend_page(path, form.without("token", "resend"), status, problem)
