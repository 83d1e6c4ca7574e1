"""The page on which people list, make and revoke their own tokens."""

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from skillsync.hosting.accounts import own_tokens
from skillsync.hosting.accounts.sessions import Admission
from skillsync.hosting.server_backend import ServerBackend
from skillsync.hosting.tokens import Token
from skillsync.server.web import pages
from skillsync.server.web.forms import Form
from skillsync.server.web.pages import Page
from skillsync.support.errors import UsageError


def tokens_page(request: Request, backend: ServerBackend) -> Page:
    return _page(request, revoked="revoked" in request.query_params)


def create(request: Request, backend: ServerBackend, form: Form) -> Page:
    """Make a token, and show it in the answer itself. A redirect would have to store the secret."""
    site, holder = request.scope["site"], _holder(request)
    settings = site.settings.oidc
    if settings is None:
        raise HTTPException(403, "This server has no single sign-on, so it makes no tokens.")
    admission = Admission(settings.domains, backend.roles)
    label, days = form.get("label"), form.get("days")
    try:
        token, secret = own_tokens.create(site.keyring.path, holder, admission, label, days)
    except UsageError as error:
        return _page(request, error, label=label, days=days)
    return Page("new_token", token=token, secret=secret, url=settings.public_url)


def revoke(request: Request, backend: ServerBackend, form: Form) -> Response:
    own_tokens.revoke(request.scope["site"].keyring.path, _holder(request), form.get("id"))
    return RedirectResponse("/tokens?revoked=1", 303)


def _holder(request: Request) -> Token:
    """Return the token or the session with which the request was sent."""
    token: Token | None = request.scope["caller"].token
    if token is None:
        raise HTTPException(403, "This server uses no tokens.")
    return token


def _page(request: Request, error: UsageError | None = None, **shown: object) -> Page:
    file, holder = request.scope["site"].keyring.path, request.scope["caller"].token
    values = {"revoked": False, "label": "", "days": own_tokens.DEFAULT_DAYS}
    return pages.form_page(
        "tokens",
        error,
        tokens=own_tokens.list_all(file, holder) if holder else [],
        max_days=own_tokens.MAX_DAYS,
        max_tokens=own_tokens.MAX_TOKENS,
        max_label_length=own_tokens.MAX_LABEL_LENGTH,
        **values | shown,
    )
