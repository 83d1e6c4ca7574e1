"""Reading and changing agents for whoever is at a desk, under the roles on `agents/<id>`."""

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


def roster_of(desk: SkillBackend) -> Roster:
    if not isinstance(desk, ServerBackend):
        return roster.of(desk.scope)
    return Roster(
        desk.view,
        desk.crew.records,
        stale=desk.crew.is_stale,
        visible=lambda home: _may_see(desk, home),
    )


@cache.self_mending
def load(desk: SkillBackend, written: str) -> tuple[Agent, Roster]:
    found = roster_of(desk)
    agent = found.load(written)
    for problem in agent.problems:
        events.warn(problem)
    return agent, found


def context_of(desk: SkillBackend, written: str, prompt: str) -> AssembledContext:
    agent, found = load(desk, written)
    last = _last(agent.id, desk.scope.source, desk.scope.person)
    last[0] = assembler = context.prepared(agent, last[0])
    lessons = []
    if isinstance(desk, ServerBackend):
        lessons = desk.crew.own_lessons(desk.crew.user(agent.id, desk.person))
    return assembler.build(prompt, [context.STALE] * found.stale, lessons=lessons)


@lru_cache(8)
def _last(id: str, registry: str | None, person: str | None) -> list[Assembler | None]:
    """A program asks before each of its completions, and the agent has seldom changed."""
    return [None]


@contextmanager
def editing(desk: SkillBackend, written: str, mode: Mode) -> Iterator[Editor]:
    if not isinstance(desk, ServerBackend):
        yield Editor(desk.scope.source, written, mode)
        return
    with desk.writing():
        _check(desk, definition.checked_id(written))
        yield Editor(desk.shelf.written, written, mode)
    with suppress(Failure):  # the write stands, and the next poll brings it
        desk.crew.refresh(offline=True)


def calling(desk: ServerBackend, claimed: str | None) -> str | None:
    """The agent that a completion is for. With tokens, only the token says which."""
    id = definition.checked_id(claimed) if claimed else desk.agent
    if desk.person and id != desk.agent:
        raise Refused(
            f"this token is not for the agent {id}", "See `skillsync token create --agent`."
        )
    if id:
        _check(desk, id)
    return id


def _check(desk: ServerBackend, id: str) -> None:
    """It says the same whether or not there is such an agent."""
    if not _may_see(desk, agents.home(id)):
        cause = (
            f"it is for the agent {desk.agent}"
            if desk.agent not in (None, id)
            else "it has no role there"
        )
        raise Refused(
            f"this token cannot use {agents.home(id)}: {cause}", "Ask the registry's owners."
        )


def _may_see(desk: ServerBackend, home: str) -> bool:
    own = desk.agent is None or home == agents.home(desk.agent)
    return own and (desk.view.visible is None or desk.view.visible(home))
