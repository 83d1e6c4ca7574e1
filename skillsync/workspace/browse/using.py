"""Using a skill from where the user stands: applying it, and recording whether it worked."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from skillsync.git.hosts import source_syntax
from skillsync.git.source import Source
from skillsync.registry import cache, contact
from skillsync.registry.outcomes import ledger, sharing
from skillsync.registry.outcomes.ledger_state import ME, AppliedRevision
from skillsync.registry.outcomes.scores import Scores
from skillsync.registry.outcomes.sharing import Shared
from skillsync.registry.read.pool import Found, Pool
from skillsync.registry.revision import Revision
from skillsync.skill import marker, package, paths, reference
from skillsync.skill.metadata import front_matter, templates
from skillsync.skill.reference import Reference
from skillsync.support.errors import Error, Failure, NotFound, RemoteError
from skillsync.workspace.browse import browse
from skillsync.workspace.browse.browse import Scope
from skillsync.workspace.state import location, manifest, targets


class Used(NamedTuple):
    source: Source
    registry: str
    revision: Revision
    is_named: bool = False
    """Whether the command itself named the registry."""

    def as_json(self) -> dict[str, Any]:
        counted = Scores(self.source).named(self.revision.name)
        return self.revision.as_json(self.registry) | counted.as_json()


@cache.self_mending
def apply(scope: Scope, text: str, values: Mapping[str, str]) -> tuple[Found, str]:
    known = scope.pool()
    wanted, source = browse.parse_reference(known, scope, text)
    found = browse.for_use(scope, known.resolve(wanted, source), wanted.which)
    registry, revision = found
    files = registry.package(revision)
    body = front_matter.body(files[package.skill_file(files) or ""].data)
    filled = templates.fill(revision.name, body, revision.traits.params, values)
    if not scope.served:  # another replica would not know of it
        with ledger.editing(registry.source) as counts:
            last = AppliedRevision(revision.tree or "", time.time_ns())
            counts.applied.setdefault(ME, {})[revision.name] = last
    return found, filled


@cache.self_mending
def record(scope: Scope, text: str, *, success: bool, dry_run: bool = False) -> Used:
    used = _revision_used(scope, text)
    if not dry_run:
        with ledger.editing(used.source) as counts:
            name, tree = used.revision.name, used.revision.tree or ""
            counts.record(scope.person or ME, name, tree, success=success)
    named = scope.source or source_syntax.looks_like_source(text) or reference.parse(text).registry
    return used._replace(is_named=bool(named))


def share(also: list[Source], *, asked: bool) -> Iterator[Shared | Error]:
    """Exchange counts with `also`, and with every registry for which some are waiting."""
    pool = Pool()
    waiting = [one for one in ledger.waiting() if asked or contact.may_contact(one, pool.config)]
    down = {source.repository for source in also if not asked and contact.outage(source)}
    unique = {s.repository: s for s in (*also, *waiting) if s.repository not in down}
    for source in unique.values():
        yield share_with(source, named=False)


def share_with(source: Source, *, named: bool) -> Shared | Error:
    """Exchange counts with one registry, and return a failure instead of raising it."""
    try:
        source = Pool().reachable(source)
        shared = sharing.exchange(source, named=named)
        sharing.tell(source)
    except Failure as error:
        return Error(f"outcomes were not shared: {error.message}", error.hint)
    return shared


def push(scope: Scope, *, dry_run: bool) -> list[Shared | Error]:
    """Share the waiting counts now: with the registry that `scope` names, or else with each."""
    known = scope.pool()
    named = [known.source(scope.source)] if scope.source else []
    if dry_run:
        return [Shared(s, 0, ledger.load(s).unshared, None) for s in named or ledger.waiting()]
    if named:
        return [share_with(named[0], named=True)]
    trusted = [source for source in known.known() if known.config.trusts(source)]
    return list(share(trusted, asked=True))


def _revision_used(scope: Scope, text: str) -> Used:
    """Return the revision last applied or installed, else the one to use. It tries the cache."""
    known = scope.pool(cached=True)
    wanted = None if source_syntax.looks_like_source(text) else reference.parse(text)
    named = (wanted.registry or scope.source) if wanted else None
    searched = [known.source(named)] if named else known.known()
    if wanted and not (wanted.which or scope.served):
        applied = _applied(known, searched, wanted)
        uses = [
            (when, used)
            for when, used in (*applied, *_installed(known, wanted))
            if (not named or used.source.repository == searched[0].repository)
            and (not wanted.folder or f"/{wanted.folder}/" in f"/{used.revision.location}")
        ]
        if uses:
            now = time.time_ns()  # a time that is still to come is from before the clock was set
            return max(uses, key=lambda use: (use[0] <= now, use[0]))[1]
    if any(source.path is None for source in searched):
        with suppress(NotFound, RemoteError):
            return _used(browse.lookup(known, scope, text, to_use=True))
    return _used(browse.lookup(scope.pool(), scope, text, to_use=True))


def _applied(known: Pool, searched: list[Source], wanted: Reference) -> Iterator[tuple[int, Used]]:
    for source in map(known.reachable, searched):
        if last := ledger.load(source).applied.get(ME, {}).get(wanted.name):
            yield last.nanoseconds, _described(known, source, Revision(wanted.name, "", last.tree))


def _installed(known: Pool, wanted: Reference) -> Iterator[tuple[int, Used]]:
    """Yield the project's copy, else the user's own, with when it was installed."""
    for workspace in (location.find(), location.find(is_global=True)):
        for target in targets.in_use(workspace, manifest.load(workspace.manifest).targets):
            if found := marker.read(target.path / wanted.name, wanted.name):
                pin = found.pin
                source = known.reachable(source_syntax.parse(pin.registry, workspace.root))
                revision = Revision(
                    *(pin.name, pin.path, pin.tree, "", pin.version, None),
                    *(pin.revision, pin.commit, pin.authors),
                )
                when = os.stat(target.path / pin.name / paths.MARKER).st_mtime_ns
                yield when, _described(known, source, revision)
                return


def _described(known: Pool, source: Source, partial: Revision) -> Used:
    """Return a revision that is known in part, with whatever more the cache has of it."""
    name = known.name_of(source) or str(source)
    with suppress(RemoteError):
        for revision in known.open(source).index.revisions(partial.name):
            if revision.tree == partial.tree and partial.commit in (None, revision.commit):
                return Used(source, name, revision)
    return Used(source, name, partial)


def _used(found: Found) -> Used:
    return Used(found.registry.source, found.registry.name, found.revision)
