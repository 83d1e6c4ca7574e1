"""Codex, as `codex exec` runs it. It loads a skill by reading the file in a shell."""

import re
import shlex

from skillsync.evals.agents import codex_overrides, settings, stream
from skillsync.evals.agents.headless import Dialect
from skillsync.evals.agents.stream import Call, Json, Outcome, Told
from skillsync.integrations import agents

_ARGUMENTS = ("exec", "--json", "--skip-git-repo-check", "--ephemeral")
_NOT_CALLS = ("agent_message", "reasoning", "error", "todo_list")
_NOT_INPUT = ("id", "type", "status", "result", "error")
_OUTCOMES: dict[str, Outcome] = {"completed": "done", "declined": "refused"}
_SANDBOXED = re.compile("Read-only file system|Operation not permitted")
_BETWEEN_COMMANDS = re.compile(r"&&|\|\||[;\n]")
_READ = re.compile(r"\s*(?:\S*/)?(?:cat|sed|head|tail|nl|awk|less|more|bat)\s[^>]*\bSKILL\.md")
_FOLDER = re.compile(r"""([\w-]+)/SKILL\.md""")
_NAME = re.compile(r"""^[\s\d]*name: *["']?(.+?)["']?\s*$""", re.MULTILINE)


def _read(events: list[Json]) -> Told:
    items = [event["item"] for event in stream.of_type(events, "item.completed")]
    calls = [_call(item) for item in items if item["type"] not in _NOT_CALLS]
    if failures := stream.of_type(events, "turn.failed"):
        return Told(None, failures[-1]["error"]["message"], calls)
    if not (turns := stream.of_type(events, "turn.completed")):
        errors = stream.of_type(events, "error")  # it also tells so of each retry
        return Told(None, errors[-1]["message"] if errors else None, calls)
    tokens = sum(turn["usage"]["input_tokens"] + turn["usage"]["output_tokens"] for turn in turns)
    said = stream.of_type(items, "agent_message")
    return Told(said[-1]["text"] if said else None, None, calls, None, tokens or None)


def _call(item: Json) -> Call:
    outcome = _OUTCOMES.get(item.get("status", "completed"), "failed")
    if item["type"] != "command_execution":
        given = {key: value for key, value in item.items() if key not in _NOT_INPUT}
        return Call(item["type"], given, outcome)
    script, output = _script(item["command"]), item["aggregated_output"]
    if outcome == "failed" and _SANDBOXED.search(output):
        outcome = "refused"
    commands = _BETWEEN_COMMANDS.split(script.strip())
    reads = [command for command in commands if _READ.match(command)]
    skills = tuple(name for read in reads for name in _loaded(read, output))
    return Call("shell", {"command": script}, outcome, skills, only_loads=reads == commands)


def _script(command: str) -> str:
    """Return a command without the shell that Codex puts around it."""
    try:
        words = shlex.split(command)
    except ValueError:
        return command
    return words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else command


def _loaded(read: str, output: str) -> list[str]:
    """Return the skills that a read has shown. The exit code may be that of another command."""
    if folders := _FOLDER.findall(read):
        return [one for one in folders if output and f"{one}/SKILL.md: " not in output]
    return _NAME.findall(output)[:1]  # it was run in the skill's own folder


DIALECT = Dialect(
    arguments=lambda: (*_ARGUMENTS, *codex_overrides.arguments()),
    isolate=lambda stand_ins: {},
    read=_read,
    configured=lambda: settings.pick(
        agents.codex_folder() / "config.toml",
        *("model", "model_provider", "model_providers", "model_reasoning_effort"),
        *("openai_base_url", "sandbox_mode", "approval_policy"),
    ),
    variables=("OPENAI_BASE_URL",),
)
