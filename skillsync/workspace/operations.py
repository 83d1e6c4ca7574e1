"""Install, update and uninstall, each as a goal for the pipeline."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from skillsync.skill import reference
from skillsync.support import words
from skillsync.support.errors import Error, NotFound, UsageError
from skillsync.workspace import pipeline
from skillsync.workspace.goal import Goal
from skillsync.workspace.lock import Lock
from skillsync.workspace.manifest import Manifest
from skillsync.workspace.pipeline import Options, Report
from skillsync.workspace.place import Workspace
from skillsync.workspace.supply import Supply


def install(
    workspace: Workspace,
    options: Options,
    references: Sequence[str] = (),
    *,
    everything: bool = False,
    source: str | None = None,
) -> Report:
    adding = bool(references or everything or source)
    if adding and options.frozen:
        raise UsageError(
            "--frozen installs exactly the lock, so it cannot add skills",
            "Add them without --frozen and commit the lock.",
        )

    def aim(manifest: Manifest, lock: Lock, supply: Supply) -> Goal:
        if not adding:
            require_manifest(workspace, manifest)
            return Goal(manifest)
        from skillsync.workspace.additions import Additions

        additions = Additions(workspace, manifest, lock, supply)
        additions.add_all(references, source, everything=everything)
        return additions.goal()

    return pipeline.run(workspace, aim, options)


def update(workspace: Workspace, options: Options, names: Sequence[str] = ()) -> Report:
    def aim(manifest: Manifest, lock: Lock, supply: Supply) -> Goal:
        require_manifest(workspace, manifest)
        if names:
            chosen = _installed(names, manifest, lock)
            return Goal(manifest, only=chosen, refresh=chosen)
        renewed = frozenset(one.registry for one in manifest.subscriptions)
        return Goal(manifest, refresh=frozenset(lock.entries), renewed=renewed)

    return pipeline.run(workspace, aim, options)


def uninstall(
    workspace: Workspace, options: Options, names: Sequence[str] = (), *, everything: bool = False
) -> Report:
    def aim(manifest: Manifest, lock: Lock, supply: Supply) -> Goal:
        require_manifest(workspace, manifest)
        if everything:
            return Goal(replace(manifest, skills={}, subscriptions=(), registries={}))
        gone = _installed(names, manifest, lock)
        smaller = replace(
            manifest,
            skills={name: want for name, want in manifest.skills.items() if name not in gone},
            subscriptions=tuple(
                one._replace(exclude=(*one.exclude, *sorted(gone - set(one.exclude))))
                for one in manifest.subscriptions
            ),
        )
        unused = _in_use(manifest) - _in_use(smaller)
        kept = {name: url for name, url in manifest.registries.items() if name not in unused}
        return Goal(replace(smaller, registries=kept), only=gone)

    return pipeline.run(workspace, aim, options)


def require_manifest(workspace: Workspace, manifest: Manifest) -> None:
    if not manifest.exists:
        flag = "-g " if workspace.is_global else ""
        other = "" if workspace.is_global else " For your own skills, pass -g."
        raise Error(
            f"there is no {workspace.manifest}",
            f"Start one with `skillsync install {flag}NAME`, or --all.{other}",
        )


def _installed(typed: Iterable[str], manifest: Manifest, lock: Lock) -> frozenset[str]:
    known, found = {*manifest.skills, *lock.entries}, set()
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
