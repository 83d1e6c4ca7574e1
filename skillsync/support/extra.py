"""Saying how to get an extra."""

from importlib.util import find_spec

from skillsync.support.errors import Error

_MODULES = ("mcp", "starlette", "uvicorn", "jinja2", "markdown_it", "httpx2")


def require(command: str, *more_modules: str) -> None:
    if not all(map(find_spec, (*_MODULES, *more_modules))):
        raise Error(
            f"`skillsync {command}` needs the server extra, which is not installed",
            hint("server"),
        )


def hint(name: str) -> str:
    return (
        f"In a clone of skillsync, run `pipx install --force '.[{name}]'` "
        f"or `pip install '.[{name}]'`."
    )
