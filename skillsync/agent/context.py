"""One block of context under a shared budget.

Room is given out in order of priority, so what is cut is cut in reverse. The block is laid out
in another order: what is the same for every prompt first, so that prompt caches keep working.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from skillsync.agent import layers, passages, recall
from skillsync.agent.passages import Passage, Text
from skillsync.agent.roster import Agent

STALE = "its registry cannot be reached, so this context may be out of date"


class Context(NamedTuple):
    text: str
    attributes: dict[str, Text]

    @property
    def tokens(self) -> int:
        return sum(part.tokens for part in self.attributes.values())

    def as_json(self) -> dict[str, Any]:
        parts = {name: {"tokens": p.tokens, "cut": p.cut} for name, p in self.attributes.items()}
        return {"text": self.text, "tokens": self.tokens, "attributes": parts}


class Assembler:
    """Reads and measures once. It can be shared between threads."""

    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        defined = agent.definition
        self._caps = caps = defined.settings.budgets
        self._soul = soul_text(defined.soul)
        self._memory = lru_cache(8)(layers.memory(defined, caps["memory"]).within)
        self._archive = layers.archive(agent, caps["memory"])
        self._skill = lru_cache(32)(lambda shown, room: layers.skill(agent, shown, room))
        self._workspace = lru_cache(32)(layers.Workspace(defined, caps["workspace"]).within)
        self._titles = layers.reference_titles(defined, caps["reference_titles"])
        self._references = layers.references(defined, caps["reference"])

    def build(
        self,
        prompt: str = "",
        troubles: Sequence[str] = (),
        visible: Callable[[str], bool] | None = None,
    ) -> Context:
        """`troubles` are what the caller knows to be degraded. `visible` is asked about skills."""
        words, left = recall.words_of_prompt(prompt), self._caps["total"] - self._soul.tokens

        def take(name: str, fill: Callable[[int], Text], spent: int = 0) -> Text:
            nonlocal left
            part = fill(min(self._caps[name] - spent, left))
            left -= part.tokens
            return part

        shown = tuple(s for s in self.agent.attached if visible is None or visible(s.location))
        memory = take("memory", self._memory)
        found = take(
            "memory", lambda room: self._archive.within(words, room, evidence=1), memory.tokens
        )
        skill = take("skill", lambda room: self._skill(shown, room))
        heartbeat = take("heartbeat", self._heartbeat(troubles).within)
        workspace = take("workspace", self._workspace)
        titles = take("reference_titles", self._titles.within)
        content = take("reference", lambda room: self._references.within(words, room, evidence=2))
        laid_out = (self._soul, memory, skill, workspace, titles, found, content, heartbeat)
        return Context(
            "".join(part.text for part in laid_out).rstrip("\n"),
            {
                "soul": self._soul,
                "memory": memory.then(found),
                "skill": skill,
                "heartbeat": heartbeat,
                "workspace": workspace,
                "reference": titles.then(content),
            },
        )

    def _heartbeat(self, troubles: Sequence[str]) -> Passage:
        reported = self.agent.heartbeat
        causes = [reported.note or "as reported"] * (reported.status != "ok") + list(troubles)
        line = (
            " ".join(f"[Agent Heartbeat] Degraded: {'; '.join(causes)}".split()) if causes else ""
        )
        return Passage("", line, self._caps["heartbeat"])


def soul_text(soul: str) -> Text:
    return passages.whole(f"[Agent Soul]\n{soul.strip()}\n\n" if soul.strip() else "")
