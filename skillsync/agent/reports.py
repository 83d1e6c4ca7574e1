"""Agents as `--json` and the MCP tools give them."""

from collections.abc import Iterable, Iterator
from typing import Any

from skillsync.agent.roster import Agent, Roster
from skillsync.support import clock


def shown(agent: Agent) -> dict[str, Any]:
    return {
        "id": agent.id,
        **agent.profile.as_json(),
        "heartbeat": agent.heartbeat._asdict(),
        "files": sorted(agent.definition.files),
    }


def listed(roster: Roster, ids: Iterable[str]) -> list[dict[str, Any]]:
    return [{"id": id, **roster.records.profile_or_empty(id).as_json()} for id in ids]


def history(roster: Roster, written: str) -> Iterator[dict[str, Any]]:
    """Yield each version of an agent's profile, newest first."""
    id = roster.find(written)
    for commit, trigger, profile in roster.records.history(id):
        facts = {
            "commit": commit.id,
            "author": commit.author,
            "date": clock.format_time(commit.time),
        }
        yield {"id": id, **profile.as_json(), "trigger": trigger, **facts}
