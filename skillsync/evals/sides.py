"""What an eval compares: a folder or a revision, with the skills that it requires."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from skillsync.git.hosts import source_syntax
from skillsync.registry import config, trust
from skillsync.registry.forks import carrying
from skillsync.registry.publish import drafts, lfs_publishing, placement
from skillsync.registry.publish.receipts import Receipts
from skillsync.registry.publish.selection import Selector
from skillsync.registry.read.pool import NoRegistry, registry_for
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.registry.solver import solving
from skillsync.registry.solver.installable import PublishedTogether
from skillsync.skill import folder, package, paths, reference, requirements, tree
from skillsync.skill.package import Package
from skillsync.support import events, words
from skillsync.support.errors import BadSkill, Error, UsageError
from skillsync.workspace.browse import browse
from skillsync.workspace.browse.browse import Scope
from skillsync.workspace.commands import publishing
from skillsync.workspace.resolve import subscriptions

NO_SKILL = "none"


class Side(NamedTuple):
    name: str
    label: str
    tree: str
    registry: Registry
    """Where it is published, or would be."""
    is_in_registry: bool
    """Whether the registry holds this content, as a revision or on a branch."""
    files: Package
    """Its own files, with its evals even if those are not published."""
    skills: Mapping[str, Package]
    """It and all that it requires, as they would be installed."""


class Sides:
    """Finds the sides of one eval, asking each registry once."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self.pool = browse.pool(offline=scope.offline, stale_ok=False)

    def find(self, typed: str) -> Side:
        """Return a folder, the user's edit of an installed skill, or a revision."""
        if os.path.exists(typed) and (folders := folder.discover(Path(typed))):
            if len(folders) > 1:
                raise UsageError(
                    f"{typed} holds {words.count(len(folders), 'skill')}",
                    f"Name one, as in `skillsync eval {folders[0]}`.",
                )
            return self._draft(folders[0])
        if typed == ".":
            raise UsageError("there is no SKILL.md here", "Name a skill, or its folder.")
        if edited := publishing.edited_copy(typed):
            return self._draft(edited)
        return self._published(*browse.lookup(self.pool, self._scope, typed))

    def baseline(self, candidate: Side, against: str | None) -> Side | None:
        """Return what `against` names, or else the published revision. None is no skill."""
        registry = candidate.registry
        if against == NO_SKILL:
            return None
        if against and re.fullmatch(r"r\d+", against):
            wanted = reference.parse(f"{candidate.name}@{against}")
            found = browse.resolve_even_if_yanked(self.pool, wanted, registry.source)
            return self._published(*found)
        if against:
            return self.find(against)
        if (current := _current(registry, candidate)) is None:
            return None
        stages = browse.stages(registry)
        usable = registry.usable_history(current)
        newest = next((one for one in usable if stages.of(one).name != "halted"), None)
        return self._published(registry, newest) if newest else None

    def _published(self, registry: Registry, revision: Revision) -> Side:
        name, label = revision.name, f"{revision.name} {revision.label}"
        if reason := trust.reason_untrusted(self.pool, registry.source, name, revision.tree):
            events.warn(f"the agent may run the code of {label}, and {reason}")
        needed = solving.closure(registry, revision)
        skills = {one: registry.package(chosen) for one, chosen in needed.items()}
        return Side(name, label, revision.tree or "", registry, True, skills[name], skills)

    def _draft(self, place: Path) -> Side:
        registry = self._registry_of(place)
        revision, files = _read(registry, place)
        name, tree_id = revision.name, revision.tree or ""
        proposed = [sent for sent, _ in Receipts(registry).proposed(place)]
        is_in_registry = bool(registry.with_tree(name, tree_id)) or tree_id in proposed
        skills = _with_dependencies(registry, place, revision, files)
        with_evals = Selector(include=[paths.EVALS]).read(place).files
        return Side(name, str(place), tree_id, registry, is_in_registry, with_evals, skills)

    def _registry_of(self, place: Path) -> Registry:
        """Open the registry that was named, or that a folder came from, or else the default."""
        pool = self.pool
        if self._scope.source:
            return pool.open(pool.source(self._scope.source))
        if installed := drafts.intact_marker(place, place.resolve().name):
            return pool.open(source_syntax.parse(installed.pin.registry, Path.cwd()))
        try:
            return pool.open(pool.default())
        except NoRegistry:
            return registry_for(config.personal(), config.PERSONAL)  # as yet empty


def neighbours(registry: Registry, collection: str | None) -> dict[str, Package]:
    """Return the SKILL.md of each skill of a registry or collection, which is all that competes."""
    skills = (
        subscriptions.in_collection(registry, collection) if collection else registry.on_offer()
    )
    found = {}
    for skill in events.track("Reading the other skills", skills):
        if skill.tree and skill.is_usable(registry.known.yanks):
            registry.objects.need_files(skill.tree)
            try:
                files = folder.mend(tree.load(registry.objects, skill.tree))[0]
            except BadSkill as error:
                events.warn(f"left out {registry.describe(skill)}: {error.message}")
                continue
            found[skill.name] = {paths.SKILL_FILE: files[paths.SKILL_FILE]}
    return found


def _current(registry: Registry, candidate: Side) -> Revision | None:
    """Return the candidate's published skill. Among namesakes, it is one that has had its tree."""
    held = registry.skills(registry.current_name(candidate.name))
    own = [one for one in held if candidate.tree in {old.tree for old in registry.history(one)}]
    meant = registry.meant(own or held)
    if len(meant) > 1:
        example = reference.for_place(meant[0].location, candidate.name)
        raise Error(
            f"{registry.name} has {len(meant)} skills named {candidate.name}",
            f"Say which is the baseline, as in `--against {registry.name}:{example}`.",
        )
    return meant[0] if meant else None


def _read(registry: Registry, place: Path) -> tuple[Revision, Package]:
    """Read a folder, and return it as the revision that a publish would make of it."""
    selector, objects = Selector(), registry.objects
    skill = selector.read(place)
    if problem := skill.summary.fatal(str(place / (package.skill_file(skill.files) or ""))):
        raise BadSkill(problem.rstrip("."), "Mend that and run the eval again.")
    name = skill.summary.name
    held = registry.skills(name)
    current = held[0] if len(held) == 1 else None
    if current and current.tree:
        objects.need_files(current.tree)
        published = objects.leaves(current.tree).items()
        skill = selector.read(place, {path: node.kind == "executable" for path, node in published})
    files = skill.mended()[0]
    draft = carrying.with_record(registry, drafts.of_package(place, name, objects, files), current)
    places = current.locations if current else [placement.new_place(registry, name, None)]
    draft = lfs_publishing.with_pointers(registry, draft, places, current)[0]
    if current and drafts.same_content(draft, objects, current.tree or ""):
        return current, files
    return draft.as_revision(places[0], registry.next_number(current), ""), files


def _with_dependencies(
    registry: Registry, place: Path, revision: Revision, files: Package
) -> dict[str, Package]:
    """Return a draft with all that it requires, taken first from the folders beside it."""
    local = {revision.name: (revision, files)}

    def requires(name: str) -> tuple[str, ...]:
        beside = place.resolve().parent / name
        is_draft = (beside / paths.SKILL_FILE).exists() and not drafts.is_managed(beside)
        if is_draft and name not in local:
            local[name] = _read(registry, beside)
            if local[name][0] not in registry.skills(name):
                events.note(f"{name} is taken from {beside}, which is not as it is published")
        known = [local[name][0]] if name in local else registry.skills(name)
        return tuple(written for one in known for written in one.traits.requires)

    requirements.reach([revision.name], requires)
    needed = PublishedTogether(registry, [one for one, _ in local.values()]).closure(revision.name)
    on_disk = {one.tree: content for one, content in local.values()}
    chosen = {**needed, revision.name: revision}
    return {name: on_disk.get(one.tree) or registry.package(one) for name, one in chosen.items()}
