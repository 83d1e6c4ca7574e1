"""What `install --frozen` downloads on a machine that has only the manifest and the lock."""

import shutil
from pathlib import Path

from benchmarks.common.checks import require_installed
from benchmarks.common.git_server import Server
from benchmarks.common.report import megabytes, met_or_missed, table
from benchmarks.common.sandbox import Run, Sandbox, sandbox
from benchmarks.registries.content import Skill
from benchmarks.registries.repository import allow_filter, commits_under

LOCKED_SKILLS = 5
# One commit for each locked skill, and the tip of the branch.
COMMIT_TARGET = LOCKED_SKILLS + 1


def compare_downloads(
    skillsync: Path, author: Sandbox, server: Server, skills: dict[str, Skill], timeout: float
) -> dict[str, Run]:
    """Lock a few skills in `author`, install them elsewhere, and print what was downloaded."""
    names = list(skills)[:: len(skills) // LOCKED_SKILLS][:LOCKED_SKILLS]
    install = [str(skillsync), "install"]
    runs = {f"`install` of {len(names)} skills": author.run(*install, *names, "--target", "claude")}

    with sandbox(timeout) as box:
        server.bytes_sent = 0
        box.run("git", "clone", "--bare", server.url, "clone.git")
        whole = server.bytes_sent
        rows = [
            ["`git clone`", megabytes(whole), "100%", f"{commits_under(box.project):,}", "", ""]
        ]

    for allowed in (True, False):
        allow_filter(server.repository, allowed)
        label = f"`install --frozen`, cold, filters {'on' if allowed else 'off'}"
        with sandbox(timeout) as box:
            for name in ("skillsync.toml", "skillsync.lock"):
                shutil.copy(author.project / name, box.project)
            server.bytes_sent = 0
            runs[label] = box.run(*install, "--frozen")
            require_installed(
                {name: skills[name] for name in names}, box.project / ".claude/skills"
            )
            rows.append([label, *_judge(server.bytes_sent, whole, commits_under(box.home))])

    table(("Download", "MB served", "Of a clone", "Commits stored", "Target", "Result"), rows)
    return runs


def _judge(sent: int, whole: int, commits: int) -> list[str]:
    target = f"less than a clone, at most {COMMIT_TARGET} commits"
    met = sent < whole and commits <= COMMIT_TARGET
    return [megabytes(sent), f"{sent / whole:.1%}", f"{commits:,}", target, met_or_missed(met)]
