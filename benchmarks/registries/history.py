"""The commits of a made-up registry, as plain values."""

from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

from benchmarks.registries.content import File, Skill, SkillGenerator

SEED = 1
SAMPLE = "skill-00000"
SAMPLE_REVISIONS = 10


@dataclass(frozen=True)
class RegistrySize:
    skills: int
    commits: int
    files_each: int
    bytes_each: int
    folders: int = 0
    added_per_commit: int = 1


@dataclass(frozen=True)
class Commit:
    message: str
    files: dict[str, File]


@dataclass(frozen=True)
class History:
    commits: list[Commit]
    skills: dict[str, Skill]

    def summary(self) -> str:
        sizes = [len(file.data) for skill in self.skills.values() for file in skill.values()]
        return (
            f"{len(self.skills):,} skills, {len(sizes):,} files, {sum(sizes) / 1e6:.1f} MB, "
            f"{len(self.commits):,} commits"
        )


def generate(size: RegistrySize) -> History:
    """Add every skill, then edit at random. `SAMPLE` gets as many revisions in every size."""
    random = Random(SEED)
    generator = SkillGenerator(random)
    names = [f"skill-{n:05}" for n in range(size.skills)]
    skills = {name: generator.skill(name, size.files_each, size.bytes_each) for name in names}
    folders = {
        name: f"skills/team-{n % size.folders:03}/{name}" if size.folders else f"skills/{name}"
        for n, name in enumerate(names)
    }

    commits = []
    for batch in _batches(names, size.added_per_commit):
        files = {f"{folders[n]}/{path}": file for n in batch for path, file in skills[n].items()}
        commits.append(Commit(f"Add {batch[0]}", files))

    others = random.choices(names[1:], k=size.commits - len(commits) - SAMPLE_REVISIONS + 1)
    edited = [SAMPLE] * (SAMPLE_REVISIONS - 1) + others
    random.shuffle(edited)
    for name in edited:
        file = File(skills[name]["SKILL.md"].data + f"{generator.sentence()}\n".encode())
        skills[name]["SKILL.md"] = file
        commits.append(Commit(f"Extend {name}", {f"{folders[name]}/SKILL.md": file}))
    return History(commits, skills)


def with_every_skill_changed(history: History) -> History:
    """Add one commit that extends each SKILL.md."""
    paths = {path for commit in history.commits for path in commit.files}
    skills, files = {}, {}
    for path in sorted(path for path in paths if path.endswith("/SKILL.md")):
        name = path.split("/")[-2]
        files[path] = File(history.skills[name]["SKILL.md"].data + b"One more sentence.\n")
        skills[name] = history.skills[name] | {"SKILL.md": files[path]}
    return History([*history.commits, Commit("Extend every skill", files)], skills)


def _batches(names: list[str], size: int) -> Iterator[list[str]]:
    return (names[start : start + size] for start in range(0, len(names), size))
