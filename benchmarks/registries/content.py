"""Seeded files for made-up skills, compressible like prose and fonts rather than like noise."""

from dataclasses import dataclass
from random import Random

BINARY_SHARE = 0.12
BINARY_WEIGHT = 6
TEXT_KINDS = ("references/notes-{}.md", "scripts/tool_{}.py", "references/more/topic-{}.md")


@dataclass(frozen=True)
class File:
    data: bytes
    executable: bool = False


Skill = dict[str, File]


class SkillGenerator:
    def __init__(self, random: Random) -> None:
        self._random = random
        letters = "eeeetttaaaooiinnsshhrrdlcumwfgypbvk"
        self._words = [
            "".join(random.choices(letters, k=random.randint(2, 9))) for _ in range(4000)
        ]
        # Zipf's law: a few words make up most of any text.
        self._words = [word for n, word in enumerate(self._words, 1) for _ in range(4000 // n)]

    def sentence(self) -> str:
        return " ".join(self._random.choices(self._words, k=12)).capitalize() + "."

    def skill(self, name: str, files: int, size: int) -> Skill:
        """Make `files` files of uneven length, about `size` bytes in all."""
        paths = ["SKILL.md", *(self._path(n) for n in range(files - 1))]
        weights = [
            self._random.lognormvariate(0, 0.8) * (BINARY_WEIGHT if path.endswith(".bin") else 1)
            for path in paths
        ]
        return {
            path: self._file(name, path, round(size * weight / sum(weights)))
            for path, weight in zip(paths, weights, strict=True)
        }

    def _path(self, number: int) -> str:
        if self._random.random() < BINARY_SHARE:
            return f"assets/data-{number}.bin"
        return TEXT_KINDS[number % len(TEXT_KINDS)].format(number)

    def _file(self, name: str, path: str, size: int) -> File:
        if path.endswith(".bin"):
            return File(b"".join(self._random.randbytes(40) + bytes(24) for _ in range(size // 64)))
        if path.endswith(".py"):
            return File(self._text('#!/usr/bin/env python3\n"""\n', size) + b'"""\n', True)
        if path == "SKILL.md":
            head = f"---\nname: {name}\ndescription: {self.sentence()} {self.sentence()}\n---\n\n"
            return File(self._text(head, size))
        return File(self._text(f"# {self.sentence()}\n\n", size))

    def _text(self, head: str, size: int) -> bytes:
        text = bytearray(head.encode())
        while len(text) < size:
            text += f"{self.sentence()}\n".encode()
        return bytes(text)
