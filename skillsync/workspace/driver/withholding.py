"""Copies that are locked but kept out of the targets: disabled ones, and those that yield."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from skillsync.skill.pin import Pin
from skillsync.support import events, words
from skillsync.workspace.driver.job import DesiredState, Job
from skillsync.workspace.state.manifest import Manifest
from skillsync.workspace.state.records import Record
from skillsync.workspace.state.targets import Target


class Withheld(NamedTuple):
    disabled: frozenset[Path] = frozenset()
    yielded: Mapping[Path, list[Path]] = {}
    """Each with the projects whose copy it would hide."""

    @property
    def paths(self) -> frozenset[Path]:
        return self.disabled.union(self.yielded)


def find(
    record: Record, manifest: Manifest, pins: Mapping[str, Pin], targets: Sequence[Target]
) -> Withheld:
    """Return the copies to leave out. Vendored ones are tracked files, so they always stay."""
    if manifest.vendor:
        return Withheld()
    disabled = frozenset(target.path / name for target in targets for name in record.disabled)
    if not record.workspace.is_global:
        return Withheld(disabled)
    from skillsync.workspace.driver import yielding  # an install in a project need not load it

    enabled = [pin for name, pin in pins.items() if name not in record.disabled]
    wanted = {target.path / pin.name: pin.sha256 for target in targets for pin in enabled}
    return Withheld(disabled, yielding.claims(record, wanted))


def following_renames(job: Job, record: Record, pins: Mapping[str, Pin]) -> Record:
    """Return the record with each disabled skill under the name that it is about to arrive by."""
    disabled = record.disabled
    departed = disabled - pins.keys()
    for name in pins.keys() - disabled if departed else ():
        is_here = any(os.path.lexists(target.path / name) for target in job.targets)
        if not is_here and (same := departed & job.fetcher.names_of(pins[name])):
            disabled = (disabled - same) | {name}
    return replace(record, disabled=disabled)


def finish(job: Job, desired: DesiredState, withheld: Withheld) -> None:
    """Put what is withheld in the record, and tell a person why those copies are not there."""
    record, only = desired.record, desired.only

    def is_planned(copy: Path) -> bool:
        return only is None or copy.name in only

    yielded = {copy: sha256 for copy, sha256 in record.yielded.items() if not is_planned(copy)}
    yielded |= {c: desired.pins[c.name].sha256 for c in withheld.yielded if is_planned(c)}
    uninstalled = job.request.discarded - desired.lock.entries.keys()
    disabled = record.disabled - uninstalled if job.policy.writes_lock else record.disabled
    desired.record = replace(record, disabled=disabled, yielded=yielded)

    # The daemon would repeat itself at every pass, so sync speaks only of what it removes.
    told = {step.path for step in desired.report.steps if step.action == "remove"}
    if not job.policy.unattended:
        told = {copy for copy in withheld.paths if is_planned(copy) and copy.name in desired.pins}
        if names := sorted({copy.name for copy in told & withheld.disabled}):
            flag = " -g" if record.workspace.is_global else ""
            events.note(
                f"You have disabled {words.some(names)} here; "
                f"`skillsync enable{flag} {names[0]}` brings {'one' if names[1:] else 'it'} back"
            )
    _announce({copy: roots for copy, roots in withheld.yielded.items() if copy in told})


def _announce(yielded: Mapping[Path, list[Path]]) -> None:
    names: dict[tuple[Path, str], list[str]] = defaultdict(list)
    for copy, roots in sorted(yielded.items()):
        names[copy.parent, words.some(map(str, roots), 3)].append(copy.name)
    for (folder, projects), skills in names.items():
        events.note(
            f"Leaving {words.some(skills)} out of {folder}, where your own copy would hide a "
            f"different one in {projects}. It comes back when they agree; until then, agents "
            "that read only that folder go without it in other projects"
        )
