"""The session-start hook: sync for a few seconds at most, and say which revisions are installed."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from skillsync.integrations import briefing
from skillsync.support.errors import Error
from skillsync.workspace.state import location, records
from skillsync.workspace.state.location import Workspace

T = TypeVar("T")

CURRENT = b"current\n"
_SYNC_SECONDS = 3.5
_READ_SECONDS = 1.5


def run(agent: str) -> dict[str, object] | None:
    """Sync, and return what to tell the agent in the form that it expects, if anything."""
    found = _within(_READ_SECONDS, workspaces)
    if not found:
        return None
    current = bool(_within(_SYNC_SECONDS, _sync))
    context = _within(_READ_SECONDS, lambda: briefing.write(found, agent, current=current))
    told: dict[str, object] = {"hookEventName": "SessionStart", "additionalContext": context}
    if agent == "claude":  # Codex drops the whole answer for a key that it does not know
        told["reloadSkills"] = True
    if not context:
        return None
    notice = _within(_READ_SECONDS, _notice)
    return {"hookSpecificOutput": told} | ({"systemMessage": notice} if notice else {})


def workspaces() -> list[Workspace]:
    found = {}
    for workspace in (location.find(), location.find(is_global=True)):
        if workspace.manifest.exists():
            found[workspace.root] = workspace
            # As for cron: where the targets are comes from the record.
            with suppress(Error):
                if (record := records.load(workspace)).targets:
                    found[workspace.root] = record.workspace
    return list(found.values())


def _notice() -> str:
    """Return what the person is still to be told of what is shared, which the agent shows them."""
    from skillsync.workspace.browse import inventory

    return "\n".join(f"skillsync: {text}." for text in inventory.notices())


def _sync() -> bool:
    # It has its own session and none of the agent's pipes, so giving up on it interrupts nothing.
    child = subprocess.Popen(
        [sys.executable, "-X", "utf8", "-P", "-m", "skillsync.integrations.session_sync"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    assert child.stdout
    return os.read(child.stdout.fileno(), len(CURRENT)) == CURRENT


def _within(seconds: float, work: Callable[[], T]) -> T | None:
    """Return the result of `work`, or None if it is late or fails in any way."""
    results: list[T] = []

    def attempt() -> None:
        with suppress(Exception):
            results.append(work())

    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()
    thread.join(seconds)
    return results[0] if results else None
