"""One run of an agent's program, and what its ending means."""

import signal
from collections.abc import Mapping, Sequence
from pathlib import Path
from threading import Event
from typing import NamedTuple

from skillsync.runtime import process
from skillsync.skill.contract.schema_json import MAX_BYTES

_MOST_CHARACTERS = 400
_TOO_LONG = f"printed more than {MAX_BYTES >> 20} MiB"


class Ended(NamedTuple):
    stdout: str
    stderr: str
    failure: str | None
    """How it ended, unless that was by itself and with exit code 0."""

    @property
    def transcript(self) -> str:
        return f"{self.stdout}\n[standard error]\n{self.stderr}" if self.stderr else self.stdout

    def explain(self, what: str) -> str:
        """Return `what`, followed by the end of standard error on the same line."""
        said = " ".join(self.stderr.split())[-_MOST_CHARACTERS:]
        return f"{what}: {said}" if said else what


def run(
    arguments: Sequence[str],
    project: Path,
    env: Mapping[str, str],
    prompt: str,
    seconds: float,
    stop: Event,
) -> Ended:
    """Run a program in a project, with the prompt on its standard input."""
    try:
        ended = process.run(arguments, project, env, prompt.encode(errors="replace"), seconds, stop)
    except OSError as error:
        return Ended("", "", f"could not be started ({error.strerror})")
    return Ended(ended.stdout.decode(errors="replace"), ended.stderr, _failure(ended, seconds))


def run_through_file(
    arguments: Sequence[str],
    project: Path,
    env: Mapping[str, str],
    prompt: str,
    seconds: float,
    stop: Event,
) -> Ended:
    """Run a program as `run` does, but have it print to a file beside the project.

    Gemini CLI exits without waiting for a full pipe, and so loses the end of a long answer.
    """
    path = project.with_name("output")
    shell = ("/bin/sh", "-c", 'exec "$@" >"$0"', str(path))
    with path.open("w+b") as file:
        ended = run((*shell, *arguments), project, env, prompt, seconds, stop)
        printed = file.read(MAX_BYTES + 1)
    failure = _TOO_LONG if len(printed) > MAX_BYTES else ended.failure
    return Ended(printed.decode(errors="replace"), ended.stderr, failure)


def _failure(ended: process.CompletedRun, seconds: float) -> str | None:
    if ended.limit == "time":
        return f"reached the --timeout of {seconds:g} s"
    if ended.limit == "output":
        return _TOO_LONG
    if ended.limit:
        return "was interrupted"
    if ended.code < 0:
        return f"was ended by signal {-ended.code} ({signal.strsignal(-ended.code)})"
    return f"failed with exit code {ended.code}" if ended.code else None
