"""Install, update and uninstall: each says what it wants, and the driver does the rest."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from skillsync.skill import reference
from skillsync.support import words
from skillsync.support.errors import Error, NotFound, UsageError
from skillsync.workspace.driver import driver
from skillsync.workspace.driver.job import InstallOptions, Job, Report
from skillsync.workspace.resolve import policy
from skillsync.workspace.resolve.request import InstallRequest
from skillsync.workspace.state import effective_lock, lock, lock_graph, renaming
from skillsync.workspace.state.location import Workspace
from skillsync.workspace.state.lock_entry import LockEntry
from skillsync.workspace.state.manifest import Manifest, Subscription
from skillsync.workspace.state.workspace_state import WorkspaceState


def install(
    workspace: Workspace,
    options: InstallOptions,
    references: Sequence[str] = (),
    *,
    everything: bool = False,
    source: str | None = None,
    collections: Sequence[str] = (),
    may_be_empty: bool = False,
) -> Report:
    """Add skills to the manifest and install them, or with none make the copies match the lock."""
    adding = bool(references or everything or source or collections)
    if adding and options.frozen:
        raise UsageError(
            "--frozen installs exactly the lock, so it cannot add skills",
            "Add them without --frozen and commit the lock.",
        )
    if options.without and not adding:
        raise UsageError("--without goes with skills to install", "Name them, or pass --all.")
    without = [reference.parse(text).name for text in options.without]

    def ask(job: Job) -> InstallRequest:
        if not adding:
            job.stored.require_manifest()
            return job.request
        from skillsync.workspace.commands.additions import Additions  # it loads the registry code

        additions = Additions(job)
        additions.add_all(references, source, collections, everything=everything)
        return additions.request()._replace(may_be_empty=may_be_empty)

    chosen = policy.FROZEN if options.frozen else policy.INSTALL
    return driver.run(workspace, chosen, ask, replace(options, without=without))


def update(
    workspace: Workspace,
    options: InstallOptions,
    names: Sequence[str] = (),
    *,
    latest: bool = False,
) -> Report:
    """Lock and install the newest allowed revision of the named skills, or of all."""

    def ask(job: Job) -> InstallRequest:
        job.stored.require_manifest()
        request, named = job.request, installed_names(names, job.stored.known_skills())
        if latest:
            from skillsync.workspace.commands import widening  # it loads the registry code

            request = request._replace(manifest=widening.to_latest(job, named))
        if not names:
            return request
        synced = job.stored.synced_entries()
        with_dependencies = lock_graph.updated_with(request.lock.entries, synced, named)
        return request._replace(only=named | with_dependencies)

    return driver.run(workspace, policy.UPDATE, ask, options)


def share_out(names: Sequence[str], workspaces: Iterable[Workspace]) -> dict[Workspace, list[str]]:
    """Return the workspaces that have any of the named skills, each with those that it has."""
    shares: dict[Workspace, list[str]] = {}
    everywhere: set[str] = set()
    for workspace in workspaces:
        try:
            known = WorkspaceState(workspace, merging=True).known_skills()
        except (Error, OSError):  # it may have them, and the command will say what is wrong
            known = {reference.parse(name).name for name in names}
        everywhere |= known
        if share := [name for name in names if reference.parse(name).name in known]:
            shares[workspace] = share
    installed_names(names, everywhere, "any of these workspaces")
    return shares


def uninstall(
    workspace: Workspace,
    options: InstallOptions,
    names: Sequence[str] = (),
    *,
    everything: bool = False,
    collections: Sequence[str] = (),
) -> Report:
    """Remove skills or subscriptions from the manifest, the lock and the targets."""

    def ask(job: Job) -> InstallRequest:
        job.stored.require_manifest()
        request, manifest, known = job.request, job.request.manifest, job.stored.known_skills()
        if everything:
            empty = manifest._replace(skills={}, subscriptions=(), registries={})
            return request._replace(manifest=empty, discarded=frozenset(known))
        wildcards = [name for name in names if reference.parse_wildcard(name)]
        ended = _subscribed(wildcards, collections, manifest)
        gone = installed_names((name for name in names if name not in wildcards), known)
        gone = renaming.with_both(gone, effective_lock.new_names(job.stored.record.overrides))
        smaller = manifest._replace(
            skills={name: want for name, want in manifest.skills.items() if name not in gone},
            subscriptions=tuple(
                one._replace(exclude=(*one.exclude, *sorted(gone - set(one.exclude))))
                for one in manifest.subscriptions
                if one not in ended
            ),
        ).without_unused(manifest.registries_in_use())
        synced = (override.entry for override in job.stored.record.overrides.values())
        entries = (*request.lock.entries.values(), *synced)
        only = gone | {one.pin.name for one in entries if lock.covering(one, manifest) in ended}
        _check_unneeded(job.stored.synced_entries(), gone, only)
        return request._replace(manifest=smaller, only=only, discarded=gone)

    return driver.run(workspace, policy.INSTALL, ask, options)


def _check_unneeded(
    entries: dict[str, LockEntry], named: frozenset[str], leaving: frozenset[str]
) -> None:
    """Refuse to uninstall a dependency that a skill which stays still requires."""
    for name in sorted(n for n in named if n in entries and entries[n].is_dependency):
        if users := [user for user in lock_graph.users(entries, name) if user not in leaving]:
            raise Error(
                f"{name} is here as a dependency of {words.some(users)}",
                f"To remove it, run `skillsync uninstall {' '.join(users)}`.",
            )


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
            listed = words.some(map(str, manifest.subscriptions))
            hint = f"This workspace subscribes to {listed or 'nothing'}."
            raise NotFound(f"there is no subscription to {wanted.label}", hint)
        found += fitting
    return found


def installed_names(
    typed: Iterable[str], known: set[str], where: str = "this workspace"
) -> frozenset[str]:
    """Return the names that were typed, or raise for one that the workspace does not have."""
    found = set()
    for parsed in map(reference.parse, typed):
        if parsed.which:
            raise UsageError(
                f"give a name here, not {parsed}",
                f"To change its revision, run `skillsync install {parsed}`.",
            )
        if parsed.name not in known:
            raise NotFound(
                f"{parsed.name} is not installed in {where}",
                f"{words.did_you_mean(parsed.name, known)}See `skillsync status`.",
            )
        found.add(parsed.name)
    return frozenset(found)
