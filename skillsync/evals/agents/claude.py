"""Claude Code, as `claude --print` runs it."""

from skillsync.evals.agents import isolation, settings, stream
from skillsync.evals.agents.headless import Dialect
from skillsync.evals.agents.stream import Call, Json, Outcome, Told
from skillsync.integrations import agents

_ARGUMENTS = (
    *("--print", "--output-format", "stream-json", "--verbose"),
    *("--no-session-persistence", "--allowedTools=Skill"),
)
_COUNTS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")


def _read(events: list[Json]) -> Told:
    starts = [one for one in stream.of_type(events, "system") if one.get("subtype") == "init"]
    model = starts[0].get("model") if starts else None
    results = stream.of_type(events, "result")
    denied = {one["tool_use_id"] for end in results for one in end.get("permission_denials", ())}
    outcomes: dict[str, Outcome] = {
        block["tool_use_id"]: "failed" if block.get("is_error") else "done"
        for block in _blocks(events, "user", "tool_result")
    }
    calls = [
        _call(use, "refused" if use["id"] in denied else outcomes.get(use["id"], "failed"))
        for use in _blocks(events, "assistant", "tool_use")
    ]
    if not results:
        return Told(None, None, calls, model)
    end = results[-1]
    counts = [one.get(key, 0) for one in end.get("modelUsage", {}).values() for key in _COUNTS]
    tokens = sum(counts) or None
    if end["is_error"] or end["subtype"] != "success":
        error = end.get("result") or " ".join(end.get("errors", ())) or end["subtype"]
        return Told(None, error, calls, model, tokens)
    return Told(end["result"], None, calls, model, tokens)


def _blocks(events: list[Json], role: str, kind: str) -> list[Json]:
    contents = (event["message"]["content"] for event in stream.of_type(events, role))
    return [
        block for one in contents if isinstance(one, list) for block in stream.of_type(one, kind)
    ]


def _call(use: Json, outcome: Outcome) -> Call:
    if use["name"] != "Skill":
        return Call(use["name"], use["input"], outcome)
    return stream.skill_call(outcome, str(use["input"].get("skill")).removeprefix("/"))


DIALECT = Dialect(
    arguments=lambda: _ARGUMENTS,
    isolate=isolation.for_claude,
    read=_read,
    configured=lambda: settings.pick(
        agents.claude_folder() / "settings.json", "model", "effortLevel", "env", "permissions"
    ),
    variables=(
        *("ANTHROPIC_BASE_URL", "ANTHROPIC_MODEL", "CLAUDE_CODE_EFFORT_LEVEL"),
        *(f"ANTHROPIC_DEFAULT_{size}_MODEL" for size in ("HAIKU", "SONNET", "OPUS")),
        *(f"CLAUDE_CODE_USE_{provider}" for provider in ("BEDROCK", "VERTEX", "FOUNDRY")),
    ),
)
