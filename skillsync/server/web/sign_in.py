"""Signing in with a token, and out."""

import re

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from skillsync.server import middleware
from skillsync.server.web import pages, safety
from skillsync.server.web.pages import Page

# To a browser, `//host` and `/\host` are other sites.
_OURS = re.compile(r"/(?![/\\])[!-~]*")


async def sign_in(request: Request) -> Response:
    if request.method != "POST":
        middleware.backend_for(request)
        return RedirectResponse("/", 303)
    async with safety.form(request) as sent:
        secret, back = safety.field(sent, "token"), safety.field(sent, "back")
    back = back if _OURS.fullmatch(back) else "/"
    if request.scope["site"].keyring.holder(secret) is None:
        return await pages.render(request, Page("sign_in", 401, back=back, refused=True), [])
    response = RedirectResponse(back, 303)
    safety.set_cookie(request, response, middleware.COOKIE, secret)
    return response


async def sign_out(request: Request) -> Response:
    middleware.backend_for(request)
    async with safety.form(request):
        response = RedirectResponse("/", 303)
    safety.set_cookie(request, response, middleware.COOKIE, "")
    return response
