import codecs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillsync.skill.metadata import summary

PLAIN = "---\nname: café\ndescription: Use it.\nmetadata:\n  version: 1.10\n---\n\nBody\n"


def read(front):
    return summary.read(f"---\n{front}\n---\nBody\n".encode(), "folder")


@pytest.mark.parametrize(
    ("data", "warning"),
    [
        (PLAIN.encode(), None),
        (PLAIN.replace("\n", "\r\n").encode(), None),
        (PLAIN.replace("\n", "\r").encode(), None),
        (PLAIN.replace("\n", "  \n").encode(), None),
        (PLAIN.removesuffix("\n\nBody\n").encode(), None),
        (PLAIN.replace("name:", "content: a\nhandler: b\nname:").encode(), None),
        (PLAIN.replace("metadata:\n  ", "").encode(), None),
        (PLAIN.replace("1.10", "\u201c1.10\u201d").encode(), None),
        (PLAIN.encode("utf-8-sig"), (1, "byte-order mark")),
        (codecs.BOM_UTF8 + PLAIN.encode("utf-8-sig"), (1, "byte-order mark")),
        (PLAIN.encode("utf-16"), (1, "byte-order mark")),
        (f"\n\n{PLAIN}".encode(), (1, "very start")),
        (PLAIN.replace("  ", "\t").encode(), (5, "plain spaces")),
        (PLAIN.replace("  ", "\u00a0\u00a0").encode(), (5, "plain spaces")),
        (PLAIN.replace("name: ", "name:\u00a0").encode(), (2, "plain colon and space")),
        (PLAIN.replace("name: ", "name\uff1a").encode(), (2, "plain colon and space")),
        (PLAIN.replace("name: ", "name:").encode(), (2, "plain colon and space")),
        (PLAIN.replace("name:", "name: old\nname:").encode(), (3, "appears twice")),
        (PLAIN.encode() + "It\u2019s\n".encode("cp1252"), (9, "save the file as UTF-8")),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(data, warning):
    about = summary.read(data, "folder")
    assert (about.name, about.description, about.version) == ("café", "Use it.", "1.10")
    assert about.fatal() is None
    assert [p.line for p in about.problems] == ([warning[0]] if warning else [])
    assert all(warning[1] in p.text for p in about.problems)


@pytest.mark.parametrize(
    "value",
    [
        "Use when: x",
        "Use when:",
        "Use when: x\n  and more\n\n  after a gap",
        "\n  Use when: x",
        "\n  Does it. Use when: x\n  see https://example.com",
        '"Quoted" then more',
        "'it's'",
        '"C:\\Users\\ann"',
        "[Beta] does it",
        "[TODO]",
        "{{ summary }}",
        "*Bold* start",
        "`code` first",
        "@team's tool",
        "> on one line",
        "a" + " " * 100_000 + "b: c",
    ],
    ids=lambda value: value[:20],
)
def test_a_description_that_needed_quotes_is_read_as_typed(value):
    about = read(f"name: a\ndescription: {value}\nversion: v1")
    assert (about.description.split(), about.version) == (value.split(), "v1")
    assert [(p.line, p.text) for p in about.problems] == [
        (3, "invalid YAML; put the value of `description` in quotes")
    ]


def test_mending_one_line_leaves_the_others_alone():
    about = read("a: &v 1.0\nhint: [x] [y]\ndescription: |\n  One: two: 3\n  \tkey:4\nversion: *v")
    assert (about.description, about.version) == ("One: two: 3\n\tkey:4", "1.0")
    assert [p.line for p in about.problems] == [3]


@pytest.mark.parametrize(
    ("value", "kept", "warned"),
    [
        ("Fixes bug #12 for good", "Fixes bug", True),
        ("修复 café #12", "修复 café", True),
        ("!urgent work", "work", True),
        ("Use it # a real comment", "Use it", False),
        ("Writes C# code", "Writes C# code", False),
        (">-\n  Folded #1\n  text", "Folded #1 text", False),
        ("no", "no", False),
    ],
)
def test_words_that_yaml_drops_are_pointed_out(value, kept, warned):
    about = read(f"name: a\ndescription: {value}")
    assert about.description == kept
    assert [(p.line, p.allowed) for p in about.problems] == [(3, True)] * warned


@pytest.mark.parametrize(
    ("written", "name"), [("007", "007"), ("no", "no"), ("My Tool", "my-tool"), ("", "folder")]
)
def test_a_name_is_text(written, name):
    assert read(f"name: {written}\ndescription: x").name == name


@pytest.mark.parametrize(
    ("data", "start"),
    [
        (b"", "1: no front matter"),
        (b"---\nname: a\n", "1: the front matter never ends"),
        (b"---\n- a\n---\n", "2: front matter must be `key: value`"),
        (b"---\nname: a\ndescription:\n---\n", "3: no `description`"),
        (b"---\nname: a\nDescription: x\n---\n", "3: `Description` is not read"),
        (b"---\ndescription: a\nwrapped\n\nname: a\n---\n", "3: invalid YAML"),
        (b"---\rname: a\rdescription: caf\xe9\r---\r", "3: this line is not UTF-8"),
        (PLAIN.replace("é", "e").encode("utf-16-le"), "1: it looks like UTF-16"),
        (b"version https://git-lfs.github.com/spec/v1\n", "1: it is a Git LFS pointer"),
    ],
)
def test_what_cannot_be_read_names_its_line_and_cause(data, start):
    assert summary.read(data, "folder").fatal().startswith(f"SKILL.md:{start}")


PIECES = [*"\n\t :#-[]{}&*!|>'\"?%\\\0\x85\u2028\u00a0é", "\n  ", ": ", "\nname", "\ndescription"]


@given(st.lists(st.sampled_from([*PIECES, "a", "<<", "\n...\n", "\n--- "]), max_size=25))
def test_any_front_matter_gives_a_usable_skill_or_a_reason(pieces):
    about = read("".join(pieces))
    assert about.name and (about.description or about.fatal())
