#!/usr/bin/env python3
"""List the commits of a release as Markdown, grouped by the kind of change."""

from __future__ import annotations

import argparse
import re
import subprocess
import sys
from typing import NamedTuple

SECTIONS = ("Breaking", "Added", "Fixed", "Changed", "Internal")
FIRST_WORDS = {
    "Added": {"feat", "add", "allow", "introduce", "support"},
    "Fixed": {"fix", "correct", "prevent", "repair"},
    "Internal": {"build", "chore", "ci", "docs", "refactor", "style", "test"},
}
BREAKING_SUBJECT = re.compile(r"\w+(\([^)]*\))?!:")
BREAKING_TRAILER = re.compile(r"^BREAKING[ -]CHANGE:", re.MULTILINE)


class Commit(NamedTuple):
    id: str
    author: str
    subject: str
    body: str


def git(repo: str, *args: str) -> str:
    return subprocess.run(
        ["git", "-C", repo, *args],
        check=True,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    ).stdout


def previous_tag(repo: str, until: str) -> str | None:
    """Find the nearest tag before `until`, which may itself be tagged already."""
    try:
        return git(repo, "describe", "--tags", "--abbrev=0", f"{until}^").strip()
    except subprocess.CalledProcessError:
        return None


def read_commits(repo: str, span: str) -> list[Commit]:
    options = ["-z", "--reverse", "--no-merges", "--no-show-signature", "--format=%h%n%aN%n%s%n%b"]
    log = git(repo, "log", *options, "--end-of-options", span, "--")
    return [Commit(*record.split("\n", 3)) for record in log.split("\0") if record]


def section_of(commit: Commit) -> str:
    if BREAKING_SUBJECT.match(commit.subject) or BREAKING_TRAILER.search(commit.body):
        return "Breaking"
    word = re.split(r"\W", commit.subject.lower())[0]
    return next((name for name, words in FIRST_WORDS.items() if word in words), "Changed")


def render(commits: list[Commit], span: str) -> str:
    lines = [f"# Changes in {span}"]
    for section in SECTIONS:
        entries = [
            f"- {c.subject} ({c.id}, {c.author})" for c in commits if section_of(c) == section
        ]
        if entries:
            lines += ["", f"## {section}", *entries]
    if not commits:
        lines += ["", "No commits."]
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repo", default=".", help="the repository (default: this folder)")
    parser.add_argument("--since", help="the last release (default: the previous tag, if any)")
    parser.add_argument("--until", default="HEAD", help="the new release (default: HEAD)")
    args = parser.parse_args()

    since = args.since or previous_tag(args.repo, args.until)
    span = f"{since}..{args.until}" if since else args.until
    try:
        commits = read_commits(args.repo, span)
    except subprocess.CalledProcessError as error:
        sys.exit(error.stderr.strip())
    if git(args.repo, "rev-parse", "--is-shallow-repository").strip() == "true":
        print("warning: the clone is shallow, so commits may be missing", file=sys.stderr)
    print(render(commits, span))


if __name__ == "__main__":
    main()
