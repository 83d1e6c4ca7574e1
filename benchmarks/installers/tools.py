"""How each tool is asked to install every skill of a registry for Claude Code."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from benchmarks.installers.peers import PEERS

FIRST = "First install"
FROZEN = "Cold `install --frozen`"
AGAIN = "Nothing to do"
REPEAT = "First command repeated"

Transport = Literal["http", "file"]


@dataclass(frozen=True)
class Tool:
    name: str
    role: Literal["skillsync", "peer", "baseline"]
    transport: Transport
    steps: dict[str, list[str]]
    files: dict[str, str] = field(default_factory=dict)
    target: str = ".claude/skills"

    @property
    def label(self) -> str:
        return f"{self.name} ({self.transport}://)"


def skillsync(executable: Path, transport: Transport, url: str) -> Tool:
    again = [str(executable), "install"]
    first = [*again, "--all", "--from", url, "--target", "claude"]
    steps = {FIRST: first, AGAIN: again, REPEAT: first, FROZEN: [*again, "--frozen"]}
    return Tool("skillsync", "skillsync", transport, steps)


def git_baseline(url: str) -> Tool:
    steps = {FIRST: ["git", "clone", url, "clone"], AGAIN: ["git", "-C", "clone", "pull"]}
    return Tool("git clone, pull", "baseline", "http", steps, target="clone/skills")


def peer(name: str, executable: Path, urls: dict[Transport, str]) -> Tool:
    label = " ".join(PEERS[name])
    if name == "dotagents":
        # It refuses plain HTTP, and takes its source from a manifest.
        manifest = (
            'version = 1\nagents = ["claude"]\n\n'
            f'[[skills]]\nname = "*"\nsource = "git:{urls["file"]}"\n'
        )
        steps = {step: [str(executable), "install"] for step in (FIRST, AGAIN)}
        return Tool(label, "peer", "file", steps, {"agents.toml": manifest})

    first = {
        "openskills": ["install", urls["http"], "-y"],
        "skills": ["add", urls["http"], "--skill", "*", "-a", "claude-code", "-y"],
        "apm": ["install", urls["http"], "--allow-insecure", "-t", "claude"],
    }[name]
    again = ["install", "--frozen", "--allow-insecure"] if name == "apm" else first
    steps = {FIRST: [str(executable), *first], AGAIN: [str(executable), *again]}
    return Tool(label, "peer", "http", steps)
