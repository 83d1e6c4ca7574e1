"""Telling whoever installs a skill that it cannot work as it is: few lines for any number."""

import os
import posixpath
import shlex
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from skillsync.git.source import Source
from skillsync.skill import paths
from skillsync.skill.checks import mentions
from skillsync.skill.checks.inspection import Inspection
from skillsync.skill.checks.mentions import Mention
from skillsync.skill.pin import Pin
from skillsync.skill.reference import Reference
from skillsync.support import words
from skillsync.support.errors import Error
from skillsync.workspace.driver.job import Job, Report
from skillsync.workspace.state.targets import Target

_MOST_NAMED = 3
_MOST_OFFERED = 6
Files = dict[str, dict[str, None]]
"""Some paths, in order, for each skill's name."""


class Gaps:
    """Collects the files that arriving skills need and lack, or hold in another encoding."""

    def __init__(self, job: Job, report: Report) -> None:
        self._job = job
        self._report = report
        self._steps = {(step.target, step.name): step for step in report.steps}
        self._paths_of = cache(self._list_paths)
        self._outside: Files = defaultdict(dict)
        self._in_plugin: Files = defaultdict(dict)
        self._in_sibling: Files = defaultdict(dict)
        self._not_utf8: Files = defaultdict(dict)
        self._offered: dict[Source, dict[str, None]] = defaultdict(dict)
        """The skills to offer, by the source that has them."""

    def add(self, pin: Pin, inspected: Inspection, targets: list[Target]) -> None:
        """Look through a revision that is about to be written to `targets`."""
        for path in inspected.not_utf8:
            self._not_utf8[pin.name][path] = None
        for mention in inspected.outside:
            lacking = [target for target in targets if not self._works(mention, target)]
            if mention.is_aside or not lacking:
                continue
            other = self._other_skill(pin, mention)
            if other and not all(self._is_installed(other.name, target) for target in lacking):
                self._in_sibling[pin.name][mention.written] = None
                self._offered[self._source_of(other, pin)][str(other)] = None
                if other.name == mention.sibling:  # installing it is all that the path needs
                    continue
            cause = self._in_plugin if mention.is_in_plugin else self._outside
            cause[pin.name][mention.written] = None

    def warnings(self) -> Iterator[Error]:
        """Yield one warning for each cause."""
        if self._in_sibling:
            yield Error(
                f"another skill's files are needed by {_listed(self._in_sibling)}",
                f"Run {self._commands()}.",
            )
        if self._outside:
            yield Error(
                f"files outside the skill, which are not installed, are needed by "
                f"{_listed(self._outside)}",
                "Ask the author to move them into the skill, or to put a symlink to them there.",
            )
        if self._in_plugin:
            yield Error(
                f"files of a Claude Code plugin, which are not installed, are needed by "
                f"{_listed(self._in_plugin)}",
                "Install the whole plugin with `/plugin` in Claude Code, or ask the author to "
                "move them into the skill.",
            )
        if self._not_utf8:
            yield Error(
                f"agents may misread text that is not UTF-8 in {_listed(self._not_utf8)}",
                "It is installed unchanged; ask the author to save it as UTF-8.",
            )

    def _is_installed(self, name: str, target: Target) -> bool:
        step = self._steps.get((target, name))
        return step.wanted is not None if step else (target.path / name).is_dir()

    def _works(self, mention: Mention, target: Target) -> bool:
        """Return whether a path will lead to something, once the command is done."""
        if mention.is_in_plugin:
            return False
        step = self._steps.get((target, mention.sibling or ""))
        if step is None or not step.changes_disk:
            return os.path.exists(target.path / mention.path.removeprefix("../"))
        inner = "/".join(mention.path.split("/")[2:])
        return step.wanted is not None and inner in self._paths_of(step.wanted)

    def _list_paths(self, pin: Pin) -> set[str]:
        files = self._job.fetcher.prefetch(pin).listing
        return {"", *files, *paths.folders_of(files)}

    def _other_skill(self, pin: Pin, mention: Mention) -> Reference | None:
        """Return the skill of the same registry that a path leads into."""
        name = mention.sibling
        registry = self._job.fetcher.opened(self._report.manifest.parse(pin.registry))
        if registry is None:  # an install from the lock reads no index
            is_skill = mention.path == f"../{name}/{paths.SKILL_FILE}"
            return Reference(name) if name and is_skill else None
        # A plugin keeps its skills in `skills/`, right below its root.
        path = mention.path.replace(mentions.PLUGIN_ROOT, "../..")
        path = posixpath.normpath(paths.join(pin.path, path))
        places = (one for one in (*paths.parents(path), path) if not paths.within(pin.path, one))
        found = next(filter(None, map(registry.index.at, places)), None)
        found = found or next(iter(registry.index.placed(name) if name else ()), None)
        if found is None or found.name == pin.name:
            return None
        has_namesakes = len({one.tree for one in registry.index.placed(found.name)}) > 1
        return Reference(found.name, folder=paths.parent(found.location) if has_namesakes else None)

    def _source_of(self, other: Reference, pin: Pin) -> Source:
        """Return the source of `pin`, without its folder unless the other skill is in that too."""
        source = self._report.manifest.parse(pin.registry)
        if registry := self._job.fetcher.opened(source):
            is_inside = bool(registry.matches(other))
        else:  # it is known only as a sibling
            is_inside = paths.within(paths.parent(pin.path), source.folder)
        return source if is_inside else replace(source, folder="")

    def _commands(self) -> str:
        """Return the commands that install the first few of the skills on offer."""
        flags = ["-g"] if self._job.stored.workspace.is_global else []
        commands, room = [], _MOST_OFFERED
        for source, offered in self._offered.items():
            if names := list(offered)[:room]:
                commands.append(shlex.join(["install", *names, "--from", str(source), *flags]))
                room -= len(names)
        rest = sum(map(len, self._offered.values())) - _MOST_OFFERED
        more = f", and likewise for {rest:,} more" if rest > 0 else ""
        return " and ".join(f"`skillsync {command}`" for command in commands) + more


def _listed(found: Files) -> str:
    """Name the first few skills, each with its first files."""
    most = _MOST_NAMED if len(found) == 1 else 1
    each = (f"{name} ({words.some(files, most)})" for name, files in sorted(found.items()))
    return words.some(each, _MOST_NAMED)
