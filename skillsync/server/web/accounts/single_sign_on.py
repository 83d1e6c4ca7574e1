"""Signing in through the identity provider. A cookie carries the attempt between the two steps."""

from urllib.parse import quote, unquote

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from skillsync.hosting.accounts import sessions
from skillsync.hosting.accounts.sessions import Admission
from skillsync.server import middleware, oidc, work
from skillsync.server.oidc import Attempt
from skillsync.server.web import pages, safety
from skillsync.support import events
from skillsync.support.errors import Error

CALLBACK = "/sign-in/callback"
_COOKIE = "skillsync_sign_in"
_COOKIE_SECONDS = 600
_MAX_BACK_LENGTH = 1000  # a browser drops a cookie of over 4 KiB


async def start(request: Request) -> Response:
    """Send the browser to the provider."""
    settings, attempt = request.scope["site"].settings.oidc, Attempt.new()
    back = request.query_params.get("back", "")
    back = safety.own_path(back) if len(back) <= _MAX_BACK_LENGTH else "/"
    try:
        url = await oidc.authorization_url(settings, settings.public_url + CALLBACK, attempt)
    except Error as error:
        return await _refusal(request, error, back)
    response = RedirectResponse(url, 303)
    kept = f"{attempt.secret}.{quote(back, safe='')}"
    safety.set_cookie(request, response, _COOKIE, kept, _COOKIE_SECONDS)
    return response


async def finish(request: Request) -> Response:
    """Start a session for the person whom the provider sent back."""
    secret, _, back = request.cookies.get(_COOKIE, "").partition(".")
    back = safety.own_path(unquote(back))
    try:
        session = await _start_session(request, Attempt(secret))
    except Error as error:
        return await _refusal(request, error, back)
    response = RedirectResponse(back, 303)
    safety.set_cookie(request, response, middleware.COOKIE, session, sessions.SECONDS)
    safety.set_cookie(request, response, _COOKIE, "")
    return response


async def _start_session(request: Request, attempt: Attempt) -> str:
    site = request.scope["site"]
    settings, file = site.settings.oidc, site.keyring.path
    redirect_uri = settings.public_url + CALLBACK
    identity = await oidc.identify(settings, redirect_uri, attempt, request.query_params)
    admission = Admission(settings.domains, site.agents.served.snapshot.roles)
    try:
        return (await work.run(lambda: sessions.start(file, identity, admission), slow=True))[0]
    except OSError as error:
        events.warn(f"nobody can sign in until the folder of {file} can be written: {error}")
        raise


async def _refusal(request: Request, error: Error, back: str) -> Response:
    """Return the sign-in page, saying what went wrong."""
    return await pages.render(request, pages.form_page("sign_in", error, back=back), [])
