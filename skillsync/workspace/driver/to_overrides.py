"""Turning a resolution into this machine's overrides, for sync, which never writes the lock."""

from collections.abc import Collection
from dataclasses import replace
from typing import TypeVar

from skillsync.registry.rollouts.rules import BadRule
from skillsync.registry.yanks import Yanked
from skillsync.support import events
from skillsync.support.errors import NotDownloaded, RemoteError
from skillsync.workspace.driver import problems
from skillsync.workspace.driver.job import DesiredState, Job, Report
from skillsync.workspace.resolve.resolution import Resolution, Unsubscribed
from skillsync.workspace.state import effective_lock, lock_graph
from skillsync.workspace.state.records import Override

T = TypeVar("T")


def desired_state(job: Job, resolution: Resolution) -> DesiredState:
    lock, record, choices = job.request.lock, job.stored.record, resolution.choices
    overrides, former = {}, {new: old for old, new in resolution.renamed.items()}
    for name, choice in choices.items():
        entry = lock.entries.get(name)
        if choice.pin not in resolution.leftovers and (entry is None or entry.pin != choice.pin):
            is_forced = choice.pin in resolution.forced
            base = effective_lock.base_of(entry)
            is_recorded = entry or name in job.request.manifest.skills
            overrides[name] = Override(
                choice, base, is_forced, former.get(name) if is_recorded else None
            )
    for name, old in former.items():
        if name in overrides and name not in record.overrides:
            events.note(f"{old} is now called {name}")
    report = _report(job, resolution)
    only = None
    if job.request.only is not None:
        only = lock_graph.reached(effective_lock.entries(lock, overrides), job.request.only)
        overrides = _merged(record.overrides, overrides, only)
        report.held = _merged(record.held, report.held, only)
    frozen, followed = job.stays_frozen, resolution.followed
    record = replace(record, frozen=frozen, overrides=overrides, followed=followed)
    pins = {name: choice.pin for name, choice in choices.items()}
    desired = DesiredState(lock, record, only, report, pins, untouched=resolution.untouched)
    desired.approved = set(pins.values()) - resolution.unapproved
    failing = NotDownloaded, BadRule
    desired.undelivered = {name for name, e in resolution.failures if isinstance(e, failing)}
    return desired


def _report(job: Job, resolution: Resolution) -> Report:
    """Say why each skill is held. A registry that cannot be reached is the fetch's to report."""
    report = Report(job.request.manifest, yanked=resolution.yanked, missing=resolution.missing)
    report.problems = problems.of_damage(job.stored.yanks().damage(), fails=True)
    for subscription, error in resolution.unlisted.items():
        if not isinstance(error, RemoteError):
            report.held[str(subscription)] = error.message
    for name, error in resolution.failures:
        if isinstance(error, RemoteError | NotDownloaded):
            report.missing.add(error.message)
        if isinstance(error, Yanked):
            report.yanked.setdefault(name, error.message)
        elif isinstance(error, Unsubscribed):
            report.held.setdefault(name, f"{error.message}; `skillsync update` removes it")
        elif not isinstance(error, RemoteError):
            report.held.setdefault(name, error.message)
    for name, best in resolution.held_back.items():
        report.held[name] = f"{best.label} does not fit the others; see `skillsync tree`"
    unsolved = {name: error.message for name, error in resolution.unsolved.items()}
    for name, why in (resolution.passed_over | unsolved).items():
        advice = f"read `skillsync diff {name}`, and `skillsync update {name}` tries it"
        report.held[name] = f"{why}; {advice}"
    return report


def _merged(old: dict[str, T], new: dict[str, T], names: Collection[str]) -> dict[str, T]:
    """Return `old`, with what `new` has for these names."""
    kept = {name: value for name, value in old.items() if name not in names}
    return kept | {name: value for name, value in new.items() if name in names}
