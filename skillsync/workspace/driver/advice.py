"""What roll-outs and deprecations mean to a person who installs or updates."""

from skillsync.skill.pin import Pin
from skillsync.support import events
from skillsync.workspace.driver.job import Job
from skillsync.workspace.resolve import advisories
from skillsync.workspace.resolve.advisories import Advisory
from skillsync.workspace.state import effective_lock
from skillsync.workspace.state.lock import Lock
from skillsync.workspace.state.records import Override

_MOST_NOTES = 10


def on_lock(job: Job, lock: Lock) -> None:
    """Say which revisions were taken early, which still wait, and which skills are retired."""
    request, notes = job.request, list[str]()
    for name, source in request.manifest.sources().items():
        if registry := job.fetcher.opened(source):
            pins = (entry.pin for entry in lock.entries.values())
            own = [pin for pin in pins if request.manifest.is_at(name, pin.registry)]
            considered = [pin for pin in own if _is_new(job, pin) or _was_asked_about(job, pin)]
            for pin, advisory in advisories.of(registry, considered):
                notes += _tell(job, pin, advisory)
    for note in notes[:_MOST_NOTES]:
        events.note(note)
    if len(notes) > _MOST_NOTES:
        events.note("`skillsync status` lists the other skills that have a revision waiting")


def staged_overrides(job: Job, lock: Lock) -> dict[str, Override]:
    """Return the overrides that are on trial here. They stay, as they cannot be locked yet."""
    kept, manifest = {}, job.request.manifest
    for name, override in job.stored.record.overrides.items():
        pin, locked = override.entry.pin, lock.entries.get(override.replaces or name)
        known = manifest.registry_at(pin.registry)
        registry = known and job.fetcher.opened(manifest.source(known))
        if not (registry and locked) or locked.pin.tree == pin.tree or override.forced:
            continue
        is_staged = any(advisory.is_staged for _, advisory in advisories.of(registry, [pin]))
        if is_staged and (pin.revision or 0) > (locked.pin.revision or 0):
            kept[name] = override._replace(base=effective_lock.base_of(locked))
    return kept


def _tell(job: Job, pin: Pin, advisory: Advisory) -> list[str]:
    """Warn of what a person has just taken, and return the note on what they have not."""
    if advisory.deprecation:
        events.warn(f"{pin.name} is {advisory.deprecation}")
    if advisory.unreleased and _is_new(job, pin):
        events.warn(
            f"taking {pin.name} {pin.label} ahead of its roll-out, and so will everyone who gets "
            f"this lock: {advisory.unreleased}"
        )
    return (
        [f"{pin.name} is locked at {pin.label}, as {advisory.waiting}"] if advisory.waiting else []
    )


def _is_new(job: Job, pin: Pin) -> bool:
    old = job.request.lock.entries.get(pin.name)
    return old is None or old.pin.tree != pin.tree


def _was_asked_about(job: Job, pin: Pin) -> bool:
    request = job.request
    is_updated = job.policy.upgrade and request.includes(pin.name)
    return is_updated or pin.name in request.added or pin.name in request.upgrade
