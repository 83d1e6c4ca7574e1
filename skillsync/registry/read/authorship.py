"""Who wrote a revision, and what they said of it."""

import re
from functools import cached_property
from typing import NamedTuple

from skillsync.git.objects import Commit, Objects

REQUEST_TRAILER = "Skillsync-Request"
_PUSHER_TRAILER = "Skillsync-Pushed-By"
_CO_AUTHOR = re.compile(r"^co-authored-by: *(\S[^<\n]*<[^<>\n]*>)", re.IGNORECASE | re.MULTILINE)
_REQUEST = re.compile(rf"^{REQUEST_TRAILER}: ([0-9a-f]+) ([0-9a-f]+)$", re.MULTILINE)
_PUSHER = re.compile(rf"^{_PUSHER_TRAILER}: (\S+)$", re.MULTILINE)
_LONGEST_MESSAGE = 4000


class Credit(NamedTuple):
    authors: tuple[str, ...]
    message: str


class Credits:
    """Who made each change of one first-parent commit. A merge credits those it merged."""

    def __init__(self, objects: Objects, commit: Commit) -> None:
        self._objects = objects
        self._commit = commit
        self.quoted: list[tuple[str | None, str]] = []
        """The trees before and after each merged commit whose subject `of` has given out."""

    def of(self, *places: str) -> Credit:
        steps = [
            (commit, before)
            for commit, before in self._merged
            if any(self._changed(commit.tree, before, place) for place in places)
        ]
        work = [commit for commit, _ in steps]
        if not work:
            return self._own
        message = self._own.message
        if message.startswith("Merge"):
            message = "; ".join(dict.fromkeys(_message(c).partition("\n")[0] for c in work))
            self.quoted += [(before, commit.tree) for commit, before in steps]
        return Credit(_authors(work), message[:_LONGEST_MESSAGE])

    def requests(self) -> list[tuple[str, str]]:
        """Return the key and fingerprint of each publish request that this commit answered."""
        return _REQUEST.findall(self._commit.message)

    def pusher(self) -> str | None:
        """Return whom a team server authenticated. Its line is last, after any that was typed."""
        named: list[str] = _PUSHER.findall(self._commit.message)
        return named[-1] if named else None

    @cached_property
    def _own(self) -> Credit:
        return Credit(_authors([self._commit]), _message(self._commit))

    @cached_property
    def _merged(self) -> list[tuple[Commit, str | None]]:
        if len(self._commit.parents) < 2:
            return []
        return [
            (commit, self._objects.commit(commit.parents[0]).tree if commit.parents else None)
            for commit in _reworded(self._objects.merged_in(self._commit))
        ]

    def _changed(self, tree: str, before: str | None, place: str) -> bool:
        return self._objects.node(tree, place) != (before and self._objects.node(before, place))


def with_pusher(message: str, email: str) -> str:
    """Return a commit's message with the trailer that says who was authenticated."""
    gap = "\n" if _REQUEST.search(message) else "\n\n"
    return f"{message.rstrip()}{gap}{_PUSHER_TRAILER}: {email}\n"


def without_trailer(message: str) -> str:
    """Return a commit's message as its author wrote it."""
    return _PUSHER.sub("", _REQUEST.sub("", message)).strip()


def _reworded(commits: list[Commit]) -> list[Commit]:
    """Give a change its last message, if its author's later commits changed nothing else."""
    if len({(commit.tree, commit.author) for commit in commits}) != 1:
        return commits
    return [commits[0]._replace(message=commits[-1].message), *commits[1:]]


def _authors(commits: list[Commit]) -> tuple[str, ...]:
    written = [commit.author for commit in commits]
    helped = [name for commit in commits for name in _CO_AUTHOR.findall(commit.message)]
    return tuple(dict.fromkeys(written + helped))


def _message(commit: Commit) -> str:
    return without_trailer(commit.message)[:_LONGEST_MESSAGE]
