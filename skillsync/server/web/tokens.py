"""The page on which people list, make and revoke their own tokens."""

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from skillsync.hosting.accounts import own_tokens
from skillsync.hosting.accounts.sessions import Admission
from skillsync.hosting.server_backend import ServerBackend
from skillsync.hosting.tokens import Token
from skillsync.server import middleware, work
from skillsync.server.web import pages, safety, wording
from skillsync.server.web.pages import Page
from skillsync.support.errors import UsageError


def tokens_page(request: Request, backend: ServerBackend) -> Page:
    return _page(request, revoked="revoked" in request.query_params)


async def create(request: Request) -> Response:
    """Make a token, and show it in the answer itself. A redirect would have to store the secret."""
    site, holder = request.scope["site"], _holder(request)
    settings = site.settings.oidc
    if settings is None:
        raise HTTPException(403, "This server has no single sign-on, so it makes no tokens.")
    admission = Admission(settings.domains, middleware.backend_for(request).roles)
    async with safety.form(request) as sent:
        label, days = safety.field(sent, "label"), safety.field(sent, "days")

    def make() -> Page:
        try:
            token, secret = own_tokens.create(site.keyring.path, holder, admission, label, days)
        except UsageError as error:
            problem = " ".join(wording.explain(error))
            return _page(request, 400, problem=problem, label=label, days=days)
        return Page("new_token", token=token, secret=secret, url=settings.public_url)

    return await pages.render(request, *await work.run(make, slow=True))


async def revoke(request: Request) -> Response:
    file, holder = request.scope["site"].keyring.path, _holder(request)
    async with safety.form(request) as sent:
        id = safety.field(sent, "id")
    await work.run(lambda: own_tokens.revoke(file, holder, id), slow=True)
    return RedirectResponse("/tokens?revoked=1", 303)


def _holder(request: Request) -> Token:
    """Return the token or the session with which the request was sent."""
    middleware.backend_for(request)
    token: Token | None = request.scope["caller"].token
    if token is None:
        raise HTTPException(403, "This server uses no tokens.")
    return token


def _page(request: Request, status: int = 200, **shown: object) -> Page:
    file, holder = request.scope["site"].keyring.path, request.scope["caller"].token
    values = {"problem": None, "revoked": False, "label": "", "days": own_tokens.DEFAULT_DAYS}
    return Page(
        "tokens",
        status,
        tokens=own_tokens.list_all(file, holder) if holder else [],
        max_days=own_tokens.MAX_DAYS,
        max_tokens=own_tokens.MAX_TOKENS,
        max_label_length=own_tokens.MAX_LABEL_LENGTH,
        **values | shown,
    )
