"""Counting completions and learning from them, off the path of any request.

Each person's completions are studied apart, with that person's key. What comes of them is stored
as their own lessons, and only those that need no review are committed from here.
"""

import queue
import threading
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import copy_context
from typing import Any, NamedTuple

from skillsync.agent import patterns, redaction
from skillsync.agent.edits import Editor
from skillsync.agent.patterns import Exchange
from skillsync.git import commits
from skillsync.git.failures import PushRaced
from skillsync.hosting.gateway import llm_apis
from skillsync.hosting.gateway.agent_cache import AgentCache
from skillsync.hosting.gateway.answers import KEPT_CHARACTERS, Answer
from skillsync.hosting.gateway.completions import CompletionCounts
from skillsync.hosting.gateway.lessons import AgentUser, Lesson
from skillsync.hosting.gateway.llm_apis import Api
from skillsync.registry import cache
from skillsync.registry.write.change import Mode
from skillsync.support import events, locks
from skillsync.support.errors import CacheDamaged, Error, Failure, RemoteError

_SENT_CHARACTERS = 1500
"""Fewer than are kept, so that a credential is still recognised where the cut falls inside it."""
_MAX_EXCHANGES = 10
_QUEUE_SIZE = 32
_SAVE_SECONDS, _RETRY_SECONDS, _PUSH_SECONDS, _SHUTDOWN_SECONDS = 1, 30, 300, 5
_PRUNE_SECONDS = 3600

Post = Callable[[str, dict[str, Any], Mapping[str, str]], bytes]
"""Sends a request to a path of the upstream, with credentials. Raises Error."""


class Completion(NamedTuple):
    user: AgentUser
    person: str | None
    api: Api
    prompt: str
    credentials: Mapping[str, str]
    """The headers that it was sent upstream with, for asking the learning model."""
    keys: frozenset[str]
    """Every key that came or went with the request, to be redacted."""
    studied: bool
    """Whether the agent learns from it."""
    query: str = ""
    """The query of its URL, with the `?`. Some services take their version or key there."""
    answer: str = ""


class Learner:
    """Asks the model and commits lessons in two threads, so that neither delays the other."""

    def __init__(
        self, agents: AgentCache, model: str | None, every: int, post: Post, *, read_only: bool
    ) -> None:
        self._read_only = read_only
        self._agents = agents
        self._model = model
        self._every = every
        self._post = post
        self._counts = CompletionCounts(agents.served.source)
        self._recent: dict[AgentUser, deque[Completion]] = {}
        self._studied = Counter[AgentUser]()
        self._rounds: dict[AgentUser, int] = {}
        self._authors: dict[str, str | None] = {}
        self._batches: queue.Queue[list[Completion]] = queue.Queue(_QUEUE_SIZE)
        self._counts_due: set[str] = set()
        """The agents whose counts are pushed at once, since they have just been studied."""
        self._asking, self._committing = threading.Event(), threading.Event()
        self._pushing = threading.Lock()
        self._dropped = 0
        self._abandoned = False

    def listens_to(self, id: str) -> bool:
        """Tell whether an agent learns from its completions."""
        ready = self._agents.ready.get(id)
        return bool(self._model and ready and ready.agent.definition.settings.learn)

    def completed(self, one: Completion) -> None:
        """Count a completion, and queue its person's recent ones for study if they are due.

        It never waits. When the queue is full, a lesson is dropped and the count is not.
        """
        user = one.user
        total = self._counts.add(user.agent)
        if self._agents.may_edit(user.agent, one.person):
            self._authors[user.agent] = one.person
        if not one.studied:
            return
        recent = self._recent.setdefault(user, deque(maxlen=_MAX_EXCHANGES))
        recent.append(one._replace(prompt=one.prompt[-KEPT_CHARACTERS:]))
        self._studied[user] += 1
        # On an open server the agent's total is its one person's, and that outlasts a restart.
        count = self._studied[user] if one.person else total
        # The Nth itself may have gone to a server with the same data folder.
        if self._rounds.setdefault(user, (count - 1) // self._every) != count // self._every:
            self._rounds[user] = count // self._every
            try:
                self._batches.put_nowait(list(self._recent.pop(user)))
            except queue.Full:
                self._dropped += 1
            self._asking.set()

    @contextmanager
    def running(self) -> Iterator[None]:
        repeat, never = self._agents.served.repeat, threading.Event()
        self._saved_counts()
        repeat("save the counts of completions", self._save, _SAVE_SECONDS, never)
        pins = self._agents.pins
        repeat("forget old conversations", pins.prune, _PRUNE_SECONDS, pins.has_grown)
        if not self._read_only:
            repeat("push the counts of completions", self._push, _PUSH_SECONDS, never)
        if self._model:
            repeat("learn", self._learn, _RETRY_SECONDS, self._asking)
            repeat("commit what was learned", self._commit_due, _RETRY_SECONDS, self._committing)
        try:
            yield
        finally:
            self._shut_down()

    def _shut_down(self) -> None:
        def finish() -> None:
            pushes = [] if self._read_only else [self._commit_due, self._push]
            for job in (self._save, *pushes):
                try:
                    job()
                except (Failure, OSError) as error:
                    events.warn(f"not all that agents counted and learned was stored: {error}")

        last = threading.Thread(target=copy_context().run, args=[finish], daemon=True)
        last.start()
        last.join(_SHUTDOWN_SECONDS)
        self._abandoned = True
        if last.is_alive():
            events.warn("the registry is slow, so counts of completions wait for the next start")

    def _pushed_count(self, id: str, counter: str) -> int:
        ready = self._agents.ready.get(id)
        return ready.agent.profile.completions.get(counter, 0) if ready else 0

    def _save(self) -> None:
        if not self._counts.is_saved:
            self._counts.save(self._pushed_count)

    def _saved_counts(self) -> dict[str, int]:
        """Save and return the counts. One pushed but not saved could be counted twice."""
        with suppress(Failure, OSError):  # the thread that saves reports it
            return self._counts.save(self._pushed_count)
        return {}

    def _learn(self) -> None:
        while not self._batches.empty():
            batch = self._batches.get()
            id, person = batch[-1].user.agent, batch[-1].person
            try:
                found = self._study(batch)
                events.note(f"usable patterns from the completions of {id}: {len(found)}")
            except (Failure, OSError) as error:
                events.warn(f"{id} learned nothing this time: {error}")
            if self._agents.may_edit(id, person):
                self._counts_due.add(id)
            self._committing.set()
            if dropped := self._dropped:
                self._dropped -= dropped
                events.warn(f"learning is behind, and passed over {dropped} of its turns")

    def _study(self, batch: Sequence[Completion]) -> list[str]:
        """Ask the model about one person's completions, and store the patterns that are new."""
        last = batch[-1]
        user, store = last.user, self._agents.lessons
        ready = self._agents.ready.get(user.agent)
        if not (self._model and ready and self.listens_to(user.agent)):
            return []
        own = [lesson.text for lesson in store.lessons_of(user)]
        profile = ready.agent.profile.with_lessons(own)
        text = patterns.question(profile, _redacted_exchanges(batch))
        path, request = llm_apis.question(last.api, self._model, text)
        found = _patterns_in(self._post(path + last.query, request, last.credentials))
        if new := profile.new_among(found):
            store.add(user, last.person, new, accepted=self._skips_review(user))
        return new

    def _skips_review(self, user: AgentUser) -> bool:
        """Tell whether a person's lessons are shared with no review, as on an open server."""
        ready = self._agents.ready.get(user.agent)
        opted_in = ready is not None and ready.agent.definition.settings.auto_accept_lessons
        return user.email is None or opted_in

    def _commit_due(self) -> None:
        """Commit the lessons that need no review, and the counts that are due."""
        with self._pushing:
            due = self._counts_due.copy()
            self._counts_due -= due
            try:
                if self._accepted():
                    with self._agents.lessons.deciding(wait=False):
                        # They are read again, since one may have been dropped before the lock.
                        for user, lessons in self._accepted().items():
                            self._share(user, lessons)
            except locks.Busy:
                self._committing.set()
            for id in due:
                self._push_count(id)

    def _accepted(self) -> dict[AgentUser, list[Lesson]]:
        """Return the lessons to commit. A damaged file is reported when its person calls."""
        found: dict[AgentUser, list[Lesson]] = {}
        lessons, _ = self._agents.lessons.all_lessons()
        for lesson in lessons:
            if lesson.accepted:
                found.setdefault(lesson.user, []).append(lesson)
        return found

    def _share(self, user: AgentUser, lessons: Sequence[Lesson]) -> None:
        """Commit one person's lessons. An outage delays them; a refusal leaves them for review."""
        store, ids = self._agents.lessons, [lesson.id for lesson in lessons]
        if not self._skips_review(user):
            store.require_review(user, ids)
            return
        try:
            committed = self._commit(user.agent, lessons[-1].author, [one.text for one in lessons])
        except (RemoteError, PushRaced, CacheDamaged, OSError) as error:
            events.warn(f"cannot commit what {user.agent} learned: {error}")
        except Error as error:
            store.require_review(user, ids)
            events.warn(f"what {user.agent} learned waits for an editor, at /lessons: {error}")
        else:
            if committed:
                store.remove(user, ids)

    def _push(self) -> None:
        with self._pushing:
            for id in self._saved_counts():
                self._push_count(id)

    def _push_count(self, id: str) -> None:
        total = self._saved_counts().get(id, 0)
        if id in self._agents.ready and total > self._pushed_count(id, self._counts.counter):
            try:
                self._commit(id, self._authors.get(id), [])
            except (Failure, OSError) as error:
                events.warn(f"cannot push the count of {id}'s completions: {error}")

    @cache.self_mending
    def _commit(self, id: str, person: str | None, found: Sequence[str]) -> bool:
        """Commit patterns and the count, as `person` if they are an editor, else as the server.

        Returns False if the server is stopping, since a Git started now would outlive it.
        """
        if self._abandoned:
            return False
        total = self._saved_counts().get(id, 0)
        with commits.acting_for(person if self._agents.may_edit(id, person) else None):
            editor = Editor(self._agents.served.written, id, Mode())
            editor.accumulate(found, self._counts.counter, total)
        with suppress(Failure):  # the commit stands, and the next poll brings it
            self._agents.refresh(offline=True)
        return True


def _patterns_in(response: bytes) -> list[str]:
    """Return the patterns in the learning model's response. Raises Error if it gave no answer."""
    answer = Answer(most=len(response))
    answer.feed(response)
    if answer.has_failed or not answer.is_complete:
        raise Error("the upstream sent an error or no completion", "Check --learn-model.")
    if answer.is_cut and not answer.text.strip():
        raise Error(
            "the model used all its tokens before it answered",
            "Choose a --learn-model that thinks less.",
        )
    return patterns.read(answer.text, cut=answer.is_cut)


def _redacted_exchanges(batch: Sequence[Completion]) -> list[Exchange]:
    """Return the end of each prompt and the start of each answer, without credentials."""
    keys = {key for one in batch for key in one.keys}
    exchanges = []
    for one in batch:
        prompt = redaction.redact(one.prompt, keys)
        answer = redaction.redact(one.answer, keys)
        exchanges.append(Exchange(prompt[-_SENT_CHARACTERS:], answer[:_SENT_CHARACTERS]))
    return exchanges
