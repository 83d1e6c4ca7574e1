"""The web catalogue."""

from pathlib import Path

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from skillsync.server.web import (
    browsing,
    index,
    lessons,
    pages,
    publishing,
    reviewing,
    sign_in,
    skill,
)
from skillsync.server.web.safety import SecurityHeaders
from skillsync.support.errors import Failure


def application() -> Starlette:
    parts = (browsing, index, skill, publishing, reviewing, lessons, sign_in)
    static = Mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    return Starlette(
        routes=[*(route for part in parts for route in part.ROUTES), static],
        middleware=[Middleware(SecurityHeaders)],
        exception_handlers=dict.fromkeys((Failure, OSError, HTTPException), pages.error_page),
    )
