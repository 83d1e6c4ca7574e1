"""Pointing a manifest and its lock at the new home of a registry that this user moved."""

from dataclasses import replace

from skillsync.registry.config import Config
from skillsync.support import events
from skillsync.workspace.state.lock import Lock
from skillsync.workspace.state.manifest import Manifest


def follow(manifest: Manifest, lock: Lock, config: Config) -> tuple[Manifest, Lock]:
    """Return both with the new addresses. The history moved whole, so revisions stay the same."""
    for name, source in manifest.sources().items() if config.moved else ():
        moved = config.moved.get(source.repository)
        if moved is None:
            continue
        address = str(replace(source, location=moved.location))
        events.note(f"The registry {name} has moved to {address}; the manifest and lock follow it")
        entries = {
            key: entry._replace(pin=entry.pin._replace(registry=address))
            for key, entry in lock.entries.items()
            if manifest.is_at(name, entry.pin.registry)
        }
        subscriptions = tuple(
            one._replace(registry=address) if manifest.is_at(name, one.registry) else one
            for one in lock.subscriptions
        )
        lock = lock._replace(entries=lock.entries | entries, subscriptions=subscriptions)
        manifest = manifest._replace(registries=manifest.registries | {name: address})
    return manifest, lock
