"""Shell completion. It reads only what is on disk, and stays silent about any trouble."""

from collections.abc import Callable, Iterable

import click

from skillsync.support.errors import Error

Completer = Callable[[click.Context, click.Parameter, str], list[str]]


def _completer(words: Callable[[click.Context], Iterable[str]]) -> Completer:
    def complete(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
        try:
            return sorted({word for word in words(ctx) if word.startswith(typed)})
        except (Error, OSError):
            return []

    return complete


@_completer
def skills(ctx: click.Context) -> Iterable[str]:
    from skillsync.registry import catalogue
    from skillsync.workspace import browse

    for source in browse.pool(offline=True).known():
        yield from catalogue.cached_names(source)


@_completer
def installed(ctx: click.Context) -> Iterable[str]:
    from skillsync.workspace import lock, place

    return lock.load(place.find(is_global=bool(ctx.params.get("is_global"))).lock).entries


@_completer
def registries(ctx: click.Context) -> Iterable[str]:
    from skillsync.registry import config

    return config.load().registries


@_completer
def targets(ctx: click.Context) -> Iterable[str]:
    from skillsync.workspace.targets import NAMES

    return NAMES


@_completer
def rescues(ctx: click.Context) -> Iterable[str]:
    from skillsync.workspace import rescue

    return (one.id for one in rescue.every())
