"""Messages agree with their lists, and every hint in the code is a whole sentence."""

import ast
import re

import pytest

from skillsync.support import words
from tests.harness import ROOT

# `{}` stands for a value, which at either end may be another sentence.
SENTENCE = re.compile(r"\s*([A-Z`]|\{\}).*([.?]|\{\})|\{\}|", re.DOTALL)
FRAGMENT = re.compile(r"(^|[.?] )(For example [^,]|Then |(\w+ ){0,2}\w+: \{\})")


@pytest.mark.parametrize(
    ("items", "sentence"),
    [
        ([], "The kit has no files."),
        (["a"], "The kit has only the file a."),
        (["a", "b"], "The kit has the files a, b."),
    ],
)
def test_an_inventory_is_a_sentence_of_any_length(items, sentence):
    assert words.inventory("The kit has", iter(items), "file") == sentence


def texts(node):
    """Yield each text that an expression can be, as far as that is written out."""
    if isinstance(node, ast.IfExp):
        yield from (*texts(node.body), *texts(node.orelse))
    elif isinstance(node, ast.BoolOp):
        yield from (text for value in node.values for text in texts(value))
    elif isinstance(node, ast.JoinedStr):
        yield "".join(
            part.value if isinstance(part, ast.Constant) else "{}" for part in node.values
        )
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value


def name_of(node):
    return getattr(node, "attr", None) or getattr(node, "id", "")


def takes_a_hint(sources):
    """Return the names of what is called with a message and a hint: errors, for the most part."""
    classes = re.findall(r"^class (\w+)\((.*)\):\n((?:    .*\n|\n)*)", "".join(sources), re.M)
    names = {"Failure", "error", "__init__"}
    while more := {
        name
        for name, bases, body in classes
        if name not in names and names & {*re.findall(r"\w+", bases)} and "def __init__" not in body
    }:
        names |= more
    return names


def hints():
    """Yield the place and text of each `hint` argument, and of each variable of that name."""
    sources = {path: path.read_text() for path in (ROOT / "skillsync").rglob("*.py")}
    names = takes_a_hint(sources.values())
    for path, source in sources.items():
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Call):
                found = [one.value for one in node.keywords if one.arg == "hint"]
                found += node.args[1:2] if name_of(node.func) in names else []
            elif isinstance(node, ast.Assign) and name_of(node.targets[0]).lower().endswith("hint"):
                found = [node.value]
            else:
                continue
            for text in (text for one in found for text in texts(one)):
                yield f"{path.relative_to(ROOT)}:{node.lineno}", text


def test_every_hint_is_a_whole_sentence():
    found = list(hints())
    assert len(found) > 400
    wrong = [
        f"{at}: {text}"
        for at, text in found
        if FRAGMENT.search(text) or not SENTENCE.fullmatch(text)
    ]
    assert not wrong, "\n".join(wrong)
