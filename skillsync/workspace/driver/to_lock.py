"""Turning a resolution into the new lock and manifest, for a command that a person runs."""

from dataclasses import replace

from skillsync.skill.pin import Pin
from skillsync.support import events, words
from skillsync.workspace.driver import problems
from skillsync.workspace.driver.job import DesiredState, Job, Report
from skillsync.workspace.resolve.request import InstallRequest
from skillsync.workspace.resolve.resolution import Resolution
from skillsync.workspace.state import effective_lock, lock_graph
from skillsync.workspace.state.effective_lock import EffectiveLock, YankLookup
from skillsync.workspace.state.lock import Lock, LockedSubscription, covering, has_dependencies
from skillsync.workspace.state.manifest import Manifest, Subscription
from skillsync.workspace.state.records import Record
from skillsync.workspace.state.target_choice import TargetChoice


def desired_state(job: Job, resolution: Resolution, targets: TargetChoice) -> DesiredState:
    """Return what is to be stored, and tell the user what the resolver decided for them."""
    request = job.request
    failed = {name for name, _ in resolution.failures} | resolution.unsolved.keys()
    skipped = (failed & request.added.keys()) - request.required
    lock, manifest = _new_lock(request, resolution), _new_manifest(job, skipped)
    if job.options.targets or manifest != job.stored.manifest:
        manifest = manifest._replace(targets=targets.names)
    found = [*request.skipped, *problems.of_resolution(job, resolution)]
    changed = _relocked(request.lock, lock)
    if resolution.members or request.added:
        from skillsync.workspace.driver import remarks  # an idle install need not load it

        remarks.on_additions(job, resolution, lock, found)
        remarks.on_choices(job, resolution, lock)
        remarks.on_root_skill(job, lock)
    _announce(job, resolution, lock, changed)
    on_trial = {}
    if changed or request.added or request.upgrade or job.policy.upgrade:
        from skillsync.workspace.driver import advice  # nor this

        advice.on_lock(job, lock)
        on_trial = advice.staged_overrides(job, lock)
    only = None
    if request.only is not None:
        renewed = {n for n, e in lock.entries.items() if covering(e, manifest) in request.renewed}
        only = {*(request.only - skipped), *renewed, *changed, *resolution.renamed}
    # What a person has just decided supersedes what sync did or held back.
    if only is not None:
        decided = set(only)
    else:
        decided = job.stored.known_skills() if job.policy.upgrade else set()
    decided -= {problem.name for problem in found}
    if resolution.unlisted:
        decided &= lock.entries.keys()
    record = _new_record(job, manifest, decided, targets)
    record = replace(record, overrides=record.overrides | on_trial)
    relocked = _relocked(job.stored.lock, lock)
    report = Report(manifest, problems=found, relocked=relocked, held=record.held)
    report.renamed, report.on_trial = resolution.renamed, set(on_trial)
    return DesiredState(lock, record, None if targets.adds_one else only, report)


def _new_lock(request: InstallRequest, resolution: Resolution) -> Lock:
    """Return the lock that holds a resolution. Keys that a later release wrote are kept."""
    old, entries = request.lock, dict(resolution.choices)
    for name, entry in old.entries.items():
        if entry.unknown and name in entries:
            entries[name] = entries[name]._replace(unknown=entry.unknown)
    wanted = request.manifest.subscriptions
    locked = (_lock_subscription(request, resolution, one) for one in wanted)
    subscriptions = tuple(one for one in locked if one)
    is_same_number = len(subscriptions) == len(old.subscriptions)
    if is_same_number and all(one in old.subscriptions for one in subscriptions):
        subscriptions = old.subscriptions  # another order is no reason to write the lock
    return old._replace(entries=entries, subscriptions=subscriptions, exists=True)


def apply_known_yanks(job: Job, resolved: DesiredState) -> DesiredState:
    """Complete a desired state with the revisions to install, given the yanks known now."""
    manifest, lock, only = resolved.report.manifest, resolved.lock, resolved.only
    required = job.request.required
    yanks = YankLookup(manifest, job.stored.config)
    for name, source in manifest.sources().items():
        if job.options.dry_run and (registry := job.fetcher.opened(source)):
            yanks.by_address[manifest.address(name)] = registry.known  # it may differ from the file
    now = effective_lock.compute(manifest, lock, resolved.record.overrides, yanks)
    if job.options.allow_yanked:
        ahead = {name: one for name, one in now.overrides.items() if not one.forced}
        pins = {name: entry.pin for name, entry in effective_lock.entries(lock, ahead).items()}
        now = EffectiveLock(pins, ahead, {}, {})
    overrides = job.stored.record.overrides
    before = effective_lock.entries(job.stored.lock, overrides)
    after = effective_lock.entries(lock, now.overrides)
    if only is not None and (has_dependencies(before) or has_dependencies(after)):
        # A named skill comes with what it needs, and those that sync moved together lapse together.
        lapsed = (overrides.keys() - now.overrides.keys()) & lock_graph.linked(before, after)
        lapsed |= {overrides[name].replaces or name for name in lapsed}
        only = lock_graph.reached(after, [*only, *lapsed]) | now.unneeded
        required = frozenset(lock_graph.reached(after, required))
    report = replace(resolved.report, yanked=now.yanked, problems=list(resolved.report.problems))
    report.problems += problems.of_yanks(now, only, manifest, updated=job.policy.upgrade)
    report.problems += problems.of_damage(now.damage, fails=job.policy.lock_only)
    approved = [pin for name, pin in now.pins.items() if only is None or name in only]
    record = replace(resolved.record, overrides=now.overrides)
    # A vendored copy that is yanked is only reported, and never brought back.
    untouched = now.yanked if manifest.vendor else {}
    return DesiredState(lock, record, only, report, now.pins, approved, required, untouched)


def _new_manifest(job: Job, skipped: set[str]) -> Manifest:
    """Return the requested manifest, without the optional skills that could not be added."""
    old, manifest = job.stored.manifest, job.request.manifest
    if not skipped:
        return manifest
    skills = {name: entry for name, entry in manifest.skills.items() if name not in skipped}
    skills |= {name: old.skills[name] for name in skipped & old.skills.keys()}
    manifest = manifest._replace(skills=skills)
    return manifest.without_unused(manifest.registries.keys() - old.registries.keys())


def _lock_subscription(
    request: InstallRequest, resolution: Resolution, subscription: Subscription
) -> LockedSubscription | None:
    manifest = request.manifest
    if known := request.lock.followed(manifest, subscription):
        return known
    if subscription in resolution.members:
        address, exclude = manifest.address(subscription.registry), sorted(subscription.exclude)
        return LockedSubscription(address, subscription.label, tuple(exclude), {})
    if subscription in resolution.unlisted:
        raise resolution.unlisted[subscription]
    # An uninstall narrows a subscription, which needs no registry to resolve.
    for one in request.lock.subscriptions:
        if one.is_of(subscription, manifest):
            added = set(subscription.exclude) & set(request.only or ())
            return one._replace(exclude=tuple(sorted({*one.exclude, *added})))
    return None


def _new_record(job: Job, manifest: Manifest, decided: set[str], targets: TargetChoice) -> Record:
    record, followed = job.stored.record, dict(job.stored.record.followed)
    follows_rewrites = job.policy.upgrade or job.request.upgrade
    for source in manifest.sources().values():
        registry = job.fetcher.opened(source)
        if registry and registry.tip and (follows_rewrites or source.identity not in followed):
            followed[source.identity] = registry.tip
    record = replace(record, allowed_findings=job.fetcher.allowed, followed=followed)
    if job.policy.lock_only:
        own = targets.names if targets.is_temporary else ()
        return replace(record, frozen=True, frozen_targets=own, overrides={}, held={})
    return replace(
        record,
        frozen=False,
        # A forced one lapses by itself once the lock has left the yanked revision.
        overrides={n: one for n, one in record.overrides.items() if one.forced or n not in decided},
        held={name: why for name, why in record.held.items() if name not in decided},
    )


def _relocked(old: Lock, new: Lock) -> dict[str, Pin | None]:
    before, after = old.entries, new.entries
    changed = (name for name in {**before, **after} if before.get(name) != after.get(name))
    return {name: after[name].pin if name in after else None for name in changed}


def _announce(job: Job, resolution: Resolution, lock: Lock, changed: dict[str, Pin | None]) -> None:
    """Tell the user of each decision that they might not expect."""
    for subscription, members in resolution.members.items():
        if not members and not subscription.exclude:
            events.warn(f"{subscription} holds no skills yet")
    for old, new in resolution.renamed.items():
        events.note(f"{old} is now called {new}")
    for name in sorted(resolution.removed.keys() - lock.entries.keys()):
        events.note(f"Removing {name}: {resolution.removed[name].message}")
    for name, best in resolution.held_back.items():
        taken = lock.entries[name].pin
        events.note(
            f"Taking {name} {taken.version or taken.label}, not {best.version or best.label},"
            f" to fit the others; see `skillsync why {name}`"
        )
    for name, why in resolution.passed_over.items():
        events.warn(f"passed over a newer {name}: {why}")
    for name in sorted(job.request.discarded & lock.entries.keys()):
        users = words.some(lock_graph.users(lock.entries, name))
        events.note(f"{name} stays, as a dependency of {users}")
    if rewritten := [name for name, pin in changed.items() if pin and _was_rewritten(job, name)]:
        events.warn(
            f"the registry's history was rewritten: the commit locked for "
            f"{words.some(rewritten)} is no longer on its branch"
        )


def _was_rewritten(job: Job, name: str) -> bool:
    """Return whether the commit that was locked for a skill has left its registry's branch."""
    old, manifest = job.request.lock.entries.get(name), job.request.manifest
    if old is None or not old.pin.revision or not manifest.registry_at(old.pin.registry):
        return False
    registry = job.fetcher.opened(manifest.parse(old.pin.registry))
    return registry is not None and registry.index.position(old.pin.commit or "") is None
