"""Saying how to get the `server` extra."""

from importlib.util import find_spec

from skillsync.support.errors import Error

_MODULES = ("mcp", "starlette", "uvicorn", "jinja2", "markdown_it", "httpx2")


def require(command: str, *more_modules: str) -> None:
    if not all(map(find_spec, (*_MODULES, *more_modules))):
        raise Error(
            f"`skillsync {command}` needs the server extra, which is not installed",
            "In a clone of skillsync, run `pipx install --force '.[server]'` "
            "or `pip install '.[server]'`.",
        )
