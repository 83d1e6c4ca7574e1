"""Choosing for one skill, as if it required no others."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile

from skillsync.registry.finding.ambiguity import Ambiguous, ambiguous, only_one
from skillsync.registry.revision import Revision
from skillsync.registry.yanks import Yanked
from skillsync.skill.constraint import Constraint
from skillsync.skill.pin import Pin
from skillsync.support.errors import BadSkill, Error, NotFound, NotShared, RemoteError
from skillsync.workspace.disk import on_disk
from skillsync.workspace.resolve.context import ResolveContext
from skillsync.workspace.resolve.resolution import Unsubscribed
from skillsync.workspace.resolve.wanted import Wanted
from skillsync.workspace.state import effective_lock, lock_graph
from skillsync.workspace.state.lock_entry import DEPENDENCY, LockEntry

_SKIPPABLE = (BadSkill, Ambiguous, Yanked)
"""What is wrong with one skill only, so that the others of its source are installed."""


class Chooser:
    def __init__(self, context: ResolveContext, wanted: Wanted) -> None:
        self._context = context
        self._resolution = context.resolution
        self._wanted = wanted
        self._name = wanted.name
        self._locked = self._as_requested(wanted.locked)
        self._locked_pin = wanted.locked.pin if wanted.locked else None
        self._override = self._as_requested(context.override(wanted.name))
        self._current_entry = self._override or self._locked
        self._current = self._current_entry.pin if self._current_entry else None
        self._usable_locked = None if context.yank_for_sync(self._locked_pin) else self._locked_pin

    def choose(self) -> LockEntry | None:
        """Return the first candidate that may be installed."""
        context, current = self._context, self._current
        if context.policy.lock_only and self._locked is None:
            self._fail(Error("it is not in the lock; run `skillsync install`"))
        if yank := context.yank_for_sync(current) or context.yank_for_sync(self._locked_pin):
            self._resolution.yanked[self._name] = yank
            if context.manifest.vendor:  # a committed copy is only reported
                self._resolution.untouched.add(self._name)
                return None
        # With the current revision yanked, there is nothing to stay at.
        unyanked = None if context.yank_for_sync(current) else current
        for candidate in self._candidates():
            replaces_installed = unyanked is not None and candidate.pin.tree != unyanked.tree
            if self._admit(candidate.pin, replaces_installed=replaces_installed):
                if self._is_forced(candidate.pin):
                    self._resolution.forced.add(candidate.pin)
                return candidate
        return self._leftover()

    def fallback(self) -> LockEntry | None:
        """Return what the skill stays at if its dependencies do not let it move."""
        staying, chosen = self._current_entry, self._resolution.choices[self._name]
        if staying and (staying.pin, staying.requires) == (chosen.pin, chosen.requires):
            return chosen
        return staying if staying and self._admit(staying.pin) else None

    def _candidates(self) -> Iterator[LockEntry]:
        """Yield the candidates, best first. Each may cost reading a skill, so they come lazily."""
        if self._wanted.upgrade and not self._wanted.is_dependency:
            try:
                yield self._best()
            except Error as error:
                yield from self._after_failure(error)
        if self._override:
            yield self._override
        if self._context.yank_for_sync(self._current):
            nearest = self._nearest()
            if floor := self._usable_locked:  # the lock's revision is better than any earlier one
                nearest = takewhile(lambda one: _is_later(one.pin, floor), nearest)
            yield from nearest
        if self._locked:
            yield self._locked

    def _best(self) -> LockEntry:
        """Return the best revision that the manifest allows."""
        context, wanted, request = self._context, self._wanted, self._context.request
        registry = context.open_for_new(wanted.entry.registry)
        end = self._subscribed_skill() or request.added.get(self._name)
        candidates = context.candidates(self._name, wanted.entry)
        candidates.is_named = self._name in request.imported
        is_new_member = wanted.subscription is not None and self._current is None
        candidates.is_optional = is_new_member and context.policy.upgrade
        if best := request.imported.get(self._name):
            if objection := candidates.objection(best):
                raise objection
        elif self._name in request.added or self._current_entry is None:
            best = candidates.best(end, ignore_current=True).revision
        else:
            if context.policy.writes_lock:
                registry.accept_history(dry_run=request.dry_run)
            best, fixed = candidates.upgrade(end)
            if fixed and context.policy.unattended:  # a new number is no reason to leave the lock
                return self._current_entry
        if context.checks and self._usable_locked:
            context.checks.check_not_behind(registry, best, self._usable_locked)
        return context.choice_of(wanted.entry.registry, best, wanted.requested)

    def _subscribed_skill(self) -> Revision | None:
        """Return the skill that a subscription means, unless it must be traced from the lock."""
        wanted, current = self._wanted, self._current
        members = self._context.members(wanted.subscription) if wanted.subscription else None
        if members is None:
            return None
        registry = self._context.registry(wanted.entry.registry)
        if self._name not in members:
            if current and registry.hides(current):
                raise NotShared("it", registry.name)
            gone = registry.unpublished(self._name)
            reasons = (end.farewell for end in gone if not end.naming.renamed_to)
            reason = next(reasons, f"is no longer in {wanted.subscription}")
            raise Unsubscribed(f"it {reason}")
        if current is None or (wanted.locked and wanted.locked.is_dependency):
            if current and len(tied := registry.by_layout(members[self._name])) > 1:
                raise ambiguous(self._name, [(registry, skill) for skill in tied])
            return only_one(registry, members[self._name])
        skill, *namesakes = members[self._name]
        return skill if not namesakes and registry.is_pinned(skill, current) else None

    def _after_failure(self, error: Error) -> Iterator[LockEntry]:
        """Deal with a skill that cannot get its best revision, and yield what it then becomes."""
        request, name, locked = self._context.request, self._name, self._wanted.locked
        is_subscribed = self._wanted.subscription is not None
        if self._context.policy.unattended:
            self._fail(error)
        elif locked is None or locked.is_dependency or name in request.added:
            is_optional = is_subscribed or name in request.added.keys() - request.required
            if not (name in request.imported or (is_optional and isinstance(error, _SKIPPABLE))):
                raise error
            self._fail(error)
            old = request.lock.entries.get(name) if name in request.added else locked
            if old:  # it stays what it was
                yield old
        elif is_subscribed and self._leaves_the_lock(error):
            self._resolution.removed[name] = error
            yield locked._replace(requested=DEPENDENCY)  # it stays if another requires it
        else:
            self._fail(error)

    def _leaves_the_lock(self, error: Error) -> bool:
        """Return whether a subscribed skill is gone. Colleagues may see one that is hidden here."""
        if isinstance(error, NotShared):
            return self._context.stored.workspace.is_global
        return isinstance(error, NotFound)

    def _nearest(self) -> Iterator[LockEntry]:
        """Yield the revisions that could replace the current one, which is yanked."""
        context, entry = self._context, self._wanted.entry
        checks, registry = context.checks, entry.registry
        if checks is None or registry not in context.manifest.registries:
            return
        if checks.reason_not_to_contact(context.manifest.address(registry)):
            return
        if self._wanted.is_dependency:
            entry = entry._replace(which=self._required_range())
        with suppress(NotFound, Ambiguous, RemoteError):
            for revision in context.candidates(self._name, entry).nearest():
                if checks.may_replace_yanked(registry, revision):
                    with suppress(Error):
                        yield context.choice_of(registry, revision, self._wanted.requested)

    def _required_range(self) -> Constraint | None:
        """Return a constraint that another skill puts on this dependency."""
        entries = effective_lock.entries(self._context.request.lock, self._context.overrides)
        required = lock_graph.requirements_on([e.requires for e in entries.values()], self._name)
        return next((one.which for one in required if one.which), None)

    def _leftover(self) -> LockEntry | None:
        """With no revision to go to, keep the installed one and undo edits to it, if allowed."""
        context = self._context
        found = on_disk.pin_of(self._name, context.targets) if context.policy.unattended else None
        if found is None:
            return None
        is_ours = context.manifest.registry_at(found.registry) == self._wanted.entry.registry
        if is_ours and context.policy.upgrade and self._admit(found):
            self._resolution.leftovers.add(found)
            known = (e.requires for e in context.entries(self._name) if e.pin.tree == found.tree)
            return LockEntry(found, self._wanted.requested, next(known, ()))
        self._resolution.untouched.add(self._name)
        return None

    def _is_forced(self, pin: Pin) -> bool:
        """Return whether a revision leaves the lock because of a yank, and not to be newer."""
        policy, locked = self._context.policy, self._locked_pin
        if pin == locked:
            return False
        if locked is None or not self._context.yank_for_sync(locked):
            return policy.lock_only
        is_free = policy.upgrade and self._wanted.entry.which is None
        return not (is_free and _is_later(pin, locked))

    def _admit(self, pin: Pin, *, replaces_installed: bool = False) -> bool:
        """Return whether a revision may be installed. One awaiting review may if it is already."""
        context = self._context
        if context.checks is None:
            return True
        if context.yank_for_sync(pin):
            return False
        reason = context.checks.reason_to_wait(pin, replaces_installed=replaces_installed)
        if reason and not on_disk.holds(pin, context.targets):
            self._fail(Error(reason))
            return False
        if reason:
            self._resolution.unapproved.add(pin)
        return True

    def _as_requested(self, entry: LockEntry | None) -> LockEntry | None:
        return entry._replace(requested=self._wanted.requested) if entry else None

    def _fail(self, error: Error) -> None:
        self._resolution.failures.append((self._name, error))


def _is_later(pin: Pin, other: Pin) -> bool:
    return bool(pin.revision and other.revision and pin.revision > other.revision)
