"""Running the content checks on what a change adds to a registry."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from typing import NamedTuple

from skillsync.git.objects import Commit, Objects
from skillsync.registry import registry_toml
from skillsync.registry.roles import agents, differences
from skillsync.registry.roles.differences import SkillChange
from skillsync.skill import paths
from skillsync.skill.checks import findings
from skillsync.skill.checks.findings import Finding
from skillsync.skill.package import Package
from skillsync.skill.tree import Node
from skillsync.support.errors import BadSkill

_MOST_BYTES = 1 << 24
_MESSAGE = "the message"


class Flagged(NamedTuple):
    folder: str
    """Where an owner can allow it. The finding's file is relative to this."""
    finding: Finding
    commit: str | None = None
    """The commit that holds it, when changing the newest files would not remove it."""

    def __str__(self) -> str:
        found = self.finding._replace(file=paths.join(self.folder, self.finding.file))
        return f"{found} in commit {self.commit[:7]}" if self.commit else str(found)

    def reason(self) -> str:
        """Say what was found and what to do about it."""
        remedy = "rewrite that commit without it" if self.commit else "remove it"
        return (
            f"{self}; {remedy}, or have an owner run `skillsync access allow {self.finding.id} "
            f"--folder {self.folder or '.'} --reason TEXT`"
        )


class ContentScanner:
    """Finds what is new in trees, commits and refs. `load` reads a skill's files, if it can."""

    def __init__(self, objects: Objects, load: Callable[[str], Package | None]) -> None:
        self._objects = objects
        self._load = load
        # A change is asked about as a pair of trees, and then again as a commit.
        self.differences = lru_cache(maxsize=2)(partial(differences.between, objects))
        self._last: dict[tuple[str | None, str], list[Flagged]] = {}

    def in_commits(self, commits: Iterable[Commit]) -> Iterator[Flagged]:
        """Yield the credentials that each commit adds, even if a later commit removes them.

        Hidden text is left out, because it does harm only in a revision that is installed.
        """
        for commit in commits:
            found = [*self.in_message(commit.message), *self._added_by(commit)]
            yield from (one._replace(commit=commit.id) for one in _credentials(found))

    def in_message(self, message: str) -> list[Flagged]:
        """Return the credentials in the message of a commit or a tag."""
        found = findings.scan_file(_MESSAGE, message.encode(errors="replace"))
        return _credentials(Flagged("", finding) for finding in found)

    def in_ref(self, id: str, known: Iterable[str]) -> Iterator[Flagged]:
        """Yield the credentials that a ref would add to the history of the commits `known`."""
        messages, kind, target = self._objects.peel(id)
        found = [one for message in messages for one in self.in_message(message)]
        if kind == "tree":
            found += self.between(None, target)
        elif kind == "blob":
            found += [Flagged("", one) for one in self._in_file(target, Node("file", target))]
        yield from _credentials(found)
        if kind == "commit":
            yield from self.in_commits(self._objects.commits_since(known, target))

    def _added_by(self, commit: Commit) -> list[Flagged]:
        """Return the findings that none of the commit's parents has."""
        parents = [self._objects.commit(parent).tree for parent in commit.parents]
        found = self.between(parents[0] if parents else None, commit.tree)
        for parent in parents[1:]:
            found = [one for one in found if one in self.between(parent, commit.tree)]
        return found

    def between(self, before: str | None, after: str) -> list[Flagged]:
        """Return the findings that the root tree `after` has and `before` has not."""
        if (before, after) not in self._last:
            self._last = {(before, after): self._find_between(before, after)}
        return self._last[before, after]

    def _find_between(self, before: str | None, after: str) -> list[Flagged]:
        changed = self.differences(before, after)
        moved = {change.before for change in changed.skills}
        found = [
            Flagged(change.path, finding)
            for change in changed.skills
            if change.after not in moved
            for finding in self._in_skill(change)
        ]
        return [*found, *self._outside_skills([*changed.others, registry_toml.FILE], before, after)]

    def _outside_skills(
        self, changed: list[str], before: str | None, after: str
    ) -> Iterator[Flagged]:
        """Check an agent's files as a skill's, and any other file for credentials."""
        was = {path: self._objects.node(before, path) for path in changed} if before else {}
        moved = set(was.values())
        for path in dict.fromkeys(changed):
            node, home = self._objects.node(after, path), agents.home_of(path)
            if home is None and node in moved:
                continue
            folder = home or paths.parent(path)
            name = path.removeprefix(f"{folder}/")
            new = self._in_file(name, node)
            known = {one.id for one in self._in_file(name, was.get(path))} if new else set()
            found = [Flagged(folder, finding) for finding in new if finding.id not in known]
            yield from found if home else _credentials(found)

    def _in_skill(self, change: SkillChange) -> list[Finding]:
        found = self._in_package(change.after)
        known = {finding.id for finding in self._in_package(change.before)} if found else set()
        return [finding for finding in found if finding.id not in known]

    def _in_package(self, handle: str | None) -> list[Finding]:
        if handle is None:
            return []
        files = self._load(handle)
        return findings.scan(files) if files is not None else list(self._loosely(handle))

    def _loosely(self, handle: str) -> Iterator[Finding]:
        """Check file by file. A skill that can never be installed can still leak a credential."""
        try:
            for path, node in self._objects.leaves(handle).items():
                yield from self._in_file(path, node)
        except BadSkill:
            return

    def _in_file(self, path: str, node: Node | None) -> list[Finding]:
        is_file = node and node.kind in ("file", "executable")
        if not (node and is_file and self._objects.size(node.handle) < _MOST_BYTES):
            return []
        return findings.scan_file(path, self._objects.read(node.handle))


def _credentials(found: Iterable[Flagged]) -> list[Flagged]:
    return [one for one in found if one.finding.kind == "credential"]
