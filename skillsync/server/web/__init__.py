"""The web catalogue."""

from starlette.applications import Starlette


def application() -> Starlette:
    return Starlette()
