"""An agent's context, for a program that calls its model itself."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from skillsync.api.edge import Registry, as_text, public
from skillsync.hosting import agent_backend
from skillsync.hosting.backend import SkillBackend
from skillsync.workspace.browse.browse import Scope


@dataclass(frozen=True, kw_only=True)
class Context:
    text: str = field(repr=False)
    tokens: int
    attributes: Mapping[str, int] = field(hash=False)
    """Each attribute's tokens."""
    cut: tuple[str, ...]
    """The attributes that did not fit whole."""


@public
def context(
    agent: str, prompt: str = "", *, registry: Registry = None, offline: bool = False
) -> Context:
    """Return the block for the system prompt, with what matches `prompt` in the agent's files."""
    built = agent_backend.context_of(SkillBackend(Scope(as_text(registry), offline)), agent, prompt)
    parts = built.attributes.items()
    return Context(
        text=built.text,
        tokens=built.tokens,
        attributes={name: part.tokens for name, part in parts},
        cut=tuple(name for name, part in parts if part.cut),
    )
