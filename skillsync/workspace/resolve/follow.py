"""Where sync wants each skill: the newest allowed, else where it is, else off a yank."""

from collections.abc import Collection, Iterator
from itertools import takewhile

from skillsync.registry.read.registry import Ambiguous, Registry, only_one
from skillsync.registry.revision import Revision
from skillsync.registry.yanks import Yanked
from skillsync.skill.pin import Pin
from skillsync.skill.reference import Reference
from skillsync.support.errors import Error, NotDownloaded, NotFound, RemoteError
from skillsync.workspace.disk import on_disk
from skillsync.workspace.resolve import candidates, requests
from skillsync.workspace.resolve.course import Course
from skillsync.workspace.resolve.fetcher import Fetcher
from skillsync.workspace.resolve.gate import Gate
from skillsync.workspace.resolve.outlook import Outlook
from skillsync.workspace.resolve.requests import Request
from skillsync.workspace.state import effective_lock
from skillsync.workspace.state import lock as locks
from skillsync.workspace.state.effective_lock import YankLookup
from skillsync.workspace.state.manifest import ManifestEntry
from skillsync.workspace.state.records import Override
from skillsync.workspace.state.targets import Target
from skillsync.workspace.state.workspace_state import WorkspaceState

_OFF_BRANCH = "its locked commit is not in the registry's history; `skillsync update` follows that"


class Follower:
    def __init__(
        self,
        stored: WorkspaceState,
        fetcher: Fetcher,
        targets: list[Target],
        yank_lookup: YankLookup,
        seen: Collection[str],
    ) -> None:
        self._stored = stored
        self._manifest = stored.manifest
        self._fetcher = fetcher
        self._targets = targets
        self._yank_lookup = yank_lookup
        self._gate = Gate(stored, fetcher, self._yank_lookup, seen)
        self._outlook = outlook = Outlook(stored, fetcher, self._gate)
        self._moving = outlook.moving
        self._was: dict[str, Pin] = {}
        self._course = Course(held=outlook.held, followed=outlook.followed, lacking=outlook.lacking)

    def course(self) -> Course:
        wanted = requests.gather(self._stored, self._outlook)
        for request in wanted.values():
            self._settle(request)
        course = self._course
        moves = self._moving or course.overrides
        if moves and locks.has_dependencies(
            effective_lock.entries(self._stored.lock, course.overrides)
        ):
            from skillsync.workspace.resolve.follow_graph import Bender

            bender = Bender(self._stored, self._fetcher, self._outlook, self._gate)
            bender.bend(course, wanted, {n: p for n, p in self._was.items() if self._passes(p)})
        if not self._moving:  # the lock alone decides, whatever the manifest has dropped
            for name in self._stored.lock.entries.keys() - wanted.keys():
                self._course.untouched.add(name)
        return self._course

    def _settle(self, request: Request) -> None:
        name, course = request.name, self._course
        entry = self._stored.lock.entries.get(name)
        if entry is None and not self._moving:
            self._hold(name, "it is not in the lock; run `skillsync install`")
        answers = entry and (not self._moving or locks.satisfies(entry, self._manifest))
        base = entry.pin if entry and answers else None
        previous = self._previous(name)
        if here := previous or base:
            self._was[name] = here
        if withdrawn := next(filter(None, map(self._yank, (previous, base))), None):
            course.yanked[name] = withdrawn
        if self._manifest.vendor and withdrawn:
            course.untouched.add(name)
            return
        for pin in self._candidates(request, base, previous):
            # With the revision in place yanked, there is nothing to stay at.
            is_news = here is not None and pin.tree != here.tree and not self._yank(here)
            if self._passes(pin, is_news=is_news):
                course.pins[name] = pin
                if pin != (entry and entry.pin):
                    forced = self._is_forced(request.want, pin, base)
                    requires = effective_lock.requirements(self._stored, self._fetcher, pin)
                    course.overrides[name] = Override(
                        pin, effective_lock.base_of(entry), request.requested, forced, requires
                    )
                return
        self._leave(request)

    def _is_forced(self, want: ManifestEntry, pin: Pin, base: Pin | None) -> bool:
        if base is None or not self._yank(base):
            return not self._moving
        later = (pin.revision or 0) > (base.revision or 0)
        return not (self._moving and later and want.which is None)

    def _leave(self, request: Request) -> None:
        """With nowhere to go, a copy is kept in repair. It is not ahead, so it is no stand-in."""
        found = on_disk.pin_of(request.name, self._targets)
        if found is None:
            return
        ours = self._manifest.is_at(request.want.registry, found.registry)
        if ours and self._moving and self._passes(found):
            self._course.pins[request.name] = found
        else:
            self._course.untouched.add(request.name)

    def _candidates(
        self, request: Request, base: Pin | None, previous: Pin | None
    ) -> Iterator[Pin]:
        """Best first, and lazily, since each costs reading a skill."""
        here = previous or base
        by_itself = self._moving and request.requested != locks.DEPENDENCY
        if by_itself and (best := self._newest(request, base, here)):
            yield best
        yield from filter(None, [previous])
        nearby = self._neighbours(request, here) if here and self._yank(here) else iter(())
        if base and not self._yank(base):
            floor = base.revision
            yield from takewhile(lambda pin: floor and (pin.revision or 0) > floor, nearby)
            yield base
        else:
            yield from nearby

    def _newest(self, request: Request, base: Pin | None, here: Pin | None) -> Pin | None:
        name, want = request.name, request.want
        if blockage := self._outlook.blocked[want.registry]:
            self._hold(name, blockage)
            return None
        try:
            registry = self._outlook.open(want.registry)
            revision, fixed = candidates.allowed(
                self._fetcher.pool,
                self._manifest.source(want.registry),
                name,
                self._narrowed(request, here),
                here,
            )
            if fixed and here:
                if not registry.skills(name) and registry.unpublished(name):
                    self._hold(name, f"it was unpublished, and stays at the pinned {here.label}")
                return None
            if base and not self._yank(base) and self._is_behind(registry, revision, base):
                self._hold(name, _OFF_BRANCH)
                return None
            known = (pin for pin in (base, here) if pin and candidates.is_same(revision, pin))
            return next(known, None) or self._pin(request, revision)
        except Yanked as error:
            self._course.yanked.setdefault(name, error.message)
            return None
        except RemoteError as error:
            self._course.lacking.add(error.message)
            return None
        except Error as error:
            if isinstance(error, NotDownloaded):
                self._course.undelivered.add(name)
                self._course.lacking.add(error.message)
            self._hold(name, error.message)
            return None

    def _narrowed(self, request: Request, here: Pin | None) -> ManifestEntry:
        """A subscribed skill is the one that the subscription takes in, not a namesake."""
        members = self._outlook.members[request.subscription] if request.subscription else None
        if members is None:
            return request.want
        if request.name not in members:
            raise NotFound(
                f"it is no longer in {request.subscription}; `skillsync update` removes it"
            )
        if here:
            return request.want
        skill = only_one(self._outlook.open(request.want.registry), members[request.name])
        return request.want._replace(folder=skill.location or None)

    def _is_behind(self, registry: Registry, revision: Revision, base: Pin) -> bool:
        """A pulled lock can be newer than the last fetch, or older than a rewrite."""
        if not base.revision or registry.index.position(base.commit or "") is not None:
            return False
        self._course.lacking.add(f"the commit of {base.name} {base.label}")
        return revision.tree != base.tree

    def _neighbours(self, request: Request, yanked: Pin) -> Iterator[Pin]:
        """The revisions around a yanked one that its entry allows: earlier ones first."""
        want, name = request.want, request.name
        blocked = self._outlook.blocked[want.registry]
        if self._gate.stranger(self._manifest.address(want.registry)):
            return
        try:
            source = self._manifest.source(want.registry)
            registry = self._outlook.open(want.registry)
            last = candidates.history_end(
                self._fetcher.pool, source, Reference(name, folder=want.folder), yanked
            )
        except (NotFound, Ambiguous, RemoteError):
            return
        history = registry.history(last)
        at = next((n for n, one in enumerate(history) if one.tree == yanked.tree), 0)
        for revision in (*history[at:], *reversed(history[:at])):
            if blocked and revision.tree not in self._stored.record.approved:
                continue  # a yank is no way in for a rewritten history
            usable = revision.tree and not revision.problem and not registry.yank_of(revision)
            if usable and candidates.is_within(revision, want.which):
                try:
                    yield self._pin(request, revision)
                except Error:
                    continue

    def _passes(self, pin: Pin, *, is_news: bool = False) -> bool:
        if self._yank(pin):
            return False
        try:
            objection = self._gate.objection(pin, is_news=is_news)
        except Error as error:
            objection = error.message
            self._course.lacking.add(objection)
        if objection is None:
            self._course.vetted.append(pin)
        elif not on_disk.holds(pin, self._targets):
            self._hold(pin.name, objection)
            return False
        return True

    def _previous(self, name: str) -> Pin | None:
        one, stored = self._stored.record.overrides.get(name), self._stored
        entry = stored.lock.entries.get(name)
        yanked = bool(entry and self._yank(entry.pin))
        return (
            one.pin
            if one and effective_lock.applies(one, self._manifest, stored.lock, yanked=yanked)
            else None
        )

    def _pin(self, request: Request, revision: Revision) -> Pin:
        name = request.want.registry
        return self._fetcher.pin(self._outlook.open(name), revision, self._manifest.address(name))

    def _yank(self, pin: Pin | None) -> str | None:
        return self._yank_lookup.reason(pin) if pin else None

    def _hold(self, name: str, reason: str) -> None:
        self._course.held.setdefault(name, reason)
