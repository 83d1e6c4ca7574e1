"""Public skills and labelled queries, and scratch registries that hold them."""

import argparse
import gzip
import json
import os
import random
import tarfile
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TypeVar

from benchmarks.registries.repository import git
from skillsync.git.source import Source
from skillsync.registry.read.git_registry import GitRegistry
from skillsync.registry.read.registry import Registry
from skillsync.skill import names
from skillsync.skill.metadata import front_matter, summary

T = TypeVar("T")

SKILLSBENCH, TOOLE, QUESTIONS = "SkillsBench", "ToolE", "Short questions"
_HERE = Path(__file__).parent
_HALVES = {"tuning": slice(0, None, 2), "held-out": slice(1, None, 2), "both": slice(None)}


class Skill(NamedTuple):
    name: str
    description: str
    body: str


class Labelled(NamedTuple):
    query: str
    relevant: list[str]


def parser(description: str | None, *, halves: bool = False) -> argparse.ArgumentParser:
    def data_folder(text: str) -> Path:
        if not Path(text, "search").is_dir():
            raise argparse.ArgumentTypeError(f"{text} has no search/; see docs/benchmarks.md")
        return Path(text)

    made = argparse.ArgumentParser(description=description)
    made.add_argument("data", type=data_folder, help="a folder with search/ and skill-repos/")
    if halves:
        made.add_argument(
            "--half", choices=_HALVES, default="held-out", help="which queries to ask"
        )
    return made


def half(queries: list[T], which: str) -> list[T]:
    """Return every other query. Constants are tuned on one half, and reported on the other."""
    return queries[_HALVES[which]]


def labelled_sets(data: Path) -> Iterator[tuple[str, list[Skill], list[Labelled]]]:
    for name in (SKILLSBENCH, TOOLE):
        yield name, labelled_skills(data, name.lower()), labelled_queries(data, name.lower())
    yield QUESTIONS, real_skills(data), [Labelled(**row) for row in _own_rows("questions")]


def unrelated_requests() -> list[str]:
    return (_HERE / "unrelated.txt").read_text().splitlines()


def written_repeats() -> list[dict]:
    """Return new skills, each with the names of the real skills that it `repeats`."""
    return _own_rows("repeats")


def labelled_skills(data: Path, name: str) -> list[Skill]:
    return [Skill(*map(row.get, Skill._fields)) for row in _rows(data, f"{name}-skills")]


def labelled_queries(data: Path, name: str) -> list[Labelled]:
    rows = _rows(data, f"{name}-queries")
    return [Labelled(row["query"], list(map(names.normalize, row["relevant"]))) for row in rows]


def real_skills(data: Path) -> list[Skill]:
    found = {}
    for archive in sorted(data.glob("skill-repos/*.tar.gz")):
        with tarfile.open(archive) as tar:
            for member in tar:
                if member.isfile() and member.name.endswith("/SKILL.md"):
                    content = tar.extractfile(member).read()
                    about = summary.read(content, Path(member.name).parent.name)
                    found[about.name] = Skill(
                        about.name, about.description, front_matter.body(content)
                    )
    return [skill for skill in found.values() if skill.description]


def grown(real: list[Skill], count: int) -> list[Skill]:
    """Variants of real skills: a third of each body's paragraphs come from another skill.

    Each has one made-up word, shared with four others, since copying leaves no word rare.
    """
    rng, made = random.Random(1), []
    for number in range(count):
        skill, other = real[number % len(real)], rng.choice(real).body.split("\n\n")
        parts = [
            rng.choice(other) if rng.random() < 1 / 3 else part for part in skill.body.split("\n\n")
        ]
        body = "\n\n".join([*parts, rare_word(number)])
        made.append(Skill(f"{skill.name}-v{number}", skill.description, body))
    return made


def rare_word(number: int) -> str:
    return f"codename{number // 5}x"


@contextmanager
def registry_of(skills: Iterable[Skill]) -> Iterator[Registry]:
    """A real registry, fetched into a scratch cache."""
    with tempfile.TemporaryDirectory(prefix="skillsync-search-") as scratch:
        for kind in ("CONFIG", "DATA", "CACHE"):
            os.environ[f"SKILLSYNC_{kind}_DIR"] = str(Path(scratch, kind.lower()))
        repository = Path(scratch, "skills.git")
        git(repository, "init", "--quiet", "--bare", "--initial-branch=main")
        commit(repository, skills, first=True)
        registry = GitRegistry(Source(str(repository)), "bench")
        registry.refresh()
        yield registry


def commit(repository: Path, skills: Iterable[Skill], *, first: bool = False) -> None:
    stream = [b"commit refs/heads/main\ncommitter A <a@example.com> 1600000000 +0000\ndata 0\n"]
    stream += [] if first else [b"from refs/heads/main^0\n"]
    for name, description, body in skills:
        said = json.dumps(description, ensure_ascii=False)
        data = f'---\nname: "{name}"\ndescription: {said}\n---\n{body}'.encode()
        path = f"{name[:3]}/{name}/SKILL.md".encode()
        stream.append(b"M 100644 inline %b\ndata %d\n%b\n" % (path, len(data), data))
    git(repository, "fast-import", "--quiet", "--depth=0", stdin=b"".join(stream))


def _rows(data: Path, name: str) -> list[dict]:
    with gzip.open(data / "search" / f"{name}.jsonl.gz", "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def _own_rows(name: str) -> list[dict]:
    return [json.loads(line) for line in (_HERE / f"{name}.jsonl").read_text().splitlines()]
