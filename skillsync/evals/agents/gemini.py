"""Gemini CLI, which is headless when its input is not a terminal."""

from pathlib import Path

from skillsync.evals.agents import isolation, settings, stream
from skillsync.evals.agents.headless import Dialect
from skillsync.evals.agents.stream import Call, Json, Outcome, Told
from skillsync.integrations import agents

_SKILL_TOOL = "activate_skill"
# Without a terminal, it withdraws each tool that it would have to ask about.
_REFUSALS = ("policy_violation", "tool_not_registered", "path_not_in_workspace")


def _arguments() -> list[str]:
    # The flag replaces the user's own list.
    theirs = settings.table(settings.read(_settings_file()), "tools").get("allowed")
    allowed = [*(theirs if isinstance(theirs, list) else ()), _SKILL_TOOL]
    # It reads a project's skills only if it trusts the folder. This trusts it for one run.
    headless = ["--output-format", "stream-json", "--skip-trust"]
    return [*headless, *(f"--allowed-tools={tool}" for tool in allowed)]


def _settings_file() -> Path:
    return agents.gemini_home() / ".gemini/settings.json"


def _read(events: list[Json]) -> Told:
    outcomes = {one["tool_id"]: _outcome(one) for one in stream.of_type(events, "tool_result")}
    calls = [
        _call(use, outcomes.get(use["tool_id"], "failed"))
        for use in stream.of_type(events, "tool_use")
    ]
    if not (results := stream.of_type(events, "result")):
        return Told(None, None, calls)
    end = results[-1]
    stats = end.get("stats", {})
    # Left to choose, it has a small model pick another, which then does the most.
    used = {name: one["total_tokens"] for name, one in stats.get("models", {}).items()}
    model, tokens = max(used, key=used.__getitem__, default=None), stats.get("total_tokens") or None
    errors = [one for one in stream.of_type(events, "error") if one.get("severity") == "error"]
    if errors or end["status"] != "success":
        cause = end.get("error") or (errors[-1] if errors else {"message": end["status"]})
        return Told(None, cause["message"], calls, model, tokens)
    return Told(_answer(events), None, calls, model, tokens)


def _answer(events: list[Json]) -> str:
    """Return what it said after its last use of a tool, which arrives in pieces."""
    pieces: list[str] = []
    for event in events:
        if event["type"] == "tool_result":
            pieces.clear()
        elif event["type"] == "message" and event["role"] == "assistant":
            pieces.append(event["content"])
    return "".join(pieces)


def _outcome(result: Json) -> Outcome:
    if result["status"] == "success":
        return "done"
    return "refused" if result.get("error", {}).get("type") in _REFUSALS else "failed"


def _call(use: Json, outcome: Outcome) -> Call:
    if use["tool_name"] != _SKILL_TOOL:
        return Call(use["tool_name"], use["parameters"], outcome)
    return stream.skill_call(outcome, use["parameters"].get("name"))


DIALECT = Dialect(
    arguments=_arguments,
    isolate=isolation.for_gemini,
    read=_read,
    configured=lambda: settings.pick(
        _settings_file(), "model", "modelConfigs", "security", "tools"
    ),
    variables=(
        *("GEMINI_MODEL", "GOOGLE_GEMINI_BASE_URL"),
        *("GOOGLE_GENAI_USE_VERTEXAI", "GOOGLE_VERTEX_BASE_URL"),
    ),
)
