"""Loading an agent through a backend, and assembling its context."""

from functools import lru_cache

from skillsync.agent import context
from skillsync.agent.context import AssembledContext, Assembler
from skillsync.agent.roster import Agent, Roster
from skillsync.hosting.backend import SkillBackend
from skillsync.registry import cache
from skillsync.support import events


@cache.self_mending
def load(backend: SkillBackend, written: str) -> tuple[Agent, Roster]:
    found = backend.roster()
    agent = found.load(written)
    for problem in agent.problems:
        events.warn(problem)
    return agent, found


def context_of(backend: SkillBackend, written: str, prompt: str) -> AssembledContext:
    agent, found = load(backend, written)
    slot = _assembler_slot(agent.id, backend.scope.source, backend.scope.person)
    slot[0] = assembler = context.reuse_or_build(agent, slot[0])
    lessons = backend.own_lessons(agent.id)
    return assembler.build(prompt, [context.STALE] if found.stale else [], lessons=lessons)


@lru_cache(8)
def _assembler_slot(id: str, registry: str | None, person: str | None) -> list[Assembler | None]:
    """Return a one-item cache. Programs ask before each completion, and agents seldom change."""
    return [None]
