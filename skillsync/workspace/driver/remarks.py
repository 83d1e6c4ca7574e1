"""Telling a person what a repository's layout decided: what was left out, and which was meant."""

import shlex
from collections.abc import Iterable, Iterator

from skillsync.registry.read import elsewhere, layout
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.skill import paths
from skillsync.support import events, words
from skillsync.support.errors import Error, NotFound
from skillsync.workspace.driver import problems
from skillsync.workspace.driver.job import Job
from skillsync.workspace.resolve.request import Problem
from skillsync.workspace.resolve.resolution import Resolution
from skillsync.workspace.state.lock import Lock
from skillsync.workspace.state.manifest import Subscription


def on_additions(job: Job, resolution: Resolution, lock: Lock, skipped: list[Problem]) -> None:
    """Say what the new subscriptions and skills leave out. Raises if they bring nothing at all."""
    request = job.request
    for subscription in sorted(request.renewed & resolution.members.keys(), key=str):
        members, sentences = resolution.members[subscription], []
        if subscription.collection is None:
            offered = (skill for namesakes in members.values() for skill in namesakes)
            registry = _open(job, subscription.registry)
            sentences = left_out(registry, subscription.folder, offered, subscription.exclude)
        if not (request.may_be_empty or members.keys() & lock.entries.keys()):
            raise _nothing(_describe(job, subscription), skipped, sentences)
        for sentence in sentences:
            events.note(sentence)
    if request.added and not (request.imported or request.added.keys() & lock.entries.keys()):
        raise _nothing("that source", skipped, [])


def on_namesakes(job: Job, resolution: Resolution, lock: Lock) -> None:
    """Say which folder was chosen for each new skill that has namesakes, and how to choose."""
    chosen = sorted(dict(_choices(job, resolution, lock)).items())
    if not chosen:
        return
    name, (registry, taken, others) = chosen[0]
    agent = layout.agent_of(taken.location)
    build = f", the build for {agent}, in every target," if agent and len(job.targets) > 1 else ""
    other = min(others, key=layout.usual_rank)
    path = other if "/" in other and paths.base(other) == name else f"{other}/{name}"
    command = f"skillsync install {shlex.quote(f'{registry}:{path}')}"
    more = [name for name, _ in chosen[1:]]
    likewise = f" The same goes for {words.some(more, 3)}." if more else ""
    events.note(
        f"Chose {taken.location or 'the root'}{build} over {words.some(others, 3)}. "
        f"To choose another, name its folder, as in `{command}`.{likewise}"
    )


def left_out(
    registry: Registry, folder: str | None, taken: Iterable[Revision], excluded: Iterable[str] = ()
) -> list[str]:
    """Return a sentence on each kind of thing that does not come with all of a folder's skills."""
    names = {*excluded, *(skill.name for skill in taken)}
    others = [skill for skill in registry.skills(folder=folder) if skill.name not in names]
    found = [
        elsewhere.submodules(registry, folder),
        None if folder else elsewhere.plugins(registry),
    ]
    if others:
        listed = words.some(dict.fromkeys(skill.name for skill in others), 5)
        sentence = f"This leaves out what is internal or only for tests: {listed}."
        found.insert(0, f"{sentence} Each still installs by name.")
    return [sentence for sentence in found if sentence]


def _choices(
    job: Job, resolution: Resolution, lock: Lock
) -> Iterator[tuple[str, tuple[str, Revision, list[str]]]]:
    """Yield each new skill that the layout chose, with its registry and its namesakes' places."""
    request = job.request
    found = {
        name: (subscription.registry, namesakes)
        for subscription, members in resolution.members.items()
        for name, namesakes in members.items()
        if len(namesakes) > 1 and name not in request.manifest.skills
    }
    for name in request.added:
        if (entry := request.manifest.skills[name]).folder:
            found[name] = entry.registry, _open(job, entry.registry).skills(name)
    for name in (found.keys() & lock.entries.keys()) - request.lock.entries.keys():
        (registry, namesakes), tree = found[name], lock.entries[name].pin.tree
        taken = [skill for skill in namesakes if skill.tree == tree]
        others = [skill.location or "." for skill in namesakes if skill.tree != tree]
        if taken and others:
            yield name, (registry, taken[0], others)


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
