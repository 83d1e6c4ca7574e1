"""Which registry a publish goes to."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from skillsync.git import local
from skillsync.git.hosts import source_syntax
from skillsync.git.source import Source
from skillsync.registry import config, contact, yanks
from skillsync.registry.config import PERSONAL, Config
from skillsync.registry.read.pool import Pool, registry_for
from skillsync.registry.read.registry import Registry
from skillsync.skill.pin import Pin
from skillsync.support import events
from skillsync.support.errors import Error


def choose(pool: Pool, to: str | None, origins: Iterable[Pin | None]) -> Registry:
    """Return `to`, else the trusted registry that all `origins` name, else the default.

    A project's manifest never chooses: it arrives with a clone. The registry is not yet contacted.
    """
    mine = pool.config
    if to is not None:
        if to == PERSONAL and to not in mine.registries:
            return registry_for(config.personal(), PERSONAL)
        source = mine.registries.get(to) or pool.source(to)
    elif origin := _common_origin(mine, origins):
        source = origin
    elif mine.default:
        source = mine.registries[mine.default]
        pool.require_trust(source)
    else:
        return registry_for(config.personal(), PERSONAL)
    name = mine.name_of(source) or pool.name_of(source) or source.alias or str(source)
    return registry_for(pool.reachable(source), name)


def open_to_read(name: str | None) -> Registry:
    """Open the registry with this name or address, or else the default one."""
    pool = Pool()
    return pool.open(pool.source(name) if name else pool.default())


def open_to_write(name: str | None) -> Registry:
    """Open a registry to write to, which must be named unless the user trusts it."""
    pool = Pool()
    return pool.open(pool.destination(name))


def prepare(registry: Registry, *, dry_run: bool) -> None:
    """Contact the registry, first creating it if it is the personal one."""
    if registry.source == config.personal():
        events.note(
            f"The registry `{registry.name}` is local to this machine ({registry.source}). "
            f"Share it with `skillsync registry move {registry.name} URL`."
        )
        if dry_run and not os.path.exists(registry.source.location):
            return
        if not dry_run:
            _create_personal(registry.source)
    registry.refresh()
    contact.answered(registry.source)


def is_origin(registry: Registry, installed: Pin) -> bool:
    """Return whether an installed copy came from `registry`, under any address that it has had."""
    if any(known.tree == installed.tree for known in registry.index.revisions(installed.name)):
        return True
    origin = source_syntax.parse(installed.registry, Path.cwd())
    return origin.repository in (registry.source.repository, registry.source.as_reached.repository)


def check_meant_to_share(
    registry: Registry, name: str, place: Path, agrees: Callable[[str], bool]
) -> None:
    """Refuse to send a skill from the user's own agent folders to others without their word."""
    if registry.name == PERSONAL or not is_in_agents_folder(place):
        return
    question = f"Share it with everyone in {registry.name}?"
    if not agrees(f"{name} is in one of your agents' folders. {question}"):
        raise Error(
            f"{place} lies in one of your agents' folders, so it was not sent to {registry.name}",
            f"Pass --to {registry.name} to share it, or --to {PERSONAL} to keep it yours.",
        )


def is_in_agents_folder(skill: Path) -> bool:
    """Return whether a skill lies where an agent keeps the user's own, such as `~/.claude/skills`.

    Either may be a link into a repository of dotfiles, so both spellings count.
    """
    # A process knows its folder without links, and only the shell remembers how it got there.
    here = Path(os.environ.get("PWD", ""))
    written = Path(os.path.abspath(here / skill if here.resolve() == Path.cwd() else skill))
    above = {*skill.resolve().parents, *(parent.resolve() for parent in written.parents)}
    return not above.isdisjoint(_agents_folders())


def _agents_folders() -> set[Path]:
    home = Path.home()
    found = [*home.glob(".*/skills"), *home.glob(".*/*/skills"), *home.glob(".*/plugins")]
    for variable in ("CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        if moved := os.environ.get(variable):
            found.append(Path(moved, "skills").expanduser())
    return {path.resolve() for path in found}


def _create_personal(source: Source) -> None:
    with config.editing() as mine:
        if not os.path.exists(source.location):
            draft = Path(f"{source.location}.new")
            local.create_bare(draft)
            draft.rename(source.location)
            yanks.forget_commit(source)
        if PERSONAL not in mine.registries and not mine.name_of(source):
            mine.registries[PERSONAL], mine.default = source, mine.default or PERSONAL
            mine.moved.pop(source.repository, None)
            mine.set_trust(source, True)


def _common_origin(mine: Config, origins: Iterable[Pin | None]) -> Source | None:
    names = set()
    for pin in origins:
        if pin is None:
            return None
        try:
            source = mine.current(source_syntax.parse(pin.registry, Path.cwd()))
        except Error:
            return None
        names.add(mine.name_of(source) if mine.trusts(source) else None)
    name = names.pop() if len(names) == 1 else None
    return mine.registries[name] if name else None
