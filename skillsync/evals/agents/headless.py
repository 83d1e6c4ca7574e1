"""A known agent, run without a terminal, that prints what it does as lines of JSON."""

import json
import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from threading import Event, Lock
from typing import NamedTuple

from skillsync.evals.agents import isolation, running, stream
from skillsync.evals.agents.agent import Reply
from skillsync.support import folders
from skillsync.support.errors import Error

_START_SECONDS = 60


class Dialect(NamedTuple):
    """What differs between agents."""

    arguments: Callable[[], Sequence[str]]
    """Those that make it headless. The model's and the user's follow."""
    isolate: isolation.Isolate
    """Returns the variables that keep the user's skills from a run."""
    read: stream.Reader
    configured: Callable[[], object]
    """Returns what its settings say of the model and its provider."""
    variables: tuple[str, ...]
    """Those that choose a model or a provider."""
    warm_up: Sequence[str] = ()
    """The arguments of a command that must have ended before several runs start together."""


class Headless:
    def __init__(
        self, name: str, program: str, dialect: Dialect, model: str | None, extra: Sequence[str]
    ) -> None:
        self.name, self.model = name, model
        self._program, self._dialect, self._extra = program, dialect, extra
        self._warming = Lock()
        self._needs_warming = bool(dialect.warm_up)

    def fingerprint(self) -> str:
        variables = [os.environ.get(name) for name in self._dialect.variables]
        configured = json.dumps(self._dialect.configured(), sort_keys=True, default=str)
        return folders.key(self.name, self._version, self.model, self._extra, variables, configured)

    def ask(self, prompt: str, project: Path, seconds: float, stop: Event) -> Reply:
        model = ("--model", self.model) if self.model else ()
        arguments = (self._program, *self._dialect.arguments(), *model, *self._extra)
        with isolation.environment(project, self._dialect.isolate) as env:
            self._warm_up(project, env, stop)
            ended = running.run_through_file(arguments, project, env, prompt, seconds, stop)
        reply = stream.reply(ended, project, self._dialect.read)
        return reply._replace(model=reply.model or self.model)

    def _warm_up(self, project: Path, env: Mapping[str, str], stop: Event) -> None:
        """Run the dialect's warm-up once. If it fails, the run that follows will say why."""
        with self._warming:
            if self._needs_warming:
                arguments = (self._program, *self._dialect.warm_up)
                running.run(arguments, project, env, "", _START_SECONDS, stop)
                self._needs_warming = False

    @cached_property
    def _version(self) -> str:
        folder = Path(tempfile.gettempdir())
        asked = (self._program, "--version")
        ended = running.run(asked, folder, os.environ, "", _START_SECONDS, Event())
        if ended.failure:
            raise Error(
                ended.explain(f"`{self.name} --version` {ended.failure}"),
                f"Check that {self.name} works, or install it again.",
            )
        return ended.stdout.strip()
