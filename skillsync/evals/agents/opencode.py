"""opencode, as `opencode run` runs it."""

from skillsync.evals.agents import isolation, settings, stream
from skillsync.evals.agents.headless import Dialect
from skillsync.evals.agents.stream import Call, Json, Outcome, Told
from skillsync.integrations import agents

# With no title, it pays a model to think of one.
_ARGUMENTS = ("run", "--format", "json", "--title", "skillsync")
_REFUSALS = ("The user rejected permission", "The user has specified a rule")


def _read(events: list[Json]) -> Told:
    calls = [_call(event["part"]) for event in stream.of_type(events, "tool_use")]
    steps = [event["part"] for event in stream.of_type(events, "step_finish")]
    tokens = sum(_tokens(step["tokens"]) for step in steps) or None
    if errors := stream.of_type(events, "error"):
        error = errors[-1]["error"]
        return Told(
            None, error.get("data", {}).get("message") or error["name"], calls, None, tokens
        )
    if not steps or events[-1]["type"] != "step_finish" or steps[-1]["reason"] != "stop":
        return Told(None, None, calls, None, tokens)
    parts = (event["part"] for event in stream.of_type(events, "text"))
    said = [part["text"] for part in parts if part["messageID"] == steps[-1]["messageID"]]
    return Told("\n".join(said), None, calls, None, tokens)


def _tokens(counts: Json) -> int:
    return int(counts["input"] + counts["output"] + counts["reasoning"]) + sum(
        counts["cache"].values()
    )


def _call(part: Json) -> Call:
    state = part["state"]
    outcome: Outcome = "done"
    if state["status"] != "completed":
        outcome = "refused" if state.get("error", "").startswith(_REFUSALS) else "failed"
    if part["tool"] == "skill":
        return stream.skill_call(outcome, state["input"].get("name"))
    if part["tool"] == "invalid" and "unavailable tool" in state["input"].get("error", ""):
        return Call(state["input"]["tool"], {}, "refused")  # a denied tool is withdrawn
    return Call(part["tool"], state["input"], outcome)


def _configured() -> object:
    folder = agents.config_home() / "opencode"
    files = sorted(folder.glob("*.json*"))
    picked = (settings.pick(file, "model", "provider", "agent", "permission") for file in files)
    return [values for values in picked if any(values)]


DIALECT = Dialect(
    arguments=lambda: _ARGUMENTS,
    isolate=isolation.for_opencode,
    read=_read,
    configured=_configured,
    variables=(
        *("OPENCODE_CONFIG", "OPENCODE_CONFIG_CONTENT", "OPENCODE_CONFIG_DIR"),
        *("OPENCODE_PERMISSION", "ANTHROPIC_BASE_URL", "OPENAI_BASE_URL"),
    ),
    # Two that create or upgrade its database at once collide. Runs share it, since it has logins.
    warm_up=("db", "select 1"),
)
