"""Shell completion. It reads only what is on disk, and stays silent about any trouble."""

from collections.abc import Callable, Iterable

import click

from skillsync.support import events

Completer = Callable[[click.Context, click.Parameter, str], list[str]]


def _completer(words: Callable[[click.Context, str], Iterable[str]]) -> Completer:
    def complete(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
        try:
            with events.listening(events.Listener()):
                found = {word for word in words(ctx, typed) if word.startswith(typed)}
        except Exception:  # noqa: BLE001 - a message would land in the middle of the user's line
            return []
        return sorted(filter(str.isprintable, found))

    return complete


@_completer
def skills(ctx: click.Context, typed: str) -> Iterable[str]:
    from skillsync.registry.read.git_registry import cached_names
    from skillsync.workspace.browse import browse

    pool = browse.pool(offline=True)
    registry, colon, _ = typed.rpartition(":")
    chosen = registry or ctx.params.get("source")
    known = pool.known()
    # A source that has no name could be settled only by asking its host.
    for source in [s for s in known if pool.name_of(s) == chosen] if chosen else known:
        yield from (registry + colon + name for name in cached_names(source))


@_completer
def installed(ctx: click.Context, typed: str) -> Iterable[str]:
    from skillsync.workspace.state import location, lock

    return lock.load(location.find(is_global=bool(ctx.params.get("is_global"))).lock).entries


@_completer
def registries(ctx: click.Context, typed: str) -> Iterable[str]:
    from skillsync.registry import config

    return config.load().registries


@_completer
def targets(ctx: click.Context, typed: str) -> Iterable[str]:
    from skillsync.workspace.state.targets import NAMES

    return NAMES


@_completer
def rescues(ctx: click.Context, typed: str) -> Iterable[str]:
    from skillsync.workspace.disk import rescue

    return (one.id for one in rescue.every())
