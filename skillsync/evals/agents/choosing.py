"""Which agent a name or a command line stands for. Each one's code is imported on demand."""

import os
import shutil
from collections.abc import Sequence
from importlib import import_module

from skillsync.evals.agents.agent import Agent
from skillsync.support.errors import Error

NAMES = ("claude", "codex", "gemini", "opencode")


def installed() -> list[str]:
    """Return the agents that are on PATH."""
    return [name for name in NAMES if shutil.which(name)]


def named(name: str, model: str | None, arguments: Sequence[str]) -> Agent:
    """Return the agent that is one of `NAMES`, to be run with these further arguments."""
    if not (program := shutil.which(name)):
        raise Error(
            f"the {name} program is not on PATH",
            "Install it, or choose another agent with --agent or --agent-command.",
        )
    from skillsync.evals.agents.headless import Headless

    dialect = import_module(f"{__package__}.{name}").DIALECT
    return Headless(name, os.path.abspath(program), dialect, model, tuple(arguments))


def command(text: str, model: str | None) -> Agent:
    """Return the agent that is this shell command. `model` only labels its results."""
    from skillsync.evals.agents.command import Command

    return Command(text, model)
