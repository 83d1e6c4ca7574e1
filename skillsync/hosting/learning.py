"""Counting completions and learning from them, off the path of any request."""

import queue
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import copy_context
from typing import Any, NamedTuple

from skillsync.agent import patterns
from skillsync.agent.edits import Editor
from skillsync.agent.patterns import Exchange
from skillsync.agent.profile import LISTS, PATTERNS
from skillsync.git import commits
from skillsync.git.failures import PushRaced
from skillsync.hosting import dialects
from skillsync.hosting.completions import Completions
from skillsync.hosting.crew import Crew
from skillsync.hosting.dialects import Dialect
from skillsync.registry import cache
from skillsync.registry.access import agents
from skillsync.registry.access.roles import Role
from skillsync.registry.write import Mode
from skillsync.support import events
from skillsync.support.errors import Error, RemoteError

KEPT_BYTES = 256 << 10
"""Of a response. Its text is read out of it only if it comes to learning."""
_KEPT_CHARACTERS = 1500
_MOST_EXCHANGES = 10
_QUEUE = 32
_SAVE_SECONDS, _RETRY_SECONDS, _PUSH_SECONDS, _PARTING_SECONDS = 1, 30, 300, 5

Post = Callable[[str, dict[str, Any], Mapping[str, str]], bytes]
"""Sends a request to a path of the upstream, with credentials. Raises Error."""


class Completed(NamedTuple):
    agent: str
    person: str | None
    dialect: Dialect
    prompt: str
    credentials: Mapping[str, str]
    studied: bool
    """Whether the agent learns from it."""
    response: bytes = b""


class Learner:
    """Asking and committing each have a thread, so that neither's host can hold up the other."""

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
        self._rounds: dict[str, int] = {}
        self._authors: dict[str, str | None] = {}
        self._lessons: queue.Queue[list[Completed]] = queue.Queue(_QUEUE)
        self._found: dict[tuple[str, str | None], list[str]] = {}
        """Patterns that wait for their commit, by agent and author."""
        self._asking, self._committing = threading.Event(), threading.Event()
        self._finding, self._pushing = threading.Lock(), threading.Lock()
        self._dropped = 0
        self._abandoned = False

    def listens_to(self, id: str, person: str | None) -> bool:
        """Learning changes the profile, so it needs the role to do that."""
        ready = self._crew.ready.get(id)
        wanted = self._model and ready and ready.agent.definition.settings.learn
        return bool(wanted) and self._may_edit(id, person)

    def completed(self, one: Completed) -> None:
        """Never waits. When the queue is full, a lesson is dropped and the count is not."""
        id, count = one.agent, self._counts.add(one.agent)
        if self._may_edit(id, one.person):
            self._authors[id] = one.person
        if not one.studied:
            return
        recent = self._recent.setdefault(id, deque(maxlen=_MOST_EXCHANGES))
        recent.append(one._replace(prompt=one.prompt[-_KEPT_CHARACTERS:]))
        # The Nth itself may have been a reader's, or that of a server with the same data folder.
        if self._rounds.setdefault(id, (count - 1) // self._every) != count // self._every:
            self._rounds[id] = count // self._every
            try:
                self._lessons.put_nowait(list(self._recent.pop(id)))
            except queue.Full:
                self._dropped += 1
            self._asking.set()

    @contextmanager
    def running(self) -> Iterator[None]:
        repeat, never = self._crew.shelf.repeat, threading.Event()
        self._saved()
        repeat("save the counts of completions", self._save, _SAVE_SECONDS, never)
        if not self._read_only:
            repeat("push the counts of completions", self._push, _PUSH_SECONDS, never)
        if self._model:
            repeat("learn", self._learn, _RETRY_SECONDS, self._asking)
            repeat("commit what was learned", self._keep, _RETRY_SECONDS, self._committing)
        try:
            yield
        finally:
            self._part()

    def _part(self) -> None:
        def finish() -> None:
            for job in (self._save,) if self._read_only else (self._save, self._keep, self._push):
                try:
                    job()
                except (Error, OSError) as error:
                    events.warn(f"not all that agents counted and learned was stored: {error}")

        last = threading.Thread(target=copy_context().run, args=[finish], daemon=True)
        last.start()
        last.join(_PARTING_SECONDS)
        self._abandoned = True
        if last.is_alive():
            events.warn("the registry is slow, so counts of completions wait for the next start")

    def _may_edit(self, id: str, person: str | None) -> bool:
        roles = self._crew.shelf.snapshot.roles
        return person is None or roles.role(person, agents.home(id)) >= Role.EDITOR

    def _pushed(self, id: str, counter: str) -> int:
        ready = self._crew.ready.get(id)
        return ready.agent.profile.completions.get(counter, 0) if ready else 0

    def _save(self) -> None:
        if not self._counts.is_saved:
            self._counts.save(self._pushed)

    def _saved(self) -> dict[str, int]:
        """Only what is on disk is pushed, or a restart could count it twice."""
        with suppress(Error, OSError):  # the thread that saves reports it
            return self._counts.save(self._pushed)
        return {}

    def _learn(self) -> None:
        while not self._lessons.empty():
            lesson = self._lessons.get()
            last, found = lesson[-1], list[str]()
            try:
                found = self._ask(lesson)
                events.note(f"usable patterns from the completions of {last.agent}: {len(found)}")
            except Error as error:
                events.warn(f"{last.agent} learned nothing this time: {error}")
            self._hold((last.agent, last.person), found)
            self._committing.set()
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
        response = self._post(path, request, last.credentials)
        return patterns.read(dialects.answer_of(response), cut=dialects.is_cut(response))

    def _hold(self, whose: tuple[str, str | None], found: Sequence[str]) -> None:
        with self._finding:
            waiting = dict.fromkeys((*self._found.get(whose, ()), *found))
            self._found[whose] = list(waiting)[-LISTS[PATTERNS] :]

    def _keep(self) -> None:
        """Patterns outlast an outage of the Git host, but not a refusal."""
        with self._pushing:
            with self._finding:
                taken, self._found = self._found, {}
            for (id, person), found in taken.items():
                try:
                    self._commit(id, person, found)
                except (Error, OSError) as error:
                    if isinstance(error, RemoteError | PushRaced):
                        self._hold((id, person), found)
                    events.warn(f"cannot commit what {id} learned: {error}")

    def _push(self) -> None:
        with self._pushing:
            for id, total in self._saved().items():
                if id in self._crew.ready and total > self._pushed(id, self._counts.counter):
                    author = self._authors.get(id)
                    try:
                        self._commit(id, author if self._may_edit(id, author) else None, [])
                    except (Error, OSError) as error:
                        events.warn(f"cannot push the count of {id}'s completions: {error}")

    @cache.self_mending
    def _commit(self, id: str, person: str | None, found: Sequence[str]) -> None:
        if self._abandoned:  # a Git started now would outlive the server
            return
        total = self._saved().get(id, 0)
        with commits.acting_for(person):
            editor = Editor(self._crew.shelf.written, id, Mode())
            editor.accumulate(found, self._counts.counter, total)
        self._crew.refresh(offline=True)
