"""Files in a target that the project tracks. They are the project's, unless they are vendored."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from skillsync.git import work_tree
from skillsync.skill import paths
from skillsync.workspace.disk import on_disk
from skillsync.workspace.disk.steps import Step, Tracked
from skillsync.workspace.state.manifest import Manifest


def leave_alone(steps: list[Step], manifest: Manifest, required: Collection[str]) -> list[Step]:
    """Return the steps, changed so that none writes to a tracked file.

    A tracked folder that already is the wanted skill may stay as it is, unless the skill is
    `required`: newly locking it would break the first clone made after its next revision.
    """

    def is_at_risk(step: Step) -> bool:
        return step.changes_disk and not (manifest.vendor and step.wanted)

    by_target = in_targets({step.target.path for step in steps if is_at_risk(step)})
    result = []
    for step in steps:
        files = by_target[step.target.path].get(step.name) if is_at_risk(step) else None
        if not files or (manifest.vendor and paths.MARKER in files):
            result.append(step)
        elif step.action == "remove" and paths.MARKER not in files:
            result.append(step._replace(action="release"))
        elif step.action == "take-over" and step.name not in required and _has_files(step.path):
            result.append(step._replace(action="none", state="ok"))
        elif (
            step.action == "repair" and step.wanted and on_disk.is_identical(step.path, step.wanted)
        ):
            result.append(step._replace(action="none", state="ok"))  # Git made its files writable
        else:
            result.append(step._replace(action="refuse", refusal=Tracked(step.path, files)))
    return result


def check_untracked(folder: Path, manifest: Manifest) -> None:
    """Raise Tracked if writing to the copy in `folder` would change the project's own files."""
    if not manifest.vendor and (files := files_by_skill(folder.parent).get(folder.name)):
        raise Tracked(folder, files)


def release(step: Step) -> None:
    """Leave a folder to the project, taking away only our marker and our own untouched files."""
    theirs = files_by_skill(step.target.path).get(step.name, set())
    if step.installed and step.found:
        changed = {*step.found.edited, *step.found.missing}
        for path in step.installed.files.keys() - theirs - changed:
            (step.path / path).unlink(missing_ok=True)
            with suppress(OSError):  # the folder holds other files
                for above in reversed(paths.parents(path)):
                    (step.path / above).rmdir()
    (step.path / paths.MARKER).unlink(missing_ok=True)


def files_by_skill(target: Path) -> dict[str, set[str]]:
    """Return the files in a target that the project tracks, by the skill's folder."""
    return in_targets([target])[target]


def in_targets(targets: Collection[Path]) -> dict[Path, dict[str, set[str]]]:
    """Return `files_by_skill` of each target, asking each checkout only once."""
    found: dict[Path, dict[str, set[str]]] = {target: {} for target in targets}
    checkouts = {target: checkout for target in targets if (checkout := work_tree.find(target))}
    for root in {checkout.root for checkout in checkouts.values()}:
        own = [target for target, checkout in checkouts.items() if checkout.root == root]
        for target, listed in checkouts[own[0]].files_in(own).items():
            for name, _, inner in (path.partition("/") for path in listed):
                found[target].setdefault(name, set()).add(inner)
    return found


def _has_files(folder: Path) -> bool:
    return any(paths.is_skill_file(path.name) for path in folder.iterdir())
