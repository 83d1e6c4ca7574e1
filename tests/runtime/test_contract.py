"""skill.toml and its schemas: what is refused, and what is plain enough to be."""

import json

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillsync.skill.checks import validation
from skillsync.skill.contract import contract, schema, schema_compare, schema_json
from skillsync.skill.package import File
from tests.runtime.kit import migration, publish, refused, shell
from tests.servers import GitServer

CAT = 'entry = ["cat"]\n'
TEXT, NUMBER, WHOLE = ({"type": kind} for kind in ("string", "number", "integer"))


def obj(*required, closed=False, **properties):
    rest = {"additionalProperties": False} if closed else {}
    return {"type": "object", "required": [*required], "properties": properties, **rest}


def tree(leaf):
    node = obj("leaf", leaf=leaf, children={"type": "array", "items": {"$ref": "#/$defs/node"}})
    return {"$ref": "#/$defs/node", "$defs": {"node": node}}


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        ("entry = [", "damaged"),
        ("format = 2", "upgrade skillsync"),
        ('entry = "python main.py"', "no shell splits it"),
        ("entry = []", "must start with a program"),
        ('entry = ["main.py"]', "not executable"),
        ('entry = ["../main.py"]', "does not hold"),
        ('entry = ["{python}", "mian.py"]', "Did you mean main.py"),
        (f'{CAT}steps = ["a"]', "cannot stand beside"),
        ('steps = ["other:a"]', "names a registry"),
        ("timeout = nan", "number of seconds"),
        ("timeout = true", "number of seconds"),
        ('input = "/etc/hostname"', "does not hold"),
        ('input = "main.py"', "is not JSON"),
        ("input.default = 2020-01-01", "default is a date"),
        ('input.type = "text"', "`type`"),
        ('input.pattern = "("', "not a 'regex'"),
        ('input."$ref" = "#"', "without end"),
        ('input."$ref" = "#/$defs/none"', "not in this schema"),
        ('input = { "$ref" = "#/x", x = { type = 1 } }', "not a usable"),
        ('input."$schema" = "http://127.0.0.1/mine"', "not a known draft"),
        ("[state]", "needs an `entry`"),
        (f'{CAT}[state]\nschema.required = ["n"]', "`state.initial` does not fit"),
        (CAT + migration(2, 1), "later than"),
        (CAT + migration("1.2", 2), "major version"),
        (CAT + migration(1, 2) * 2, "has two"),
        (CAT + migration(1, 2, 'entyr = ["cat"]'), "Did you mean entry"),
    ],
)
def test_a_bad_file_is_an_error_for_validate(ann, toml, cause):
    report, _ = validation.check(ann.skill("a", files={"skill.toml": toml, "main.py": "pass"}))
    assert any(one.file.endswith("skill.toml") and cause in one.message for one in report.errors)


def test_a_misspelt_key_warns_and_an_unknown_one_is_kept(ann):
    report, _ = validation.check(ann.skill("a", files={"skill.toml": "timout = 1\nlater = 1"}))
    assert [(f.severity, "timeout" in f.message) for f in report.findings] == [("warning", True)]


def test_a_reference_is_never_fetched(tmp_path):
    (file := tmp_path / "any.json").write_text("{}")
    with GitServer(tmp_path) as server:
        for ref in (server.url("any.json"), file.as_uri(), "any.json"):
            outside = {"$id": server.url("own.json"), "properties": {"a": {"$ref": ref}}}
            files = {"skill.toml": File(b'input = "s.json"'), "any.json": File(b"{}")}
            files["s.json"] = File(json.dumps(outside).encode())
            assert "nothing is fetched" in refused(contract.read, files)
            assert "cannot be applied" in schema.violation(outside, {"a": 1})
        assert server.requests == []
    assert schema.fault(tree(TEXT)) is None
    value = {"leaf": "a", "children": [{"leaf": ["x" * 10**6]}]}
    said = schema.violation(tree(TEXT), value)
    assert said.startswith("`children[0].leaf`: ['xxx") and said.endswith("not of type 'string'")
    assert len(said) < 200


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": [NaN]}', "a[0] is nan"),
        ("1e999", "not a JSON number"),
        ('{"a": 1, "a": 2}', "twice"),
        ("1 2", "Extra data"),
        (" ", "empty"),
        (b'"\xff"', "UTF-8"),
        pytest.param("[" * 65 + "]" * 65, "64 levels", id="deep"),
        pytest.param("[" * 100_000, "64 levels", id="deeper"),
        pytest.param(" " * (17 << 20), "16 MiB", id="large"),
    ],
)
def test_json_is_strict(text, cause):
    with pytest.raises(ValueError) as caught:
        schema_json.loads(text)
    assert cause in str(caught.value)


@pytest.mark.parametrize(
    ("gives", "takes", "found"),
    [
        (TEXT, obj(), "the value is given as string but taken as object"),
        (obj(closed=True, a=TEXT), obj("b"), "`b` is required but never given"),
        (obj("a"), obj(closed=True), "`a` is always given but not allowed"),
        (tree(TEXT), tree(NUMBER), "`leaf` is given as string but taken as number"),
        ({"const": 1}, {"enum": [2, "1"]}, 'the value is given as 1 but taken as "1" or 2'),
        (NUMBER, WHOLE, None),
        (obj(a=TEXT), obj("b"), None),
        (obj(a=TEXT), obj(a=NUMBER), None),
        (obj(closed=True) | {"patternProperties": {"^b": {}}}, obj("b"), None),
        ({"anyOf": [TEXT, NUMBER]}, NUMBER, None),
    ],
)
def test_what_plainly_cannot_fit(gives, takes, found):
    assert schema_compare.misfits(gives, takes) == ([found] if found else [])


@pytest.mark.parametrize(
    ("old", "new", "as_input", "as_output"),
    [
        (obj(a=TEXT), obj("a", a=TEXT), "`a` is newly required", None),
        (obj("a", a=TEXT), obj(a=TEXT), None, "`a` is no longer always given"),
        (obj(a=TEXT), obj(), None, "`a` is removed"),
        (obj(a=TEXT), obj(closed=True), "`a` is no longer allowed", "`a` is removed"),
        (obj(a=TEXT), obj(a=TEXT, b=TEXT), None, None),
        (tree(NUMBER), tree(WHOLE), "`leaf` was number and is now integer", None),
        (tree(WHOLE), tree(NUMBER), None, "`leaf` was integer and is now number"),
        (obj(a={"enum": [1, 2]}), obj(a={"enum": [1.0, 3]}), "`a` no longer takes 2", None),
        ({"items": obj(a=TEXT)}, {"items": obj()}, None, "`[].a` is removed"),
        (obj("a", a=TEXT), {"allOf": [obj("a", a=TEXT)]}, None, None),
        ({"allOf": [obj("a", a=TEXT)]}, obj("a", a=TEXT), None, None),
        (obj("a", a=TEXT), {"$ref": "#/$defs/x", "$defs": {"x": obj("a", a=TEXT)}}, None, None),
    ],
)
def test_what_is_plainly_incompatible(old, new, as_input, as_output):
    assert schema_compare.input_breaks(old, new) == ([f"input {as_input}"] if as_input else [])
    assert schema_compare.output_breaks(old, new) == ([f"output {as_output}"] if as_output else [])


NAMES = st.sampled_from("ab")
VALUES = [None, True, 1, 1.5, "a", {}, {"a": 1}, {"b": "a"}, {"a": "a", "b": 1}, {"a": {"b": 1}}]
SCHEMAS = st.recursive(
    st.sampled_from([True, False, TEXT, NUMBER, WHOLE, {"enum": [1, "a"]}, {"const": True}]),
    lambda inner: st.fixed_dictionaries(
        {"type": st.sampled_from(["object", ["object", "null"]])},
        optional={
            "required": st.lists(NAMES, unique=True),
            "properties": st.dictionaries(NAMES, inner),
            "patternProperties": st.dictionaries(NAMES, inner),
            "additionalProperties": inner,
        },
    ),
    max_leaves=4,
)


@given(SCHEMAS, SCHEMAS)
def test_no_false_alarm(one, other):
    assert schema_compare.input_breaks(one, one) == schema_compare.output_breaks(one, one) == []
    both = jsonschema.Draft202012Validator({"allOf": [one, other]})
    assert not (schema_compare.misfits(one, other) and any(map(both.is_valid, VALUES)))


def test_publishing_keeps_the_promises_of_a_series(here, caplog):
    loose, strict = f'{CAT}input.type = "object"\n', f'{CAT}input.required = ["x"]\n'
    publish(here, "a", loose, None)
    assert "`x` is newly required" in refused(publish, here, "a", strict, None)
    publish(here, "a", loose, "0.1.0")
    assert "`--bump minor`" in refused(publish, here, "a", strict, "0.1.1")
    publish(here, "a", strict, "0.2.0")
    publish(here, "a", loose, "1.0.0")
    for label in ("1.0.0", "1.1.0", "1.1.0-rc.1", None):
        assert "`--bump major`" in refused(publish, here, "a", strict, label)
    assert "no longer has an entry point" in refused(publish, here, "a", None, "1.1.0")
    assert "needs a key" in refused(publish, here, "a", f"{loose}[state]", "1.1.0")
    publish(here, "a", f"{loose}[state]", "2.0.0-rc.1")
    publish(here, "a", f"{strict}[state]", "2.0.0")
    assert "will refuse the state" not in caplog.text
    publish(here, "a", f"{strict}[state]", "3.0.0")
    assert 'from = "2" and to = "3"' in caplog.text
    assert "who run 1.0.0" in refused(publish, here, "a", strict, "1.0.1")
    assert publish(here, "a", loose, "1.0.1").revision == 8


def test_publishing_steps_that_cannot_fit_is_refused(here):
    publish(here, "text", shell("echo '\"\"'") + 'output.type = "string"')
    publish(here, "table", f'{CAT}input.type = "object"')
    publish(here, "prose", None)
    publish(here, "inner", 'steps = ["table"]')
    for toml, cause in (
        ('steps = ["text", "inner"]', "the output of text cannot fit the input of inner"),
        ('steps = ["table"]\ninput.type = "array"', "the input of row cannot fit the input of"),
        ('steps = ["text"]\noutput.type = "array"', "cannot fit the output of row"),
        ('steps = ["prose"]', "prose, a step of row, cannot run"),
        ('steps = ["absent"]', "absent"),
    ):
        assert cause in refused(publish, here, "row", toml)
    publish(here, "row", 'steps = ["table"]')
    publish(here, "list", f'{CAT}input.type = "array"')
    said = refused(publish, here, "row", 'steps = ["list"]', "1.1.0")
    assert "the input was object and is now array" in said
