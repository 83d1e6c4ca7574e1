"""Holding a workspace's skills to a list of allowed sources: the machine's, or a registry's."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from skillsync.git.hosts import source_syntax
from skillsync.registry import config
from skillsync.skill.pin import Pin
from skillsync.support import words
from skillsync.support.errors import Error
from skillsync.workspace.state import lock, manifest
from skillsync.workspace.state.location import Workspace
from skillsync.workspace.state.workspace_state import WorkspaceState

if TYPE_CHECKING:
    from skillsync.registry.allowed_sources import AllowedSources


class Breach(NamedTuple):
    """A skill or a subscription that a lock takes from a source that is not allowed."""

    lock: Path
    name: str
    source: str


def refusal(stored: WorkspaceState, address: str) -> Error | None:
    """Return why this machine may not use the source that a lock or a marker names."""
    if not stored.config.source_lists:
        return None
    return stored.config.refusal(stored.config.current(stored.manifest.parse(address)))


def refusals(stored: WorkspaceState, pins: Iterable[Pin]) -> list[Error]:
    """Return an error for each source of `pins` that this machine may not use."""
    names: dict[str, set[str]] = {}
    for pin in pins:
        names.setdefault(pin.registry, set()).add(pin.name)
    command = "skillsync uninstall -g" if stored.workspace.is_global else "skillsync uninstall"
    return [
        Error(
            f"{words.some(sorted(skills))} may not be used here, as {refused.message}",
            f"{refused.hint} `{command} NAME` removes a skill.",
        )
        for address, skills in names.items()
        if (refused := refusal(stored, address))
    ]


def list_of(named: str) -> "AllowedSources":
    """Fetch a registry's list. Nothing in the project has a say in which registry is meant."""
    from skillsync.registry import allowed_sources, cache, registry_toml
    from skillsync.registry.read.pool import Pool

    # A project could hold a folder that is spelt like a name, `owner/repo` or an SSH address.
    base = Path.cwd() if named.startswith(("./", "../")) else Path(os.devnull)
    source = (
        config.load().named(named) if config.is_name(named) else source_syntax.parse(named, base)
    )
    registry = cache.self_mending(lambda: Pool().open(source))()
    where = f"{registry_toml.FILE} in {registry.name}"
    found = allowed_sources.read(registry.policy().table, where)
    if found is None:
        raise Error(
            f"{registry.name} has no list of allowed sources, so the lock cannot be checked",
            f"An owner can add `{allowed_sources.KEY}` at the top of its {registry_toml.FILE}.",
        )
    return found


def breaches(workspace: Workspace, allowed: "AllowedSources") -> list[Breach]:
    """Return what a workspace's lock takes from other sources. No installed copy is read."""
    wanted, locked = manifest.load(workspace.manifest), lock.load(workspace.lock)
    if not locked.exists:
        raise Error(
            f"{workspace.lock} is missing, so its sources cannot be checked",
            "Run `skillsync install` and commit the lock.",
        )
    taken = [(name, entry.pin.registry) for name, entry in sorted(locked.entries.items())]
    used = {address for _, address in taken}
    # A subscription that has brought no skill yet may bring one at the next sync.
    taken += [
        (one.requested, one.registry) for one in locked.subscriptions if one.registry not in used
    ]
    sources = ((name, wanted.parse(address)) for name, address in taken)
    return [
        Breach(workspace.lock, name, str(one)) for name, one in sources if not allowed.admits(one)
    ]
