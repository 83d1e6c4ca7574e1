"""Carrying out a plan: build every new folder aside, then switch them in one by one."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path

from skillsync.skill import marker, paths
from skillsync.skill.marker import Marker
from skillsync.skill.package import Listing, Package
from skillsync.skill.pin import Pin
from skillsync.support import events, files
from skillsync.workspace.disk import on_disk, rescue, restore, rolling, tracked
from skillsync.workspace.disk.known_copies import KnownCopies
from skillsync.workspace.disk.rescue import Rescue
from skillsync.workspace.disk.restore import NamesOf
from skillsync.workspace.disk.staging import Staging
from skillsync.workspace.disk.steps import WRITES, Step
from skillsync.workspace.state.location import Workspace
from skillsync.workspace.state.targets import Target

Load = Callable[[Pin], tuple[Package, Listing]]


def run(
    workspace: Workspace,
    steps: Sequence[Step],
    load: Load,
    names_of: NamesOf,
    *,
    writable: bool,
    known: KnownCopies | None = None,
) -> list[Rescue]:
    awaited = restore.awaited(steps, names_of)
    targets = dict.fromkeys(step.target for step in steps)
    stagings = {target: Staging(target.path, workspace.root, known) for target in targets}
    with ExitStack() as stack:
        for staging in stagings.values():
            stack.callback(staging.close)
        writes = sorted((step for step in steps if step.action in WRITES), key=lambda s: s.name)
        _stage(writes, stagings, load, _Builder(writable), known)
        returned = []
        # Removals come first, so that a renamed skill finds what it had saved under its old name.
        for step in sorted(steps, key=lambda step: step.action != "remove"):
            if (
                step.state == "modified"
                and step.wanted
                and on_disk.is_identical(step.path, step.wanted)
            ):
                rolling.end_edit(step.path)  # it has been published
            if step.action == "remove":
                stagings[step.target].remove(step.name, for_good=step.for_good)
            elif step.action == "release":
                tracked.release(step)
            elif step.action == "install":
                if names := awaited.get(step.path):
                    built = Path(stagings[step.target].scratch(step.name))
                    returned += restore.return_saved_files(built, step, names, workspace.root)
                stagings[step.target].put_new(step.name)
            else:
                stagings[step.target].put(step.name, carrying=step.action != "adopt")
    for saved in returned:
        rescue.amend(saved._replace(returns=False))
    return [saved for staging in stagings.values() for saved in staging.rescues]


def _stage(
    writes: list[Step],
    stagings: dict[Target, Staging],
    load: Load,
    builder: "_Builder",
    known: KnownCopies | None,
) -> None:
    """Build each new copy in its target's staging area."""
    staged: dict[Target, dict[str, tuple[str, Marker]]] = defaultdict(dict)
    by_pin = [(pin, list(group)) for pin, group in groupby(writes, lambda step: step.wanted)]
    for pin, group in events.track("Installing", by_pin):
        assert pin is not None
        package, listing = load(pin)
        written = Marker(pin, listing)
        rendered = marker.render(written)
        for step in group:
            built = stagings[step.target].scratch(step.name)
            builder.build(built, package, rendered)
            staged[step.target][f"{step.target.path}/{step.name}"] = built, written
    for target, copies in staged.items():
        staging = stagings[target]
        # A power cut must not find a good copy replaced by files that never reached the disk.
        staging.flush([s.name for s in writes if s.target == target and s.action != "install"])
        if known:
            known.add_staged(staging.scratch(""), copies)


class _Builder:
    def __init__(self, writable: bool) -> None:
        self._write_bit = 0o200 if writable else 0
        self._masked: bool | None = None

    def build(self, root: str, package: Package, written_marker: bytes) -> None:
        paths.check_encoding([os.path.basename(root), *package])
        for folder in (root, *(f"{root}/{folder}" for folder in paths.folders_of(package))):
            os.mkdir(folder, 0o755)
            self._undo_umask(folder, 0o755)
        for path, file in package.items():
            mode = (0o555 if file.executable else 0o444) | self._write_bit
            files.create(f"{root}/{path}", file.data, mode)
            self._undo_umask(f"{root}/{path}", mode)
        files.create(f"{root}/{paths.MARKER}", written_marker, 0o444)
        self._undo_umask(f"{root}/{paths.MARKER}", 0o444)

    def _undo_umask(self, path: str, mode: int) -> None:
        """Set a mode if the umask interferes, which the first folder shows. Most do not."""
        if self._masked is None:
            self._masked = os.stat(path).st_mode & 0o777 != mode
        if self._masked:
            os.chmod(path, mode)
