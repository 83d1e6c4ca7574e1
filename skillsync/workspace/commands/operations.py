"""Install, update and uninstall, each as a goal for the pipeline."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from skillsync.skill import reference
from skillsync.support import words
from skillsync.support.errors import Error, NotFound, UsageError
from skillsync.workspace.driver import driver
from skillsync.workspace.driver.driver import InstallOptions
from skillsync.workspace.resolve.fetcher import Fetcher
from skillsync.workspace.resolve.request import InstallRequest
from skillsync.workspace.state import effective_lock
from skillsync.workspace.state.location import Workspace
from skillsync.workspace.state.lock import Lock, LockEntry, covering, has_dependencies
from skillsync.workspace.state.manifest import Manifest, Subscription
from skillsync.workspace.state.workspace_state import Report, WorkspaceState


def install(
    workspace: Workspace,
    options: InstallOptions,
    references: Sequence[str] = (),
    *,
    everything: bool = False,
    source: str | None = None,
    collections: Sequence[str] = (),
) -> Report:
    adding = bool(references or everything or source or collections)
    if adding and options.frozen:
        raise UsageError(
            "--frozen installs exactly the lock, so it cannot add skills",
            "Add them without --frozen and commit the lock.",
        )
    if options.without and not adding:
        raise UsageError("--without goes with skills to install", "Name them, or pass --all.")
    without = [reference.parse(text).name for text in options.without]

    def aim(
        stored: WorkspaceState, manifest: Manifest, lock: Lock, fetcher: Fetcher
    ) -> InstallRequest:
        if not adding:
            require_manifest(workspace, manifest)
            return InstallRequest(manifest)
        from skillsync.workspace.resolve.additions import Additions

        additions = Additions(workspace, manifest, lock, fetcher)
        additions.add_all(references, source, collections, everything=everything)
        return additions.goal()

    return driver.run(workspace, aim, replace(options, without=without))


def update(
    workspace: Workspace,
    options: InstallOptions,
    names: Sequence[str] = (),
    *,
    latest: bool = False,
) -> Report:
    def aim(
        stored: WorkspaceState, manifest: Manifest, lock: Lock, fetcher: Fetcher
    ) -> InstallRequest:
        require_manifest(workspace, manifest)
        known = _known(stored)
        chosen = _installed(names, known)
        if latest:
            from skillsync.workspace.resolve import widening

            manifest = widening.to_latest(manifest, lock, fetcher, chosen)
        if not names:
            renewed = frozenset(one.key for one in manifest.subscriptions)
            return InstallRequest(manifest, refresh=frozenset(known), renewed=renewed)
        if has_dependencies(now := _as_synced(stored, lock)):
            from skillsync.workspace.state import lock_graph

            chosen = frozenset(lock_graph.updated_with(lock.entries, now, chosen))
        return InstallRequest(manifest, only=chosen, refresh=chosen)

    return driver.run(workspace, aim, options)


def uninstall(
    workspace: Workspace,
    options: InstallOptions,
    names: Sequence[str] = (),
    *,
    everything: bool = False,
    collections: Sequence[str] = (),
) -> Report:
    def aim(
        stored: WorkspaceState, manifest: Manifest, lock: Lock, fetcher: Fetcher
    ) -> InstallRequest:
        require_manifest(workspace, manifest)
        if everything:
            empty = replace(manifest, skills={}, subscriptions=(), registries={})
            return InstallRequest(empty, dropped=frozenset(_known(stored)))
        wildcards = [name for name in names if reference.parse_wildcard(name)]
        ended = _subscribed(wildcards, collections, manifest)
        gone = _installed((name for name in names if name not in wildcards), _known(stored))
        smaller = replace(
            manifest,
            skills={name: want for name, want in manifest.skills.items() if name not in gone},
            subscriptions=tuple(
                one._replace(exclude=(*one.exclude, *sorted(gone - set(one.exclude))))
                for one in manifest.subscriptions
                if one not in ended
            ),
        )
        unused = _in_use(manifest) - _in_use(smaller)
        kept = {name: url for name, url in manifest.registries.items() if name not in unused}
        extras = (LockEntry(one.pin, one.requested, {}) for one in stored.record.overrides.values())
        entries = (*lock.entries.values(), *extras)
        only = gone | {entry.pin.name for entry in entries if covering(entry, manifest) in ended}
        _check_unneeded(_as_synced(stored, lock), gone, only)
        return InstallRequest(replace(smaller, registries=kept), only=only, dropped=gone)

    return driver.run(workspace, aim, options)


def require_manifest(workspace: Workspace, manifest: Manifest) -> None:
    if not manifest.exists:
        flag = "-g " if workspace.is_global else ""
        other = "" if workspace.is_global else " For your own skills, pass -g."
        raise Error(
            f"there is no {workspace.manifest}",
            f"Start one with `skillsync install {flag}NAME`, or --all.{other}",
        )


def _as_synced(stored: WorkspaceState, lock: Lock) -> dict[str, LockEntry]:
    yank_lookup = effective_lock.YankLookup(stored.manifest, stored.config)
    now = effective_lock.of(stored.manifest, lock, stored.record.overrides, yank_lookup)
    return effective_lock.entries(lock, now.overrides)


def _check_unneeded(
    entries: dict[str, LockEntry], named: frozenset[str], leaving: frozenset[str]
) -> None:
    for name in sorted(n for n in named if n in entries and entries[n].is_dependency):
        from skillsync.workspace.state import lock_graph

        if users := [user for user in lock_graph.users(entries, name) if user not in leaving]:
            raise Error(
                f"{name} is here as a dependency of {words.some(users)}",
                f"It leaves with `skillsync uninstall {' '.join(users)}`.",
            )


def _known(stored: WorkspaceState) -> set[str]:
    """Sync can bring in, or hold back, skills that the lock does not name yet."""
    record = stored.record
    return {*stored.manifest.skills, *stored.lock.entries, *record.overrides, *record.held}


def _subscribed(
    wildcards: Iterable[str], collections: Iterable[str], manifest: Manifest
) -> list[Subscription]:
    typed = [
        (w.registry, Subscription("", folder=w.folder))
        for w in map(reference.parse_wildcard, wildcards)
        if w
    ]
    typed += [(None, Subscription("", collection=name)) for name in collections]
    found = []
    for registry, wanted in typed:
        fitting = [
            one
            for one in manifest.subscriptions
            if one.label == wanted.label and registry in (None, one.registry)
        ]
        if not fitting:
            listed = words.some(map(str, manifest.subscriptions)) or "none"
            raise NotFound(f"there is no subscription to {wanted.label}", f"There is: {listed}.")
        found += fitting
    return found


def _installed(typed: Iterable[str], known: set[str]) -> frozenset[str]:
    found = set()
    for parsed in map(reference.parse, typed):
        if parsed.which:
            raise UsageError(
                f"give a name here, not {parsed}",
                f"To change its revision, run `skillsync install {parsed}`.",
            )
        if parsed.name not in known:
            raise NotFound(
                f"{parsed.name} is not installed in this workspace",
                f"{words.did_you_mean(parsed.name, known)}See `skillsync status`.",
            )
        found.add(parsed.name)
    return frozenset(found)


def _in_use(manifest: Manifest) -> set[str]:
    wanted = {want.registry for want in manifest.skills.values()}
    return wanted | {subscription.registry for subscription in manifest.subscriptions}
