"""The ledger's states, the names of refs and the statistics, in this process."""

import copy
import itertools
import random
from fractions import Fraction
from math import comb

import pygit2
import pytest

from skillsync.registry.outcomes import ledger_state, sheet
from skillsync.registry.outcomes.ledger_state import ME, Ledger
from skillsync.registry.outcomes.sheet import Sheet
from skillsync.registry.outcomes.tally import Tally, is_worse, total

AUTHOR = "Ann <ann@example.com>"
KEY = ("a", "1" * 40)


def read(mine, history, version):
    for ref in mine.writers:
        mine.saw(ref, str(version), history[version])


def share_everything(ledgers, ref, history):
    for mine in ledgers * 2:
        mine.seal(ME, AUTHOR)
        read(mine, history, len(history) - 1)
        if ref in mine.writers:
            history.append(mine.writers[ref].whole)
            read(mine, history, len(history) - 1)


@pytest.mark.parametrize("twins", [1, 2, 4])
def test_no_order_of_events_loses_or_repeats_a_count(twins):
    """Pushes land late, unheard or never; reads are stale; a ledger is copied at any moment."""
    for seed in range(200):
        rng, truth = random.Random(seed), Tally()
        ledgers = [Ledger("there", "machine")]
        ref, history, flying = ledgers[0].ref(AUTHOR), [Sheet({})], []

        for _ in range(60):
            mine, event, newest = rng.choice(ledgers), rng.randrange(6), len(history) - 1
            if event == 0:
                success = rng.random() < 0.7
                mine.record(ME, *KEY, success=success)
                truth = total([truth, Tally(success, not success)])
            elif event == 1:
                mine.seal(ME, AUTHOR)
            elif event == 2:
                read(mine, history, rng.randint(0, newest))
            elif event == 3 and ref in mine.writers:
                read(mine, history, newest)
                flying.append((newest, mine.writers[ref].whole))
            elif event == 4 and flying:
                lease, sent = flying.pop(rng.randrange(len(flying)))
                if lease == newest:
                    history.append(sheet.parse(sent.render()))
            elif event == 5 and len(ledgers) < twins:
                ledgers.append(copy.deepcopy(mine))
            if twins == 1:
                assert mine.counts().get(KEY, Tally()) == truth, seed
        share_everything(ledgers, ref, history)
        assert history[-1].counts.get(KEY, Tally()) == truth, seed
        assert not any(mine.unshared for mine in ledgers), seed


def test_a_process_that_records_many_uses_leaves_one_id_in_the_sheet():
    mine = Ledger("there", "machine")
    for _ in range(100):
        mine.record(ME, *KEY, success=True)
        mine.seal(ME, AUTHOR)
        ((ref, writer),) = mine.writers.items()
        mine.saw(ref, "commit", writer.whole)
    assert (writer.whole.counts, len(writer.whole.batches)) == ({KEY: (100, 0)}, 1)


def test_uses_that_are_never_shared_take_bounded_room(monkeypatch):
    monkeypatch.setattr(ledger_state, "_MOST_WAITING", 5)
    mine = Ledger("there", "machine")
    for _ in range(20):
        mine.record(ME, *KEY, success=True)
    assert (len(mine.open[ME]), mine.counts()) == (5, {KEY: (20, 0)})


def test_any_email_makes_a_valid_ref_that_names_its_owner():
    odd = ("A+b@X.org", ".a..b@x.", "a@x.lock", "a b~^:?*[\\@{x", "é/../%41@x", "@")
    for email in (*odd, "", "\udcff@x", "é" * 200):
        ref = sheet.ref(email, "0f")
        assert pygit2.reference_is_valid_name(ref) and ref.count("/") == 4, ref
        assert len(ref.split("/")[3]) <= 255
        assert email not in odd or sheet.owner(ref) == email.lower()


def test_a_count_at_the_limit_still_makes_a_readable_sheet():
    full = Sheet({KEY: Tally(sheet.MAX_COUNT, 0)}).plus({"batch": {KEY: Tally(1, 1)}})
    assert sheet.parse(full.render()).counts == {KEY: (sheet.MAX_COUNT, 1)}


def test_worse_is_fishers_test_in_exact_arithmetic():
    rng = random.Random(0)
    large = [[rng.randint(150, 220) for _ in range(4)] for _ in range(100)]
    for a, b, c, d in (*itertools.product(range(10), repeat=4), *large):
        ways = sum(comb(a + b, k) * comb(c + d, a + c - k) for k in range(a + 1))
        chance = Fraction(ways, comb(a + b + c + d, a + c))
        assert is_worse(Tally(a, b), Tally(c, d)) == (chance < Fraction(1, 20)), (a, b, c, d)
    assert is_worse(Tally(10**9 - 10**6, 10**9), Tally(10**9, 10**9))
    assert not is_worse(Tally(10**9 - 1, 10**9), Tally(10**9, 10**9))


def test_reliability_is_wilsons_lower_bound():
    bounds = [Tally(*pair).lower_bound for pair in ((0, 0), (0, 9), (1, 0), (86, 14))]
    assert bounds == pytest.approx([0, 0, 0.2065, 0.7786], abs=1e-4)
