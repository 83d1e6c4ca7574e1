"""Signing in with a token, and out."""

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from skillsync.hosting.accounts import sessions
from skillsync.server import middleware, work
from skillsync.server.web import pages, safety
from skillsync.server.web.pages import Page

_REFUSED = "That token is wrong, expired or revoked."


async def sign_in(request: Request) -> Response:
    if request.method != "POST":
        middleware.backend_for(request)
        return RedirectResponse("/", 303)
    async with safety.form(request) as sent:
        secret, back = safety.field(sent, "token"), safety.field(sent, "back")
    back = safety.own_path(back)
    if request.scope["site"].keyring.holder(secret) is None:
        return await pages.render(request, Page("sign_in", 401, back=back, problem=_REFUSED), [])
    response = RedirectResponse(back, 303)
    safety.set_cookie(request, response, middleware.COOKIE, secret)
    return response


async def sign_out(request: Request) -> Response:
    middleware.backend_for(request)
    async with safety.form(request):
        response = RedirectResponse("/", 303)
    file, token = request.scope["site"].keyring.path, request.scope["caller"].token
    await work.run(lambda: sessions.end(file, token), slow=True)
    safety.set_cookie(request, response, middleware.COOKIE, "")
    return response
