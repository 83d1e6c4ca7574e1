"""Someone on another machine who publishes skills whose every file names its revision."""

import shutil
from pathlib import Path
from random import Random

from benchmarks.common.sandbox import Sandbox
from benchmarks.registries.content import File, Skill, SkillGenerator
from benchmarks.registries.repository import git

TARGET = ".claude/skills"
STAMP = b"Revision: "
_GENERATOR = SkillGenerator(Random(1))
_PROSE = "".join(f"{_GENERATOR.sentence()}\n" for _ in range(40))


def paths_of(revision: int) -> list[str]:
    """Return a revision's paths. One differs each time, so an update adds and removes a file."""
    return ["SKILL.md", "scripts/run.py", "references/guide.md", f"references/news-{revision}.md"]


def content(name: str, revision: int) -> Skill:
    body = STAMP + f"{revision}\n{_PROSE}".encode()
    head = f"---\nname: {name}\ndescription: Use for {name}.\n---\n\n".encode()
    return {path: File(body) for path in paths_of(revision)} | {"SKILL.md": File(head + body)}


def holds(copy: Path, revision: int) -> bool:
    try:
        files = content(copy.name, revision)
        return all((copy / path).read_bytes() == file.data for path, file in files.items())
    except FileNotFoundError:
        return False


class Publisher:
    """The author of a new bare registry, which starts with `names` at r1."""

    def __init__(self, skillsync: Path, box: Sandbox, label: str, names: list[str]) -> None:
        self.repository = box.home / label / "acme" / f"{label}.git"
        self.newest = dict.fromkeys(names, 1)
        self._box = box
        self._work = box.home / label / "work"
        self._publish = (str(skillsync), "publish", "--to", str(self.repository))
        self.repository.mkdir(parents=True)
        git(self.repository, "init", "--quiet", "--bare", "--initial-branch=main")
        for name in names:
            self._write(name)
        box.call(*self._publish, str(self._work))

    def publish(self, name: str) -> int:
        """Publish the next revision of a skill, and return its number."""
        self.newest[name] += 1
        self._write(name)
        self._box.call(*self._publish, str(self._work / name))
        return self.newest[name]

    def _write(self, name: str) -> None:
        shutil.rmtree(self._work / name, ignore_errors=True)
        for path, file in content(name, self.newest[name]).items():
            (self._work / name / path).parent.mkdir(parents=True, exist_ok=True)
            (self._work / name / path).write_bytes(file.data)


def edit(file: Path, text: str) -> None:
    """Append to a read-only file, as someone who overrides an editor's warning does."""
    file.chmod(0o644)
    with file.open("r+b", buffering=0) as opened:
        opened.seek(0, 2)
        opened.write(f"{text}\n".encode())
