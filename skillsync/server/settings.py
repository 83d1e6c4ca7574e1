"""How a team server was asked to run."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, kw_only=True)
class Settings:
    host: str
    port: int
    registry: str | None
    tokens: Path | None
    names: Sequence[str]
    """The host names by which clients may reach it."""
    interval: float | None
    read_only: bool
    agent_tools: bool
    upstream: str | None
    upstream_key_env: str | None
    learn_model: str | None
    learn_every: int
