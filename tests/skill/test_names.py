import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillsync.skill import names, paths


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("Some Tool Automation", "some-tool-automation"),
        ("under_score", "under-score"),
        ("-leading", "leading"),
        ("代码 审查", "代码-审查"),
        ("Cafe\u0301", "café"),
        ("हिन्दी", "हिन्दी"),
        ("\uff21\uff22", "ab"),
        ("../.git", "git"),
        ("1\ufe0f\u20e3 step", "1-step"),
        ("review\u3164", "review"),
        ("review\u034f", "review"),
        ("\u0301", ""),
    ],
)
def test_names_become_kebab_case_in_any_script(written, name):
    assert names.normalize(written) == name


AWKWARD = st.sampled_from("./\\-İßΣǅ\u0301\u0323\u0345\u200d\u3164\u1100\u1161\udc80\ufe0f")


@settings(max_examples=500)
@given(st.lists(st.characters() | AWKWARD, max_size=10).map("".join))
def test_a_normal_name_is_stable_and_safe_as_a_folder(written):
    name = names.normalize(written)
    assert names.normalize(name) == name == unicodedata.normalize("NFC", name)
    assert name.isprintable() and not name.startswith("-")
    assert not set(name) & set('./\\:*?"<>|@ ')
    if names.is_valid(name):
        paths.check_folder("", [name])
