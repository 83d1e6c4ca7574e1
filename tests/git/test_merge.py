import pytest

from skillsync.git import merge
from skillsync.skill.package import File


def package(data, executable=False):
    return {} if data is None else {"f": File(data, executable)}


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "result", "conflict"),
    [
        (b"1\n2\n3\n", b"a\n2\n3\n", b"1\n2\nc\n", b"a\n2\nc\n", None),
        (b"1\r\n2\r\n3", b"a\r\n2\r\n3", b"1\r\n2\r\nc", b"a\r\n2\r\nc", None),
        (b"1", b"1", None, None, None),
        (b"\0", b"\0a", b"\0b", b"\0a", "binary"),
        (b"1", None, b"2", None, "you deleted it"),
        (b"1", b"2", None, b"2", "r2 deleted it"),
    ],
)
def test_one_file(base, ours, theirs, result, conflict):
    merged = merge.packages(package(base), package(ours), package(theirs), "r2")
    assert merged.files == package(result)
    assert conflict in merged.conflicts["f"] if conflict else not merged.conflicts


def test_both_sides_of_a_text_conflict_are_kept():
    merged = merge.packages({}, package(b"mine\n"), package(b"yours\n"), "r2")
    data = merged.files["f"].data
    assert merged.conflicts and merge.has_markers(data) and b"mine" in data and b"yours" in data


def test_a_mode_and_a_content_change_combine():
    merged = merge.packages(package(b"1"), package(b"2"), package(b"1", True), "r2")
    assert merged == (package(b"2", True), {})


def test_a_file_against_a_folder_keeps_ours():
    folder = {"f/x": File(b"", False), "f/y": File(b"", False)}
    for ours, theirs in ((package(b""), folder), (folder, package(b""))):
        merged = merge.packages({}, ours, theirs, "r2")
        assert merged.files == ours and "f" in merged.conflicts
