"""Turning the states of a copy into the registry's next revisions."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from skillsync.registry.forks import carrying
from skillsync.registry.publish import drafts, lfs_publishing, placement
from skillsync.registry.publish.drafts import Draft
from skillsync.registry.read.registry import Registry
from skillsync.registry.revision import Revision
from skillsync.registry.roles import judge, roles
from skillsync.registry.roles.content_scan import Flagged
from skillsync.registry.write import restoring
from skillsync.registry.write.change import PastChange
from skillsync.skill import paths
from skillsync.skill.checks import findings
from skillsync.skill.metadata import relabel
from skillsync.skill.package import Package
from skillsync.support.errors import BadSkill, Error
from skillsync.workspace.importing import finding
from skillsync.workspace.importing.copies import Copy
from skillsync.workspace.importing.states import State


class LeftOut(NamedTuple):
    """An old revision that stays out of the registry."""

    state: State
    reason: str
    only_message: bool = False
    """Whether its files do arrive, under another message, since they are the skill as it is now."""


class Revisions(NamedTuple):
    changes: list[PastChange]
    left_out: list[LeftOut]
    last: Draft


class Builder:
    """Builds revisions for one registry. Content with a finding does not even reach its cache."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._roles = roles.read(registry.policy().table)
        self._scan = cache(findings.scan_file)

    def build(
        self,
        copy: Copy,
        name: str,
        history: Sequence[State],
        places: Sequence[str],
        current: Revision | None,
    ) -> Revisions:
        """Return a change for each state that may be imported. Raises if the newest may not."""
        source = finding.project_of(copy.folder)
        plain_message = f"Import {name}{f' from {source.name}' if source else ''}\n"
        changes, left_out, trees = [], [], [current.tree if current else None]
        for number, state in enumerate(history, 1):
            is_newest = number == len(history)
            try:
                if state.problem:
                    raise BadSkill(state.problem)
                if found := self._in_message(state):
                    if not is_newest:
                        raise BadSkill(found)
                    left_out.append(LeftOut(state, found, only_message=True))
                    state = state._replace(message="")
                files = self._checked(copy, name, state, places[0])
                draft, large = self._draft(copy, name, files, places, current)
            except Error as error:
                if is_newest:
                    raise
                left_out.append(LeftOut(state, error.message))
                continue
            if draft.tree != trees[-1]:
                message = state.message if state.message.strip() else plain_message
                placed = dict.fromkeys(places, draft.tree)
                changes.append(PastChange(placed, message, state.author, large))
                trees.append(draft.tree)
        return Revisions(changes, left_out, draft)

    def _in_message(self, state: State) -> str | None:
        found = self._scan("the message", state.message.encode(errors="replace"))
        flagged = judge.not_allowed((Flagged("", one) for one in found), [self._roles])
        return str(flagged[0]) if flagged else None

    def _checked(self, copy: Copy, name: str, state: State, place: str) -> Package:
        """Return a state's files under the skill's name. Raises BadSkill for a content finding."""
        main = state.files[paths.SKILL_FILE]
        named = relabel.with_name(main.data, name, f"Write `name: {name}` in its SKILL.md.")
        files = state.files | {paths.SKILL_FILE: main._replace(data=named)}
        found = (one for path, file in files.items() for one in self._scan(path, file.data))
        if flagged := judge.not_allowed((Flagged(place, one) for one in found), [self._roles]):
            first = flagged[0].finding
            raise BadSkill(
                str(first),
                f"Remove it from {copy.folder} and import again, or have an owner run "
                f"`skillsync access allow {first.id} --folder {place or '.'} --reason TEXT`.",
            )
        return files

    def _draft(
        self, copy: Copy, name: str, files: Package, places: Sequence[str], current: Revision | None
    ) -> tuple[Draft, dict[str, bytes]]:
        registry, yanks = self._registry, self._registry.known.yanks
        draft = drafts.of_package(copy.folder, name, registry.objects, files)
        draft = carrying.with_record(registry, draft, current)
        placement.check_name(registry, name, draft.tree, places)
        draft, large = lfs_publishing.with_pointers(registry, draft, places, current)
        if yank := yanks.get((name, draft.tree)):
            raise Error(yank.explain("with this content"), "Change it, or undo the yank first.")
        if current and (found := restoring.yanked_in(registry, current, draft.tree, yanks)):
            label, yank = found[0].label, found[1]
            raise Error(
                f"it would bring back all that {name} {label} changed, and {yank.explain(label)}",
                f"Take out what `skillsync diff {name}@{label}` shows, and import again.",
            )
        return draft, large
