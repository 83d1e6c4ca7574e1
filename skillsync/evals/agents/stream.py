"""From the lines of JSON that an agent prints to a reply, as far as all agents have it alike."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

from skillsync.evals.agents.agent import Reply
from skillsync.evals.agents.running import Ended
from skillsync.skill import paths
from skillsync.skill.metadata import front_matter

Json = dict[str, Any]
Outcome = Literal["done", "failed", "refused"]

_MOST_CHARACTERS = 400


class Call(NamedTuple):
    """One use of a tool."""

    tool: str
    input: object
    outcome: Outcome
    skills: tuple[str, ...] = ()
    """Those that it loaded, as the agent names them."""
    only_loads: bool = False
    """Whether it was for nothing but loading a skill."""


class Told(NamedTuple):
    """What a stream says."""

    answer: str | None
    """None if it has no final result."""
    error: str | None
    calls: Sequence[Call]
    model: str | None = None
    tokens: int | None = None


Reader = Callable[[list[Json]], Told]
"""Events of another shape may make it raise."""


def reply(ended: Ended, project: Path, read: Reader) -> Reply:
    """Return what an agent's output amounts to."""
    try:
        told = read(list(_events(ended.stdout)))
    except (AttributeError, LookupError, TypeError, ValueError):
        what = ended.failure or "printed something that skillsync cannot read"
        return Reply(transcript=ended.transcript, error=ended.explain(what))
    return Reply(
        answer=told.answer or "",
        transcript=ended.transcript,
        error=_error(ended, told),
        loads=_folders([name for call in told.calls for name in call.skills], project),
        actions=tuple(_line(call, project) for call in told.calls if not call.only_loads),
        refusals=sum(call.outcome == "refused" for call in told.calls),
        model=told.model,
        tokens=told.tokens,
    )


def of_type(events: Sequence[Json], kind: str) -> list[Json]:
    """Return the events of one type, in order."""
    return [event for event in events if event.get("type") == kind]


def skill_call(outcome: Outcome, name: object) -> Call:
    """Return a use of the tool that loads a skill."""
    return Call("skill", name, outcome, (str(name),) if outcome == "done" else (), only_loads=True)


def _events(stdout: str) -> Iterator[Json]:
    # Not `splitlines`, which also splits at characters that JSON leaves unescaped.
    for line in stdout.split("\n"):
        if line.startswith("{"):  # a hook or a plugin may print something else
            yield json.loads(line)


def _error(ended: Ended, told: Told) -> str | None:
    if told.error:
        said = " ".join(told.error.split())[:_MOST_CHARACTERS]
        return f"{ended.failure or 'failed'}: {said}"
    if ended.failure or told.answer is None:
        return ended.explain(ended.failure or "ended with no final result")
    return None


def _folders(names: Sequence[str], project: Path) -> tuple[str, ...]:
    """Return each skill's folder, once. One that is built into the agent keeps its name."""
    copies = sorted(project.glob(f".*/skills/*/{paths.SKILL_FILE}")) if names else []
    known = {}
    for file in copies:
        with suppress(OSError):  # the agent may have done anything to it
            known[str(front_matter.parse(file.read_bytes()).fields.get("name"))] = file.parent.name
    known |= {file.parent.name: file.parent.name for file in copies}
    return tuple(dict.fromkeys(known.get(name, name) for name in names))


def _line(call: Call, project: Path) -> str:
    given = json.dumps(call.input, ensure_ascii=False).replace(f"{project}/", "")
    given = re.sub(rf"{re.escape(str(project))}\b", ".", given)
    return f"{call.tool} {given}" + ("" if call.outcome == "done" else f" ({call.outcome})")
