"""What an eval asks of an agent, and what it gets back."""

from pathlib import Path
from threading import Event
from typing import NamedTuple, Protocol


class Reply(NamedTuple):
    """What an agent did with one prompt. A figure is None if the agent does not report it."""

    answer: str = ""
    transcript: str = ""
    """All that the agent printed."""
    error: str | None = None
    """Why the run says nothing about the skill, such as a crash, a time-out or a rate limit."""
    loads: tuple[str, ...] | None = None
    """The skills that it loaded, in order, by the names of their folders."""
    actions: tuple[str, ...] = ()
    """Its tool calls, one line each, apart from those that only load a skill."""
    refusals: int = 0
    """How many of its tool calls its own permission checks or sandbox refused."""
    model: str | None = None
    tokens: int | None = None


class Agent(Protocol):
    name: str
    """What results call it. It holds no path, argument or credential."""
    model: str | None
    """The model that was asked for, if one was."""

    def fingerprint(self) -> str:
        """Return a text that changes when its earlier replies no longer stand for new ones."""

    def ask(self, prompt: str, project: Path, seconds: float, stop: Event) -> Reply:
        """Run once in `project`, until done, out of time or told to stop. Threads may share it.

        The folder above `project` belongs to this run alone, and is deleted afterwards.
        """
