"""The one resolver. Every command that chooses revisions calls `resolve`, with its own policy.

It lists the skills that are wanted, prefers for each the first candidate that the policy lets
through, and solves the dependencies between those. The driver stores the answer and words it.
"""

from collections.abc import Iterator

from skillsync.support import events
from skillsync.support.errors import Error
from skillsync.workspace.resolve.chooser import Chooser
from skillsync.workspace.resolve.context import ResolveContext
from skillsync.workspace.resolve.resolution import Resolution
from skillsync.workspace.resolve.wanted import WantedSkills


def resolve(context: ResolveContext) -> Resolution:
    """Choose a revision for every skill of a workspace."""
    resolution, locked = context.resolution, context.request.lock.entries
    listing = WantedSkills(context)
    wanted = listing.gather()
    for subscription in filter(listing.is_resolved_in_full, context.manifest.subscriptions):
        if (members := context.members(subscription)) is not None:
            resolution.members[subscription] = members

    choosers = {name: Chooser(context, skill) for name, skill in wanted.items()}
    for name in events.track("Resolving", sorted(choosers)):
        if choice := choosers[name].choose():
            resolution.choices[name] = choice

    choices = resolution.choices
    if context.policy.writes_lock:
        resolution.shadowed = list(_shadowed(context))
    if context.policy.lock_only:
        resolution.untouched |= locked.keys() - wanted.keys()
        if not resolution.forced:
            return resolution
    if any(choice.requires for choice in choices.values()):
        from skillsync.workspace.resolve import dependencies  # plain skills never load the solver

        fallbacks = {name: choosers[name].fallback() for name in choices}
        dependencies.solve(context, wanted, fallbacks)
    else:
        resolution.choices = {n: one for n, one in choices.items() if not one.is_dependency}
    # A dependency that nothing requires any more has no failure to tell of.
    unneeded = {n for n in choices.keys() - resolution.choices.keys() if wanted[n].is_dependency}
    resolution.failures = [(n, error) for n, error in resolution.failures if n not in unneeded]
    return resolution


def _shadowed(context: ResolveContext) -> Iterator[tuple[str, Error]]:
    """Yield the subscribed skills whose name went to another registry's, or to a namesake."""
    resolution = context.resolution
    for subscription, members in resolution.members.items():
        registry = subscription.registry
        for name in sorted(members.keys() & resolution.choices.keys()):
            pin, namesakes = resolution.choices[name].pin, members[name]
            others = [skill for skill in namesakes if skill.tree != pin.tree]
            if not context.manifest.is_at(registry, pin.registry):
                if others == namesakes:
                    message = f"{registry}:{name}, as {name} is installed from {pin.registry}"
                    hint = f"To switch, uninstall it and install {registry}:{name}."
                    yield name, Error(message, hint)
            elif others == namesakes and not context.registry(registry).continuing(pin, others):
                if pin.path in others[0].locations:  # the lock has a revision that is not listed
                    continue
                message = f"{registry}:{others[0].location}, as {name} is installed from {pin.path}"
                yield name, Error(message, "One workspace holds one skill of a name.")
            elif len(namesakes) > 1 and name not in context.request.lock.entries:
                describe = context.registry(registry).describe
                for broken in (skill for skill in others if skill.problem):
                    yield name, Error(f"{describe(broken)}: {broken.problem}")
