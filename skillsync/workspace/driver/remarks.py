"""Telling a person what a repository's layout decided: what was left out, and which was meant."""

import shlex
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from skillsync.git.source import Source
from skillsync.registry.finding import elsewhere
from skillsync.registry.read import layout
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.skill import paths, reference
from skillsync.support import events, words
from skillsync.support.errors import Error, NotFound
from skillsync.workspace.driver import problems
from skillsync.workspace.driver.job import Job
from skillsync.workspace.resolve.request import Problem
from skillsync.workspace.resolve.resolution import Resolution
from skillsync.workspace.state.lock import Lock
from skillsync.workspace.state.manifest import Subscription


class _Choice(NamedTuple):
    source: Source
    skill: Revision
    agent: str | None
    """The agent whose build it is."""
    others: list[str]
    """The places of its namesakes."""


def on_additions(job: Job, resolution: Resolution, lock: Lock, skipped: list[Problem]) -> None:
    """Say what the new subscriptions and skills leave out. Raises if they bring nothing at all."""
    request = job.request
    for subscription in sorted(request.renewed & resolution.members.keys(), key=str):
        members, sentences = resolution.members[subscription], []
        if subscription.collection is None:
            offered = (skill for namesakes in members.values() for skill in namesakes)
            registry = _open(job, subscription.registry)
            sentences = left_out(registry, subscription.folder, offered, subscription.exclude)
        elif not members:
            sentences = ["A plugin's commands, subagents, hooks and servers are not installed."]
        if not (request.may_be_empty or members.keys() & lock.entries.keys()):
            raise _nothing(_describe(job, subscription), skipped, sentences)
        for sentence in sentences:
            events.note(sentence)
    if request.added and not (request.imported or request.added.keys() & lock.entries.keys()):
        raise _nothing("that source", skipped, [])


def on_choices(job: Job, resolution: Resolution, lock: Lock) -> None:
    """Say which folders were chosen among namesakes, and how to choose another."""
    choices = sorted(
        _choices(job, resolution, lock), key=lambda one: (not one.agent, one.skill.name)
    )
    if not choices:
        return
    first, *more = choices
    build = f", the build for {first.agent}," if first.agent else ""
    everywhere = ", for every target" if len(job.targets) > 1 else ""
    chosen = f"{first.skill.location or 'the root'}{build} over {words.some(first.others, 3)}"
    sentences = [f"Chose {chosen}{everywhere}."]
    if builds := [one.skill.name for one in more if one.agent]:
        sentences.append(f"An agent's build was also chosen for {words.some(builds, 3)}.")
    if usual := [one.skill.name for one in more if not one.agent]:
        sentences.append(f"The listed or usual folder was chosen for {words.some(usual, 3)}.")
    other = reference.for_place(min(first.others, key=layout.usual_rank), first.skill.name)
    command = _command(job, "install", other, "--from", str(first.source))
    events.note(" ".join([*sentences, f"To choose another, name its folder, as in `{command}`."]))


def on_root_skill(job: Job, lock: Lock) -> None:
    """Say that a new skill at a repository's root holds a second copy of the others from there."""
    pins = [entry.pin for entry in lock.entries.values()]
    for root in (pin for pin in pins if not pin.path and pin.name not in job.request.lock.entries):
        if others := [pin.name for pin in pins if pin.path and pin.registry == root.registry]:
            events.note(
                f"{root.name} is the whole repository, so it holds a second copy of "
                f"{words.some(others, 3)}, which some agents load too. If it is only an index, "
                f"run `{_command(job, 'uninstall', root.name)}`."
            )


def left_out(
    registry: Registry, folder: str | None, taken: Iterable[Revision], excluded: Iterable[str] = ()
) -> list[str]:
    """Return a sentence on each kind of thing that does not come with all of a folder's skills."""
    names = {*excluded, *(skill.name for skill in taken)}
    others = [skill for skill in registry.skills(folder=folder) if skill.name not in names]
    found = [
        elsewhere.submodules(registry, folder),
        None if folder or registry.folder else elsewhere.plugins(registry),
    ]
    if registry.lacks_folder and (there := registry.index.placed(paths.base(registry.folder))):
        found.append(f"Did you mean the folder {there[0].location}?")
    for kind, is_retired in (("deprecated", True), ("internal or only for tests", False)):
        named = [one.name for one in others if bool(registry.deprecation_of(one)) == is_retired]
        if named:
            sentence = f"This leaves out what is {kind}: {words.some(dict.fromkeys(named), 5)}."
            found.insert(0, f"{sentence} Each still installs by name.")
    return [sentence for sentence in found if sentence]


def _choices(job: Job, resolution: Resolution, lock: Lock) -> Iterator[_Choice]:
    """Yield each new skill that the layout chose over more than translations and fixtures."""
    request = job.request
    found = {
        name: (subscription.registry, namesakes)
        for subscription, members in resolution.members.items()
        for name, namesakes in members.items()
        if len(namesakes) > 1 and name not in request.manifest.skills
    }
    for name in request.added.keys() - request.by_folder:
        if (entry := request.manifest.skills[name]).folder:
            found[name] = entry.registry, _open(job, entry.registry).skills(name)
    for name in (found.keys() & lock.entries.keys()) - request.lock.entries.keys():
        (registry, namesakes), tree = found[name], lock.entries[name].pin.tree
        taken = [skill for skill in namesakes if skill.tree == tree]
        others = [skill.location or "." for skill in namesakes if skill.tree != tree]
        if taken and (others := [place for place in others if not layout.is_aside(place)]):
            source = request.manifest.source(registry)
            yield _Choice(source, taken[0], layout.agent_of(taken[0].location), others)


def _command(job: Job, *arguments: str) -> str:
    flags = ["-g"] if job.stored.workspace.is_global else []
    return shlex.join(["skillsync", *arguments, *flags])


def _describe(job: Job, subscription: Subscription) -> str:
    if subscription.label == "*":
        return _open(job, subscription.registry).name
    return str(subscription)


def _nothing(source: str, skipped: list[Problem], sentences: list[str]) -> Error:
    for error in problems.summarize(skipped):
        events.warn(str(error))
    hint = " ".join(sentences) or "Check its address and branch, and see `skillsync list`."
    return NotFound(f"{source} has no skill that can be installed", hint)


def _open(job: Job, name: str) -> Registry:
    return job.fetcher.pool.open(job.request.manifest.source(name))
