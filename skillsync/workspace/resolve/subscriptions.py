"""Which skills a subscription takes in: a whole registry, a folder, a collection or a plugin."""

from collections.abc import Collection

from skillsync.git import source as sources
from skillsync.registry.finding import elsewhere
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.support import events, words
from skillsync.support.errors import NotFound, NotShared
from skillsync.workspace.resolve.resolution import Members
from skillsync.workspace.state.manifest import Subscription
from skillsync.workspace.state.renaming import NewNames


def members(
    registry: Registry, subscription: Subscription, held: Collection[str], staying: NewNames
) -> Members:
    """Return the current skills that a subscription takes in.

    Those of a registry or folder that it has `held` stay, even if they are no longer on offer.
    A renamed skill that is `staying` at its former name is taken in under that.
    """
    folder = subscription.folder
    if subscription.collection is not None:
        found = in_collection(registry, subscription.collection)
    else:
        found = [one for one in registry.on_offer(folder) if not registry.deprecation_of(one)]
        for name in sorted(set(held).difference(skill.name for skill in found)):
            found += registry.skills(name, folder) or registry.skills(name, folder, inner=True)
    by_name: Members = {}
    for skill in found:
        namesakes = by_name.get(skill.name, [])
        is_excluded = any(name in subscription.exclude for name in skill.names)
        if not is_excluded and all(skill.id != n.id for n in namesakes):
            by_name[skill.name] = [*namesakes, skill]
    for old, new in staying.items():
        if new in by_name and (end := registry.renamed().get(old)):
            del by_name[new]
            by_name[old] = [registry.before_rename(end)]
    return by_name


def in_collection(registry: Registry, name: str) -> list[Revision]:
    """Return the skills of a collection, or of the plugin of that name."""
    collections = registry.policy().collections
    if name not in collections:
        return _plugin(registry, name)
    found = []
    for item in collections[name]:
        fitting = registry.fitting(item)
        if not fitting:
            events.warn(f"the collection {name} in {registry.name} lists {item}, which is no skill")
        found += fitting
    return found


def _plugin(registry: Registry, name: str) -> list[Revision]:
    """Return the skills of a plugin in the repository's marketplace."""
    marketplace = registry.marketplace
    plugin = marketplace.plugins.get(name)
    if plugin is None and registry.is_restricted:
        raise NotShared(f"the collection {name}", registry.name)
    if plugin is None:
        known = dict.fromkeys((*registry.policy().collections, *marketplace.plugins))
        raise NotFound(
            f"{registry.name} has no collection {name}",
            words.did_you_mean(name, known) + words.inventory("It has", known, "collection", 20),
        )
    if plugin.elsewhere:
        address = sources.redact(plugin.elsewhere)
        raise NotFound(
            f"the plugin {name} of {registry.name} is kept elsewhere, in {address}",
            f"To take its skills from there, run `{elsewhere.install_command(address)}`.",
        )
    if plugin.obstacle:
        raise NotFound(
            f"the plugin {name} of {registry.name} cannot be installed: {plugin.obstacle}",
            "Install it in Claude Code, or ask its owners where its skills are.",
        )
    current = (*registry.skills(), *registry.skills(inner=True))
    by_place = {place: skill for skill in current for place in skill.locations}
    found = []
    for folder in marketplace.folders(plugin):
        if folder in by_place:
            found.append(by_place[folder])
        elif registry.index.places_under(folder):
            found += registry.on_offer(folder)
    return found
