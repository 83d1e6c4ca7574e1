"""Resolving the `@WHICH` of a reference: revision, version, range, commit, tag or branch."""

import re
from contextlib import nullcontext
from typing import NamedTuple

from skillsync.git.failures import MissingRef
from skillsync.registry import cache, yanks
from skillsync.registry.read.registry import Registry, ambiguous
from skillsync.registry.revision import Revision
from skillsync.registry.yanks import Yanked
from skillsync.skill.constraint import Constraint
from skillsync.support.errors import NotFound

_REF_NAME = re.compile(r"[^-+\s~^:?*\[\\][^\s~^:?*\[\\]*")


class Match(NamedTuple):
    revision: Revision
    fixed: bool
    """Whether `which` names one revision for good, as a number, a commit or a tag does."""


def choose(registry: Registry, last: Revision, which: Constraint | None) -> Match:
    """The best revision that is not yanked. `last` is the newest entry in the skill's history."""
    first = exactly(registry, last, which)
    yank = registry.yank_of(first.revision)
    if yank is None:
        return first
    usable = registry.usable_history(last)
    if first.fixed or first.revision.number is None:
        other = None
    elif which and _by_version([first.revision], which):
        other = _by_version(usable, which)
    else:
        other = next((one for one in usable if one.position < first.revision.position), None)
    if other is None:
        hint = f"Choose another revision from `skillsync log {last.name}`."
        raise Yanked(yank.explain(first.revision.label), hint)
    return Match(other, False)


def exactly(registry: Registry, last: Revision, which: Constraint | None) -> Match:
    """As `choose`, but blind to yanks."""
    if which is None or which.kind == "any":
        if last.tree is None:
            raise NotFound(
                f"{last.name} was unpublished by {last.author}",
                f"`skillsync log {last.name}` lists the revisions that it had.",
            )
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


def choose_off_branch(registry: Registry, name: str, which: Constraint) -> Match | None:
    """For a skill that the registry's own branch has never held."""
    commit = None if registry.branch_only else _commit(registry, which)
    found = _find_in(registry, commit[0], name, None) if commit else None
    if found and (yank := registry.yank_of(found)):
        raise Yanked(yank.explain(found.label), "Choose another revision.")
    return Match(found, commit[1]) if commit and found else None


def by_version(history: list[Revision], which: str) -> list[Revision]:
    """The newest revision of each label that fits, best first.

    That is by version, except that one which a revert undid is taken only as a last resort.
    """
    labelled = {r.version: r for r in reversed(history) if r.version and r.tree}
    if not labelled:
        return []
    from skillsync.skill import versions

    standing = _not_undone(history)

    def merit(label: str) -> tuple[object, ...]:
        revision, version = labelled[label], versions.parse(label)
        order = version.precedence_key if version else ()
        return versions.spells(which, label), revision.tree in standing, order, revision.position

    fitting = (label for label in labelled if versions.allows(which, label))
    return [labelled[label] for label in sorted(fitting, key=merit, reverse=True)]


def latest_of(history: list[Revision]) -> Revision:
    """The newest release, unless that is a fix to a lower version; a pre-release if no other."""
    if not history[0].version:
        return history[0]
    from skillsync.skill import versions

    released = (
        r for r in history if not (versions.is_prerelease(r.version) and versions.caret(r.version))
    )
    release = next(released, history[0])
    caret = versions.caret(release.version)
    return (_by_version(history, f">={caret[1:]}") if caret else None) or release


def latest(registry: Registry, newest: Revision) -> Revision:
    return latest_of(registry.usable_history(newest) or [newest]) if newest.version else newest


def is_undone(registry: Registry, newest: Revision, tree: str) -> bool:
    """Whether a yank or a revert has taken this content back."""
    return tree not in _not_undone(registry.usable_history(newest))


def compatible(registry: Registry, newest: Revision) -> str | None:
    """The caret range that a bare name stands for, if the skill is labelled."""
    if not newest.version:
        return None
    from skillsync.skill import versions

    return versions.caret(latest(registry, newest).version)


def _not_undone(history: list[Revision]) -> set[str | None]:
    """Return the trees that no revert has undone. What a yank undid returns with its undoing."""
    history = [r for r in history if not r.message.startswith(f"{yanks.TITLE} {r.name} r")]
    oldest = {revision.tree: n for n, revision in enumerate(history) if revision.tree}
    kept, position = set(), 0
    while position < len(history):
        kept.add(tree := history[position].tree)
        position = oldest.get(tree or "", position) + 1
    return kept


def _by_version(history: list[Revision], which: str) -> Revision | None:
    return next(iter(by_version(history, which)), None)


def _commit(registry: Registry, which: Constraint) -> tuple[str, bool] | None:
    if registry.is_plain_folder:
        return None
    if which.could_be_commit and (found := registry.objects.find_commit(which)):
        return (
            None if registry.branch_only and not registry.index.position(found) else (found, True)
        )
    name = which.removeprefix("ref:")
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
    """A commit off the first-parent chain has no revision number."""
    from skillsync.registry.read import authorship, tree_skills  # they load YAML

    objects, root_name = registry.objects, registry.source.name
    commit = objects.commit(commit_id)
    for path in (likely, registry.source.folder):
        node = None if path is None else objects.node(commit.tree, path)
        if path is None or node is None or node.kind != "folder":
            continue
        skills = tree_skills.discover(objects, node.handle, path, root_name)
        found = list({skill.tree: skill for skill in skills if skill.name == name}.values())
        if len(found) > 1:
            raise ambiguous(name, [(registry, skill) for skill in found])
        if found:
            authors, message = authorship.Credits(objects, commit).of(found[0].path)
            return found[0]._replace(
                commit=commit.id, authors=authors, time=commit.time, message=message
            )
    return None
