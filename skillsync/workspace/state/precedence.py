"""Where each agent looks for skills, and which of two namesakes it loads.

`make test-outside` holds this to the real agents.
"""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from skillsync.workspace.state import location
from skillsync.workspace.state.location import Workspace

_CLAUDES_OWN = "$CLAUDE_CONFIG_DIR"


class Search(NamedTuple):
    places: str
    """The parents of its `skills` folders, the winner first.

    `./X` is in the folder where the session starts. `../X` is there and in each folder above it,
    up to the Git root, the nearest first.
    """
    is_ordered: bool = True
    """If not, no one can tell which of two namesakes is used."""
    settings: str = ""
    """For an unordered one, a folder in the home that shows that this user runs the agent."""


SEARCHES = {
    "claude": Search(f"{_CLAUDES_OWN} ../.claude"),
    # Codex offers the model every namesake.
    "codex": Search("../.codex ../.agents ~/.codex ~/.agents", False, ".codex"),
    "gemini": Search("./.agents ./.gemini ~/.agents ~/.gemini"),
    # opencode reads them all at once, and keeps whichever it finishes last.
    "opencode": Search(
        "../.opencode ../.agents ../.claude ~/.config/opencode ~/.opencode ~/.agents ~/.claude",
        False,
        ".config/opencode",
    ),
    "copilot": Search("../.github ../.agents ../.claude ~/.copilot ~/.agents"),
    "pi": Search("./.pi ../.agents ~/.pi/agent ~/.agents"),
}


class Session:
    """Agents as they would start in one folder."""

    def __init__(self, user: Workspace, start: Path | None, agents: Sequence[str]) -> None:
        """With no `start`, only the user's own folders are looked at."""
        self.agents = agents
        self._claude = user.claude_folder or os.path.expanduser("~/.claude")
        self._bases = {
            "~": [Path.home()],
            ".": [start] if start else [],
            "..": _up_to_git_root(start) if start else [],
        }
        self._folders_at = cache(self._expand)

    def folders(self, agent: str) -> list[Path]:
        """Return the folders that an agent reads, the winner first, with links resolved."""
        places = SEARCHES[agent].places.split()
        return list(dict.fromkeys(one for place in places for one in self._folders_at(place)))

    def rivals(self, target: Path) -> dict[str, list[Path]]:
        """Return, for each agent that reads `target`, the folders whose skills can hide its own."""
        found = {}
        for agent in self.agents:
            if target in (order := self.folders(agent)):
                ahead = order[: order.index(target)] if SEARCHES[agent].is_ordered else order
                found[agent] = [folder for folder in ahead if folder != target]
        return found

    def _expand(self, place: str) -> list[Path]:
        if place == _CLAUDES_OWN:
            return [Path(os.path.realpath(f"{self._claude}/skills"))]
        where, _, name = place.partition("/")
        return [Path(os.path.realpath(f"{base}/{name}/skills")) for base in self._bases[where]]


def agents_to_check() -> list[str]:
    """Return the agents whose view counts here. One with no order counts only if it is used."""
    return [name for name, one in SEARCHES.items() if (Path.home() / one.settings).is_dir()]


def _up_to_git_root(start: Path) -> list[Path]:
    """Return `start` and the folders above it in its repository, never as far as the home."""
    root = location.checkout_around(start) or start
    return [folder for folder in (start, *start.parents) if folder.is_relative_to(root)]
