import tomllib
from datetime import UTC

from hypothesis import given, settings
from hypothesis import strategies as st

from skillsync.support import flat_toml

TEXT = st.text(
    st.characters(codec="utf-8") | st.sampled_from("\"\\'\n\x1b\x7f\u2028, #"), max_size=6
)
KEYS = st.sampled_from(["name", "sha256", "asked_by", "a.b", ""]) | TEXT
MOMENTS = st.dates() | st.times() | st.datetimes(timezones=st.sampled_from([None, UTC]))
VALUES = st.recursive(
    TEXT | st.integers() | st.booleans() | st.floats(allow_nan=False) | MOMENTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=200)
@given(st.dictionaries(KEYS, VALUES, max_size=4))
def test_what_is_written_reads_back(values):
    content = flat_toml.lines(values) + "\n[[the-blocks]]\n" + flat_toml.lines(values)
    assert tomllib.loads(content) == values | {"the-blocks": [values]}
