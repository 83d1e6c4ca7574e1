from hypothesis import given, settings
from hypothesis import strategies as st

from skillsync.git import tree_diff

# Ids that look like the start of an entry are the ones that could mislead a comparison of bytes.
IDS = [bytes(20), b"40000 a\0".ljust(20, b"\0"), b"100644 b\0".rjust(20, b"a"), b"x" * 20]
TREES = st.dictionaries(
    st.text("ab ", min_size=1, max_size=3), st.tuples(st.booleans(), st.sampled_from(IDS))
)


def raw(tree):
    rows = sorted(tree.items())
    return b"".join(
        b"%s %s\0%s" % (b"40000" if d else b"100644", n.encode(), id) for n, (d, id) in rows
    )


@settings(max_examples=400)
@given(TREES, TREES, TREES)
def test_it_agrees_with_comparing_every_entry(shared, only_old, only_new):
    shared |= {f"{'a' * n}b": (True, IDS[n % 4]) for n in range(10)}
    old, new = shared | only_old, shared | only_new

    def entry(tree, name):
        return (tree[name][0], tree[name][1].hex()) if name in tree else None

    pairs = {name: (entry(old, name), entry(new, name)) for name in {*old, *new}}
    assert tree_diff.changed(raw(old), raw(new)) == {n: p for n, p in pairs.items() if p[0] != p[1]}
