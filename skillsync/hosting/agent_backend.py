"""Reading and changing agents through a backend, under the roles on `agents/<id>`."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache

from skillsync.agent import context, definition, roster
from skillsync.agent.context import AssembledContext, Assembler
from skillsync.agent.edits import Editor
from skillsync.agent.roster import Agent, Roster
from skillsync.hosting.backend import SkillBackend
from skillsync.hosting.server_backend import ServerBackend
from skillsync.registry import cache
from skillsync.registry.roles import agents
from skillsync.registry.roles.judge import Refused
from skillsync.registry.write.writer import Mode
from skillsync.support import events
from skillsync.support.errors import Failure


def roster_of(backend: SkillBackend) -> Roster:
    if not isinstance(backend, ServerBackend):
        return roster.open_roster(backend.scope)
    return Roster(
        backend.view,
        backend.agents.records,
        stale=backend.agents.is_stale,
        visible=lambda home: _may_see(backend, home),
    )


@cache.self_mending
def load(backend: SkillBackend, written: str) -> tuple[Agent, Roster]:
    found = roster_of(backend)
    agent = found.load(written)
    for problem in agent.problems:
        events.warn(problem)
    return agent, found


def context_of(backend: SkillBackend, written: str, prompt: str) -> AssembledContext:
    agent, found = load(backend, written)
    slot = _assembler_slot(agent.id, backend.scope.source, backend.scope.person)
    slot[0] = assembler = context.reuse_or_build(agent, slot[0])
    lessons = []
    if isinstance(backend, ServerBackend):
        lessons = backend.agents.own_lessons(backend.agents.user(agent.id, backend.person))
    return assembler.build(prompt, [context.STALE] if found.stale else [], lessons=lessons)


@lru_cache(8)
def _assembler_slot(id: str, registry: str | None, person: str | None) -> list[Assembler | None]:
    """Return a one-item cache. Programs ask before each completion, and agents seldom change."""
    return [None]


@contextmanager
def editing(backend: SkillBackend, written: str, mode: Mode) -> Iterator[Editor]:
    if not isinstance(backend, ServerBackend):
        yield Editor(backend.scope.source, written, mode)
        return
    with backend.writing():
        _check_may_use(backend, definition.checked_id(written))
        yield Editor(backend.served.written, written, mode)
    with suppress(Failure):  # the write stands, and the next poll brings it
        backend.agents.refresh(offline=True)


def agent_of_completion(backend: ServerBackend, claimed: str | None) -> str | None:
    """Return the agent that a completion is for. With tokens, only the token says which."""
    id = definition.checked_id(claimed) if claimed else backend.agent
    if backend.person and id != backend.agent:
        raise Refused(
            f"this token is not for the agent {id}", "See `skillsync token create --agent`."
        )
    if id:
        _check_may_use(backend, id)
    return id


def _check_may_use(backend: ServerBackend, id: str) -> None:
    """Refuse a hidden agent, in the same words whether or not it exists."""
    if not _may_see(backend, agents.home(id)):
        is_own = backend.agent in (None, id)
        cause = "it has no role there" if is_own else f"it is for the agent {backend.agent}"
        raise Refused(
            f"this token cannot use {agents.home(id)}: {cause}", "Ask the registry's owners."
        )


def _may_see(backend: ServerBackend, home: str) -> bool:
    own = backend.agent is None or home == agents.home(backend.agent)
    return own and backend.view.can_see(home)
