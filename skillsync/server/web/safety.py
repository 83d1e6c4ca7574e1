"""What keeps skills' text and other sites from acting as the reader: headers, and form tokens."""

import hmac
import re
import secrets
from urllib.parse import quote

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_VISITOR = "skillsync_visitor"
_COOKIE_SECONDS = 30 * 86400
# To a browser, `//host` and `/\host` are other sites.
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; "
    "img-src 'self' data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    # With no-referrer, our own forms would send `Origin: null`, which the middleware refuses.
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class SecurityHeaders:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if "etag" in headers:
                    headers.setdefault("Cache-Control", "private, no-cache")
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        await self._app(scope, receive, with_headers)


def attachment(data: bytes, name: str, kind: str = "application/octet-stream") -> Response:
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}",
        "Content-Security-Policy": "default-src 'none'; sandbox",
    }
    return Response(data, headers=headers, media_type=kind)


def own_path(written: str) -> str:
    """Return `written` if it is an address on this site, and otherwise the front page's."""
    return written if _OWN_PATH.fullmatch(written) else "/"


def is_https(request: Request) -> bool:
    """Return whether the browser used HTTPS. Whoever lies spoils only their own cookie."""
    claims = [request.headers.get(name, "") for name in ("x-forwarded-proto", "origin")]
    if oidc := request.scope["site"].settings.oidc:
        claims.append(oidc.public_url)
    return any(claim.startswith("https") for claim in (request.url.scheme, *claims))


def set_cookie(
    request: Request, response: Response, name: str, value: str, seconds: int = _COOKIE_SECONDS
) -> None:
    """Set a cookie, or delete it if empty. It is Lax, so a link from a chat opens signed in."""
    seconds, secure = seconds if value else 0, is_https(request)
    response.set_cookie(name, value, seconds, secure=secure, httponly=True, samesite="lax")


def own_url(request: Request) -> str:
    """Return the address at which the browser reached this server, without a final slash."""
    if oidc := request.scope["site"].settings.oidc:
        return str(oidc.public_url)
    return f"{'https' if is_https(request) else 'http'}://{request.url.netloc}"


def check_site(request: Request) -> None:
    """Refuse a form that the browser says another site sent."""
    if request.headers.get("sec-fetch-site", "none") not in ("same-origin", "none"):
        raise HTTPException(403, "That form came from another site, so nothing was done.")


def form_token(request: Request) -> str:
    """Return the CSRF token. It comes from the browser's secret, so any replica can check it."""
    return _token(request.scope["caller"].secret or _visitor(request))


def is_form_token(request: Request, given: str) -> bool:
    return _is_same(given, form_token(request))


def may_sign_in(request: Request, given: str) -> bool:
    """Return whether a sign-in form is this site's, even if another tab has signed in since."""
    is_ours = request.headers.get("sec-fetch-site") == "same-origin"
    return is_ours or is_form_token(request, given) or _is_same(given, _token(_visitor(request)))


def remember_visitor(request: Request, response: Response) -> None:
    if _VISITOR in request.scope:
        set_cookie(request, response, _VISITOR, request.scope[_VISITOR])


def _visitor(request: Request) -> str:
    """Return the secret of a browser that has not signed in."""
    known = request.cookies.get(_VISITOR)
    return known or str(request.scope.setdefault(_VISITOR, secrets.token_hex(16)))


def _token(key: str) -> str:
    return hmac.new(key.encode(errors="replace"), b"form", "sha256").hexdigest()


def _is_same(given: str, token: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), token.encode())
