"""Each limit is met, and then passed, without reading what is refused."""

import pytest

from skillsync.skill import folder, limits, tree
from skillsync.skill.metadata import summary
from skillsync.skill.tree import Node
from skillsync.support.errors import BadSkill


class Listed:
    """A tree of nested dictionaries. A number is a file of that size, and text is a link."""

    def __init__(self):
        self.reads = 0

    def children(self, handle, path):
        kinds = {dict: "folder", int: "file", str: "link"}
        return [(name, Node(kinds[type(value)], value)) for name, value in handle.items()]

    def size(self, handle):
        return handle

    def read(self, handle):
        self.reads += 1
        return b""

    def link_target(self, handle, path):
        return handle


def nested(levels, names=("d",), inner=1):
    for _ in range(levels):
        inner = dict.fromkeys(names, inner)
    return inner


def files(count, value=0):
    return {f"f{n}": value for n in range(count)}


def long_path(length):
    return nested(3, ["d" * 200], {"f" * (length - 603): 1})


@pytest.mark.parametrize(
    ("within", "over", "cause"),
    [
        (files(limits.FILES), files(limits.FILES + 1), "10,000 files"),
        ({"a": limits.BYTES}, {"a": limits.BYTES // 2 + 1, "b": "a"}, "200 MiB"),
        (nested(limits.DEPTH), nested(limits.DEPTH + 1), "32 levels"),
        (long_path(limits.PATH_BYTES), long_path(limits.PATH_BYTES + 1), "768 in all"),
        ({"a" * 255: 1}, {"é" * 128: 1}, "255 bytes a name"),
        ({"a": 1, "b": {}}, nested(20, "abcdefgh", {}), "30,000 files and folders"),
        (
            {"a": 1} | files(1000, "./a"),
            {"a": 1, "slow": "./" * 2000 + "a"} | files(9000, "slow"),
            "200,000 steps",
        ),
    ],
)
def test_package_limits(within, over, cause):
    assert tree.load(Listed(), within)
    with pytest.raises(BadSkill, match=f"over the limit of .*{cause}"):
        tree.load(refused := Listed(), over)
    assert refused.reads == 0


def aliases(count):
    """Ten to the power of a tenth of `count` values, if they were expanded."""
    return "k0: &k0 x\n" + "".join(
        f"k{n + 1}: &k{n + 1} [{', '.join([f'*k{n}'] * 10)}]\n" for n in range(count // 10)
    )


@pytest.mark.parametrize(
    ("within", "over", "cause"),
    [
        ("k: " + "x" * (limits.YAML_BYTES - 99), "k: " + "x" * limits.YAML_BYTES, "128 KiB"),
        (aliases(limits.YAML_ALIASES), aliases(limits.YAML_ALIASES + 10), "100 aliases"),
        ("k: " + "[" * 32 + "]" * 32, "k: " + "[" * 9000 + "]" * 9000, "32 levels"),
        ("name: " + "é" * 100, "name: " + "é" * 101, "200 bytes"),
    ],
    ids=["bytes", "aliases", "depth", "name"],
)
def test_front_matter_limits(within, over, cause):
    def fatal(front):
        return summary.read(f"---\ndescription: x\n{front}\n---\n".encode(), "a").fatal()

    assert fatal(within) is None
    assert f"the limit of {cause}" in fatal(over)


@pytest.mark.parametrize(
    ("name", "most", "cause"),
    [
        ("SKILL.md", limits.SKILL_FILE_BYTES, "8 MiB"),
        (".gitignore", limits.IGNORE_BYTES, "256 KiB"),
    ],
)
def test_limits_on_the_files_that_are_parsed(tmp_path, name, most, cause):
    with (tmp_path / name).open("wb") as file:
        file.truncate(most + 1)
    with pytest.raises(BadSkill, match=f"{name} is over the limit of {cause}"):
        folder.read(tmp_path)
