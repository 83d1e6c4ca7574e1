"""`validate --strict` beside the spec's reference validator."""

import pytest
import skills_ref

from skillsync.skill.checks import validation
from tests.harness import write


def verdicts(tmp_path, name, rest, file="SKILL.md", folder=None):
    path = write(tmp_path / (folder or name), {file: f"---\nname: {name}\n{rest}\n---\nBody\n"})
    return not validation.check(path, strict=True)[0].errors, not skills_ref.validate(path)


@pytest.mark.parametrize(
    ("name", "valid"),
    [(name, True) for name in ("a", "a-1", "123", "技能", "cafe\u0301", "a" * 64)]
    + [(name, False) for name in ("A", "a_b", "a b", "-a", "a-", "a--b", "a.b", "a" * 65)],
)
def test_names_agree(tmp_path, name, valid):
    assert verdicts(tmp_path, name, "description: x") == (valid, valid)


@pytest.mark.parametrize(
    ("rest", "valid"),
    [
        ("description: " + "é" * 1024, True),
        ("description: " + "é" * 1025, False),
        ("description: |\n  two\n  lines", True),
        ("description: Fixes #12", True),
        ("description: Use when: x", False),
        ("description: ' '", False),
        ("description:\n  - x", False),
        ("license: MIT", False),
        ("description: x\ndescription: y", False),
        ("description: x\nversion: 1", False),
        ("description: x\nlicense: MIT\nallowed-tools: Read\nmetadata:\n  version: 1.0", True),
        ("description: x\nallowed-tools:\n  - Read\nmetadata:\n  tags:\n    - a", True),
        ("description: x\ncompatibility: " + "c" * 500, True),
        ("description: x\ncompatibility: " + "c" * 501, False),
        ("description: x\ncompatibility:\n  - linux", False),
    ],
    ids=lambda value: str(value)[:40],
)
def test_fields_agree(tmp_path, rest, valid):
    assert verdicts(tmp_path, "a", rest) == (valid, valid)


def test_the_folder_must_match(tmp_path):
    assert verdicts(tmp_path, "a", "description: x", folder="b") == (False, False)


@pytest.mark.parametrize(
    ("name", "rest", "file", "ours"),
    [
        ("a", "description: x\nmetadata: {a: b}", "SKILL.md", True),  # it reads a subset of YAML
        ("a", 'description: "x --- y"', "SKILL.md", True),  # it ends the front matter mid-line
        ("हिन्दी", "description: x", "SKILL.md", True),  # it takes vowel signs for punctuation
        ("a", "description: x\nmetadata: text", "SKILL.md", False),  # the spec wants a mapping
        ("a", "description: x", "skill.md", False),  # the spec names SKILL.md
    ],
)
def test_where_the_reference_departs_from_the_spec(tmp_path, name, rest, file, ours):
    assert verdicts(tmp_path, name, rest, file) == (ours, not ours)
