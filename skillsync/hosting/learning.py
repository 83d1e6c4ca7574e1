"""Counting completions and learning from them, off the path of any request."""

import queue
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from skillsync.agent import patterns
from skillsync.agent.edits import Editor
from skillsync.agent.patterns import Exchange
from skillsync.git import commits
from skillsync.hosting import dialects
from skillsync.hosting.completions import Completions
from skillsync.hosting.crew import Crew
from skillsync.hosting.dialects import Dialect
from skillsync.registry import cache
from skillsync.registry.access import agents
from skillsync.registry.access.roles import Role
from skillsync.registry.write import Mode
from skillsync.support import events
from skillsync.support.errors import Error

KEPT_BYTES = 256 << 10
"""Of a response. Its text is read out of it only if it comes to learning."""
_KEPT_CHARACTERS = 1500
_MOST_EXCHANGES = 10
_QUEUE = 32
_SAVE_SECONDS, _PUSH_SECONDS = 1, 300

Post = Callable[[str, dict[str, Any], Mapping[str, str]], bytes]
"""Sends a request to a path of the upstream, with credentials. Raises Error."""


class Completed(NamedTuple):
    agent: str
    person: str | None
    dialect: Dialect
    prompt: str
    response: bytes
    credentials: Mapping[str, str]


class Learner:
    def __init__(
        self, crew: Crew, model: str | None, every: int, post: Post, *, read_only: bool
    ) -> None:
        self._read_only = read_only
        self._crew = crew
        self._model = model
        self._every = every
        self._post = post
        self._counts = Completions(crew.shelf.source)
        self._recent: dict[str, deque[Completed]] = {}
        self._authors: dict[str, str | None] = {}
        self._lessons: queue.Queue[list[Completed]] = queue.Queue(_QUEUE)
        self._due = threading.Event()
        self._pushing = threading.Lock()
        self._dropped = 0

    def listens_to(self, id: str, person: str | None) -> bool:
        """Learning changes the profile, so it needs the role to do that."""
        ready = self._crew.ready.get(id)
        wanted = self._model and ready and ready.agent.definition.settings.learn
        return bool(wanted) and self._may_edit(id, person)

    def completed(self, one: Completed) -> None:
        """Never waits. When the queue is full, a lesson is dropped and the count is not."""
        count = self._counts.add(one.agent)
        if self._may_edit(one.agent, one.person):
            self._authors[one.agent] = one.person
        if not self.listens_to(one.agent, one.person):
            return
        recent = self._recent.setdefault(one.agent, deque(maxlen=_MOST_EXCHANGES))
        recent.append(one._replace(prompt=one.prompt[-_KEPT_CHARACTERS:]))
        if count % self._every == 0:
            try:
                self._lessons.put_nowait(list(self._recent.pop(one.agent)))
            except queue.Full:
                self._dropped += 1
            self._due.set()

    @contextmanager
    def running(self) -> Iterator[None]:
        shelf = self._crew.shelf
        with suppress(Error, OSError):  # the thread that saves reports it
            self._counts.save(self._pushed)
        shelf.repeat("save the counts of completions", self._save, _SAVE_SECONDS, threading.Event())
        shelf.repeat("push the counts of completions", self._push, _PUSH_SECONDS, threading.Event())
        shelf.repeat("learn", self._learn, 1, self._due)
        try:
            yield
        finally:
            try:
                self._push()
            except (Error, OSError) as error:
                events.warn(f"some counts of completions wait for the next start: {error}")

    def _may_edit(self, id: str, person: str | None) -> bool:
        roles = self._crew.shelf.snapshot.roles
        return person is None or roles.role(person, agents.home(id)) >= Role.EDITOR

    def _pushed(self, id: str, counter: str) -> int:
        ready = self._crew.ready.get(id)
        return ready.agent.profile.completions.get(counter, 0) if ready else 0

    def _save(self) -> None:
        if not self._counts.is_saved:
            self._counts.save(self._pushed)

    def _push(self) -> None:
        failures = []
        for id, total in self._counts.save(self._pushed).items():
            if (
                not self._read_only
                and id in self._crew.ready
                and total > self._pushed(id, self._counts.counter)
            ):
                try:
                    self._commit(id, self._authors.get(id), [])
                except Error as error:
                    failures.append(error)
        if failures:
            raise failures[0]

    def _learn(self) -> None:
        while not self._lessons.empty():
            lesson = self._lessons.get()
            last, found = lesson[-1], list[str]()
            try:
                found = self._ask(lesson)
            except Error as error:
                events.warn(f"{last.agent} learned nothing this time: {error.message}")
            self._commit(last.agent, last.person, found)
        if dropped := self._dropped:
            self._dropped -= dropped
            events.warn(f"learning is behind, and passed over {dropped} of its turns")

    def _ask(self, lesson: Sequence[Completed]) -> list[str]:
        last = lesson[-1]
        if not (self._model and self.listens_to(last.agent, last.person)):
            return []
        exchanges = [
            Exchange(one.prompt, dialects.answer_of(one.response)[:_KEPT_CHARACTERS])
            for one in lesson
        ]
        text = patterns.question(self._crew.ready[last.agent].agent.profile, exchanges)
        path, request = dialects.question(last.dialect, self._model, text)
        return patterns.read(dialects.answer_of(self._post(path, request, last.credentials)))

    @cache.self_mending
    def _commit(self, id: str, person: str | None, found: Sequence[str]) -> None:
        with self._pushing, commits.acting_for(person):
            total = self._counts.save(self._pushed).get(id, 0)
            editor = Editor(self._crew.shelf.written, id, Mode())
            editor.accumulate(found, self._counts.counter, total)
            self._crew.refresh(offline=True)
