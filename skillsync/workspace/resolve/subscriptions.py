"""Which skills a subscription takes in: a whole registry, a folder, or a named collection."""

from skillsync.registry import registry_toml
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.skill import reference
from skillsync.support import events, words
from skillsync.support.errors import NotFound, UsageError
from skillsync.workspace.resolve.resolution import Members
from skillsync.workspace.state.manifest import Subscription


def members(registry: Registry, subscription: Subscription) -> Members:
    """Return the current skills that a subscription takes in."""
    if subscription.collection is None:
        found = registry.skills(folder=subscription.folder)
    else:
        found = _collection(registry, subscription.collection)
    by_name: Members = {}
    for skill in found:
        namesakes = by_name.get(skill.name, [])
        if skill.name not in subscription.exclude and all(skill.id != n.id for n in namesakes):
            by_name[skill.name] = [*namesakes, skill]
    return by_name


def _collection(registry: Registry, name: str) -> list[Revision]:
    collections = registry.policy().collections
    if name not in collections:
        raise NotFound(
            f"{registry.name} has no collection {name}",
            f"{words.did_you_mean(name, collections)}Its {registry_toml.FILE} lists "
            f"{words.some(collections) or 'none'}.",
        )
    found = []
    for item in collections[name]:
        fitting = _fitting(registry, item)
        if not fitting:
            events.warn(f"the collection {name} in {registry.name} lists {item}, which is no skill")
        found += fitting
    return found


def _fitting(registry: Registry, item: str) -> list[Revision]:
    if wildcard := reference.parse_wildcard(item):
        return registry.skills(folder=wildcard.folder)
    try:
        wanted = reference.parse(item)
    except UsageError:
        return []
    return [] if wanted.which or wanted.registry else registry.matches(wanted)
