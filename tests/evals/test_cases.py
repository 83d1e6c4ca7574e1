"""Evals as authors write them."""

import json

import pytest

from skillsync.evals import cases, checks, judge, project
from skillsync.skill.package import File
from skillsync.support.errors import Error
from tests.harness import write


def read(content, *files, name="evals.json"):
    data = content if isinstance(content, bytes) else json.dumps(content, indent=1).encode()
    skill = {f"evals/{name}": File(data)} | dict.fromkeys(("SKILL.md", *files), File(b"text"))
    return cases.read("greet", skill)


@pytest.mark.parametrize(
    "written",
    [
        {"skill_name": "greet", "evals": [{"id": 7, "prompt": "Hi", "expectations": ["Kind"]}]},
        {"cases": [{"id": "7", "prompt": "Hi", "files": None, "assertions": [{"text": "Kind"}]}]},
        [{"id": 7, "question": "Hi", "ground_truth": "Hello", "expected_behavior": ["Kind"]}],
        [{"name": "7", "query": "Hi", "assertions": [{"type": "semantic", "text": "Kind"}]}],
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_each_form_gives_the_same_case(written, encoding):
    [case], unreadable = read(json.dumps(written, indent=1).replace("\n", "\r\n").encode(encoding))
    assert (case.id, case.prompt, case.prose, unreadable) == ("7", "Hi", ["Kind"], [])


def test_an_expected_output_is_the_check_of_a_case_that_has_no_other():
    [case] = read([{"prompt": "Hi", "expected_output": "A greeting", "assertions": []}]).cases
    assert case.prose == ["The answer agrees with this: A greeting"]


def test_whether_the_skill_should_load():
    expected = [{"question": "Hi", "expected_skill": one} for one in ("Greet", "other", "", None)]
    assert [one.should_load for one in read(expected).cases] == [True, False, False, False]
    suite = read([{"query": "Hi", "should_trigger": False}], name="trigger-evals.json")
    assert (suite.answered, [one.should_load for one in suite.triggers]) == ([], [False])


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"prompt": 3}, "has no text as its `prompt`"),
        ({"assertions": []}, "has no `assertions`"),
        ({"assertions": [3]}, "number 1 of `assertions`, that is neither"),
        ({"assertions": ["Kind", {"type": "regex", "pattern": "("}]}, "number 2 of"),
        ({"assertions": [{"type": "contains_patern", "pattern": "a"}]}, "Did you mean contains_p"),
        ({"assertions": [{"type": "not_contains_pattern", "pattern": ""}]}, "needs text"),
        ({"assertions": [{"type": "file_contains", "value": "a"}]}, "needs a file's `path`"),
        ({"assertions": [{"type": "file_not_exists", "path": "*.tmp"}]}, "with no `*`"),
        ({"assertions": [{"type": "file_not_exists", "path": "/etc/x"}]}, "inside the project"),
        ({"assertions": [{"type": "regex", "pattern": "(?au)x"}]}, "no regular expression"),
        ({"assertions": [{"type": "regex", "pattern": "(?V0)(?V1)x"}]}, "no regular expression"),
        ({"should_trigger": "false"}, "needs true or false"),
        ({"files": ["gone.txt"]}, "gone.txt, which is not in the skill"),
        ({"files": ["../../etc/passwd"]}, "which is not in the skill"),
        ({"files": [{"path": "../up", "content": ""}]}, "would escape"),
        ({"files": [{"path": ".Claude/settings.json", "content": ""}]}, "agent's own settings"),
    ],
)
def test_a_case_that_cannot_be_read_is_named_with_its_position(fields, problem):
    good = {"prompt": "Hi", "assertions": ["Kind"]}
    [_], [bad] = read([good, good | fields])
    assert str(bad).startswith("evals/evals.json:8: case 2 ")
    assert problem in str(bad)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b'{"evals": [\n{"prompt": "Hi"},\n]}', "evals.json:3:1: this is not JSON"),
        (b"", "evals.json:1:1"),
        (b'{"tests": []}', "holds no list of cases"),
        (b'["caf\xe9"]', "line 1 is not UTF-8"),
        (b"[" * 5000, "cannot be read"),
        (json.dumps([0] * 1001).encode(), "over the limit of 1,000 cases"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_that_cannot_be_read_is_an_error(data, message):
    with pytest.raises(Error, match=message):
        read(data)


@pytest.mark.parametrize(
    ("entry", "prompt", "placed"),
    [
        ("evals/files/app/a.py", "Fix it.", ["app/a.py"]),
        ("evals/files/app/a.py", "Fix a.py.", ["a.py"]),
        ("files/app/a.py", "Fix files/app/a.py", ["files/app/a.py"]),
        ("skills/greet/evals/files/app", "Fix it.", ["app/a.py", "app/b.py"]),
        ("evals\\files\\app\\", "Fix app/b.py", ["app/a.py", "app/b.py"]),
        ("evals", "Read the evals.", ["files/app/a.py", "files/app/b.py"]),
        ("SKILL.md", "Read it.", []),
    ],
)
def test_a_cases_files_are_where_its_prompt_says_and_never_the_answers(entry, prompt, placed):
    written = [{"prompt": prompt, "files": [entry], "assertions": ["Kind"]}]
    [case] = read(written, "evals/files/app/a.py", "evals/files/app/b.py").cases
    assert (case.prompt, list(case.files)) == (prompt, placed)


@pytest.mark.parametrize("start", ["", "./", "skills/greet/"])
@pytest.mark.parametrize("rest", ["files/a.py", "files/"])
def test_a_prompt_that_names_the_evals_folder_is_sent_with_the_path_in_the_project(start, rest):
    case = {"prompt": f"See `{start}evals/{rest}`.", "files": [f"{start}evals/files/a.py"]}
    [case] = read([case | {"assertions": ["Kind"]}], "evals/files/a.py").cases
    assert (case.prompt, list(case.files)) == (f"See `{rest}`.", ["files/a.py"])


@pytest.mark.parametrize(
    ("written", "passes"),
    [
        ({"type": "contains_pattern", "pattern": r"(?<n>\p{Lu})ello"}, True),
        ({"type": "contains_pattern", "pattern": "hello"}, False),
        ({"type": "regex", "value": "hello", "ignore_case": True}, True),
        ({"type": "not_contains_pattern", "pattern": "w.rld"}, False),
        ({"type": "MUST_NOT_CONTAIN", "value": "w.rld"}, True),
        ({"type": "contains_phrase", "phrase": "world", "negated": True}, False),
        ({"type": "CONTAINS_PATTERN", "params": {"pattern": "WORLD", "flags": "gi"}}, True),
        ({"type": "contains_all", "terms": ["Hello", "moon"]}, False),
        ({"type": "contains_any", "values": ["Hello", "moon"]}, True),
        ({"type": "file_exists", "path": "./out/"}, True),
        ({"type": "file_exists", "path": "ou"}, False),
        ({"type": "file_contains", "path": "out/a.txt", "pattern": "^sa.ed"}, True),
        ({"type": "file_not_contains", "path": "missing.txt", "value": "saved"}, False),
    ],
)
def test_a_check_with_a_type_is_decided_in_code(written, passes):
    assert checks.read(written).passes("Hello, world", {"out/": "", "out/a.txt": "saved"}) is passes


def test_a_check_that_cannot_be_applied_neither_passes_nor_fails(monkeypatch):
    monkeypatch.setattr(checks, "_MATCH_SECONDS", 0.01)
    with pytest.raises(checks.Undecided, match="took over"):
        checks.read({"type": "not_regex", "pattern": "(a|aa)+$"}).passes("a" * 60 + "!", {})
    with pytest.raises(checks.Undecided, match="not text"):
        checks.read({"type": "not_contains", "path": "a", "value": "x"}).passes("", {"a": None})


def test_a_path_that_was_not_looked_for_is_not_taken_to_be_absent(tmp_path, monkeypatch):
    monkeypatch.setattr(project, "_MOST_FILES", 12)
    write(tmp_path, {f"a/{number}": "" for number in range(20)} | {"z/x": "", ".git/HEAD": ""})
    left = project.left_in(tmp_path)

    def exists(path):
        return checks.read({"type": "file_exists", "path": path}).passes("", left)

    assert [exists(path) for path in ("z/x", "z/y", "a", ".git")] == [True, False, True, True]
    for path in ("a/19", ".git/HEAD"):
        with pytest.raises(checks.Undecided):
            exists(path)


def test_a_type_with_only_text_reaches_the_judge_with_its_sense():
    assert checks.read({"type": "not_contains", "text": "Oops"}).text == "not_contains: Oops"


@pytest.mark.parametrize(
    "reply",
    [
        "1: PASS\n2: FAIL\n",
        "Check 1 - pass.\r\n\n- **2.** Fail: no greeting",
        "1: FAIL maybe\n2: PASS maybe\nFinal:\n1: PASS\n2: FAIL",
        "1: PASS, it does\n2: FAIL\n1. Fail fast on a missing file\n2. Passes the tests",
    ],
)
def test_a_judges_reply_is_read_line_by_line(reply):
    assert {n: one.passed for n, one in judge.decisions(reply).items()} == {1: True, 2: False}


def test_a_copy_of_the_cases_that_a_link_made_is_kept_from_the_agent():
    skill = dict.fromkeys(("SKILL.md", "Evals/evals.json", "tests/evals.json"), File(b"[]"))
    assert list(project.without_evals(skill)) == ["SKILL.md"]
