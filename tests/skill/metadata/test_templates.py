import re
import tarfile

import pytest
import skills_ref
import yaml
from hypothesis import given
from hypothesis import strategies as st

from skillsync.skill.checks import validation
from skillsync.skill.metadata import front_matter, summary, templates
from skillsync.support.errors import Error
from tests.test_real_skills import ARCHIVES

NAMES = ["a", "file-name", "_x1", "città", "नाम", "名前"]
OTHER_BRACES = [
    *('{"k": 1}', "{ a }", "{a,b}", "{0}", "{}", "{a:>4}", "{-a}", "{a.b}", "{a\n}"),
    *("${a}", "%{a}", "\\{a}", "{{a}}", "{{ a }}", "{" + "x" * 65 + "}"),
]
FILLER = st.text("ab=&1 \t\r\n-é\U0001f600", max_size=5)
VALUE = st.lists(st.sampled_from(["{a}", "{", "}", "\\1", "\\g<0>", "\n", "=", "$", "\udcff"]))


def round_trip(text, values, params=None):
    data = templates.write("t", "Use it.", text, params=params)
    declared = summary.read(data, "").traits.params
    return templates.fill("t", front_matter.body(data), declared, values)


@given(
    st.lists(st.sampled_from(NAMES).map(lambda n: [n]) | st.sampled_from(OTHER_BRACES) | FILLER),
    st.dictionaries(st.sampled_from(NAMES), VALUE.map("".join)),
)
def test_only_declared_placeholders_change(pieces, offered):
    pieces = [*pieces, "."]
    text = "".join(f"{{{p[0]}}}" if isinstance(p, list) else p for p in pieces)
    present = tuple(dict.fromkeys(p[0] for p in pieces if isinstance(p, list)))
    values = {name: value for name, value in offered.items() if name in present}
    expected = [values.get(p[0], f"{{{p[0]}}}") if isinstance(p, list) else p for p in pieces]

    assert templates.placeholders(text) == present
    assert round_trip(text, values, list(values)) == "".join(expected)


def test_a_placeholder_in_json_and_any_name_that_an_author_declares():
    assert round_trip('{"n":{n}}', {"n": "1"}) == '{"n":1}'
    values = {"file.path": "x", "1": "y"}
    assert templates.fill("t", "{file.path} {1} {2}", list(values), values) == "x y {2}"


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_body_keeps_its_own_blank_lines_and_rules(end, encoding):
    text = "\nOne\n---\nTwo é".replace("\n", end)
    head = "--- \nname: a --- b\n---\n\n".replace("\n", end)
    assert front_matter.body((head + text).encode(encoding)) == text
    assert front_matter.body(head.rstrip().encode(encoding)) == ""


@pytest.mark.skipif(not ARCHIVES, reason="the archives of public skill repositories are absent")
@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_real_bodies_survive(archive):
    with tarfile.open(archive) as tar:
        files = [tar.extractfile(m).read() for m in tar if m.name.endswith("/SKILL.md")]
    assert files
    for data in files:
        body = re.split(rb"\n---\r?\n(?:\r?\n)?", data, maxsplit=1)[1].decode()
        assert front_matter.body(data) == body
        assert round_trip(body, {}, params=[]) == body
        filled = round_trip(body, {name: f"\0{name}\1" for name in templates.placeholders(body)})
        assert filled.replace("\0", "{").replace("\1", "}") == body


@pytest.mark.parametrize(
    ("name", "awkward"),
    [
        ("null", "null"),
        ("123", "1e3"),
        ("no", "key: value # not a comment"),
        ("2024-01-02", "\"quoted\" 'twice' \\n"),
        ("0x1f", "- [a] {b} &c *d !e |f >g %h @i `j`"),
        ("数据", "a --- b ----- c\\---"),
        ("unnamed", "\x1b[31m \U0001f600 \ufeff é"),
    ],
)
def test_awkward_yaml_reads_back_and_is_strictly_valid(tmp_path, name, awkward):
    data = templates.write(name, f" {awkward}\n\tmore ", "{null}", tags=[awkward], category=awkward)
    (folder := tmp_path / name).mkdir()
    (folder / "SKILL.md").write_bytes(data)

    assert yaml.safe_load(data.split(b"---\n")[1]) == {
        "name": name,
        "description": f"{awkward} more",
        "metadata": {"tags": awkward, "category": awkward, "params": "null"},
    }
    findings = validation.check(folder, strict=True)[0].findings
    assert [one.missed_by for one in findings] == ([] if name.isascii() else [("copilot",)])
    assert skills_ref.validate(folder) == []
    assert skills_ref.read_properties(folder).description == f"{awkward} more"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"name": "?!"}, "cannot be a skill's name"),
        ({"name": "n" * 65}, "name has 65 characters"),
        ({"description": " "}, "description is empty"),
        ({"description": "d" * 1025}, "1,025 characters"),
        ({"description": "caf\udce9"}, "description is not valid UTF-8"),
        ({"tags": ["caf\udce9"]}, "tag is not valid UTF-8"),
        ({"text": "caf\udce9"}, "template is not valid UTF-8"),
        ({"text": "\n"}, "template is empty"),
        ({"text": "é" * (5 << 20)}, "limit of 8 MiB"),
        ({"text": "".join(f"{{p{n}}}" for n in range(201))}, "limit of 200 parameters"),
        ({"params": ["b"]}, "no placeholder {b}. It has only the placeholder a."),
    ],
)
def test_refusals(change, cause):
    with pytest.raises(Error, match=re.escape(cause)):
        templates.write(**{"name": "t", "description": "d", "text": "{a}"} | change)
