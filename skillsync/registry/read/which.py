"""Resolving the `@WHICH` of a reference: revision, version, range, commit, tag or branch."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from typing import NamedTuple

from skillsync.git.failures import MissingRef
from skillsync.registry import cache, yanks
from skillsync.registry.finding.ambiguity import ambiguous
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.registry.yanks import Yanked
from skillsync.skill.constraint import Constraint
from skillsync.support.errors import Error, NotFound

_REF_NAME = re.compile(r"[^-+\s~^:?*\[\\][^\s~^:?*\[\\]*")


class Unpublished(NotFound):
    """The skill is gone. `end` is the entry that ends its history."""

    def __init__(self, end: Revision) -> None:
        hint = f"`skillsync log {end.name}` lists the revisions that it had."
        super().__init__(f"{end.name} {end.farewell}", hint)
        self.end = end


class Match(NamedTuple):
    revision: Revision
    fixed: bool
    """Whether `which` names one revision for good, as a number, a commit or a tag does."""


Objection = Callable[[Revision], Error | None]
"""Says why a revision may not be taken."""


def choose(
    registry: Registry, last: Revision, which: Constraint | None, objection: Objection | None = None
) -> Match:
    """Return the best revision that fits and meets no objection; by default, that is not yanked.

    `last` is the newest entry in the skill's history.
    """
    objection = objection or partial(_if_yanked, registry)
    first = exactly(registry, last, which)
    refusal = objection(first.revision)
    if refusal is None:
        return first
    if first.fixed or first.revision.number is None:
        raise refusal
    allowed = [one for one in registry.usable_history(last) if not objection(one)]
    if which and by_version([first.revision], which):
        others = by_version(allowed, which)
    else:
        others = [one for one in allowed if one.position < first.revision.position]
    if not others:
        raise refusal
    return Match(others[0], False)


def exactly(registry: Registry, last: Revision, which: Constraint | None) -> Match:
    """Return the best revision that fits, even if it is yanked."""
    if which is None or which.kind == "any":
        if last.tree is None:
            raise Unpublished(last)
        return Match(last, False)
    history = registry.history(last)
    if not which.startswith("ref:"):
        number = which.revision
        if found := [revision for revision in history if number and revision.number == number]:
            return Match(found[0], True)
        if labelled := _by_version(history, which):
            return Match(labelled, False)
    if commit := _commit(registry, which):
        return Match(_at(registry, history, commit[0], which), commit[1])
    raise NotFound(
        f"{last.name} has no revision, version, commit, tag or branch {which} in {registry.name}",
        f"See `skillsync log {last.name}`.",
    )


def off_branch(
    registry: Registry, name: str, which: Constraint, objection: Objection | None = None
) -> Match | None:
    """Find a skill that the registry's own branch has never held, at a commit, tag or branch."""
    objection = objection or partial(_if_yanked, registry)
    commit = None if registry.branch_only else _commit(registry, which)
    found = _find_in(registry, commit[0], name, None) if commit else None
    if commit is None or found is None:
        return None
    if refusal := objection(found):
        raise refusal
    return Match(found, commit[1])


def by_version(history: list[Revision], which: str) -> list[Revision]:
    """Return the newest revision of each label that fits, best first.

    That is by version, except that one which a revert undid is taken only as a last resort.
    """
    labelled = {r.version: r for r in reversed(history) if r.version and r.tree}
    if not labelled:
        return []
    from skillsync.skill import versions

    kept = not_undone(history)

    def merit(label: str) -> tuple[object, ...]:
        revision, version = labelled[label], versions.parse(label)
        order = version.precedence_key if version else ()
        is_exact = versions.is_same_version(which, label)
        return is_exact, revision.tree in kept, order, revision.position

    fitting = (label for label in labelled if versions.allows(which, label))
    return [labelled[label] for label in sorted(fitting, key=merit, reverse=True)]


def latest_of(history: list[Revision]) -> Revision:
    """Return the latest release: the highest version, or failing that a pre-release."""
    if not history[0].version:
        return history[0]
    from skillsync.skill import versions

    released = (
        r for r in history if not (versions.is_prerelease(r.version) and versions.caret(r.version))
    )
    release = next(released, history[0])
    caret = versions.caret(release.version)
    return (_by_version(history, f">={caret[1:]}") if caret else None) or release


def _if_yanked(registry: Registry, revision: Revision) -> Yanked | None:
    yank = registry.yank_of(revision)
    return yank.refusal(revision.label) if yank else None


def not_undone(history: list[Revision]) -> set[str | None]:
    """Return the trees that no revert has undone. What a yank undid returns with its undoing."""
    titles = tuple(f"{yanks.TITLE} {name} r" for one in history[:1] for name in one.names)
    history = [revision for revision in history if not revision.message.startswith(titles)]
    trees = [revision.tree for revision in history]
    return {trees[position] for position in past_reverts(trees)}


def past_reverts(states: Sequence[str | None]) -> Iterator[int]:
    """Walk a history from its newest state, and skip whatever a return to an older one undid.

    Each state that remains is given by the position at which it was first reached.
    """
    oldest = {state: position for position, state in enumerate(states) if state}
    position = 0
    while position < len(states):
        position = oldest.get(states[position] or "", position)
        yield position
        position += 1


def _by_version(history: list[Revision], which: str) -> Revision | None:
    return next(iter(by_version(history, which)), None)


def _commit(registry: Registry, which: Constraint) -> tuple[str, bool] | None:
    """Return the commit that `which` names, and whether it always will, unlike a branch."""
    if not registry.has_history:
        return None
    if which.could_be_commit and (found := registry.find_commit(which)):
        is_out_of_reach = registry.branch_only and not registry.index.position(found)
        return None if is_out_of_reach else (found, True)
    name = which.removeprefix("ref:")
    if registry.tip and name in registry.branch_names:
        return registry.tip, False
    if registry.branch_only or not _REF_NAME.fullmatch(name) or ".." in name:
        return None
    attempts = [(f"refs/tags/{name}", True), (f"refs/heads/{name}", False)]
    if re.fullmatch("[0-9a-f]{40}", name):
        attempts.append((name, True))
    for ref, fixed in attempts:
        try:
            with nullcontext() if registry.offline else cache.locked(registry.cache):
                tip = registry.mirror.tip(ref) if registry.offline else registry.mirror.fetch(ref)
        except MissingRef:
            continue
        if tip:
            return registry.objects.commit(tip).id, fixed
    return None


def _at(registry: Registry, history: list[Revision], commit: str, which: str) -> Revision:
    name, position = history[0].name, registry.index.position(commit)
    if position is None:
        found = _find_in(registry, commit, name, history[0].location)
    else:
        found = next((revision for revision in history if revision.position <= position), None)
    if found is None or found.tree is None:
        raise NotFound(f"{name} does not exist at {which}", f"See `skillsync log {name}`.")
    return found


def _find_in(registry: Registry, commit_id: str, name: str, likely: str | None) -> Revision | None:
    """Find a skill in a commit that is off the branch, where it has no revision number."""
    from skillsync.registry.read import authorship, tree_skills  # they load YAML

    objects, root_name = registry.objects, registry.source.name
    commit = objects.commit(commit_id)
    for path in (one for one in (likely, registry.folder) if one is not None):
        skills = tree_skills.discover(objects, commit.tree, path, root_name)
        named = list({skill.tree: skill for skill in skills if skill.name == name}.values())
        found = [skill for skill in named if skill.path == likely]
        found = found or registry.meant([skill for skill in named if not skill.inner] or named)
        if len(found) > 1:
            raise ambiguous(name, [(registry, skill) for skill in found])
        if found:
            authors, message = authorship.Credits(objects, commit).of(found[0].path)
            return found[0]._replace(
                commit=commit.id, authors=authors, time=commit.time, message=message
            )
    return None
