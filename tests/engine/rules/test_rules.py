"""One conformance suite for all rules, against the plain reference."""

import copy
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from streamart.engine import archive
from streamart.engine.bits import Packed, pack, unpack
from streamart.engine.rules.registry import RULES, dump_rule, load_rule, make_rule
from streamart.errors import DamagedError
from tests.engine.samples import cuts, noisy
from tests.reference import REFERENCES


@pytest.fixture(params=RULES)
def name(request):
    return request.param


def stored(rule):
    return archive.dumps(*dump_rule(rule))


def reloaded(rule):
    return load_rule(*archive.loads(stored(rule)))


def rows_of(columns):
    return list(zip(*(column.tolist() for column in columns), strict=True))


def words(*rows):
    return pack([[int(bit) for bit in row] for row in rows]).words


@pytest.mark.parametrize("seed", range(24))
def test_any_history_agrees_with_the_reference(name, seed):
    rng = np.random.default_rng(seed)
    width = int(rng.choice([1, 7, 20, 63, 64, 65, 200, 513, 1100]))
    vigilance = float(rng.choice([0.05, 0.3, 0.5, 0.6, 2 / 3, 0.75, 0.8, 0.9, 1]))
    X, _ = noisy(
        rng,
        rows=300,
        width=width,
        kinds=rng.choice([2, 10, 40]),
        density=rng.choice([0.03, 0.15, 0.4, 0.8]),
        noise=rng.choice([0.02, 0.1, 0.2]),
        skew=rng.choice([0, 0.7]),
        repeats=rng.choice([0, 0.5]),
    )
    rule, reference = make_rule(name, width, vigilance), REFERENCES[name](vigilance)
    for cut in cuts(rng, len(X), 30):
        bits, votes = pack(X[cut]).words, rng.random(len(X[cut])) < 0.9
        assert rows_of(rule.match(bits)) == [reference.match(x) for x in X[cut]]
        assert rows_of(rule.learn(bits, votes)) == list(map(reference.learn, X[cut], votes))
        leaving = [category for category in reference.members if rng.random() < 0.05]
        rule.retire(np.array(leaving, np.int64))
        reference.retire(leaving)
        if rng.random() < 0.2:
            rule = reloaded(rule)
        assert (len(rule), rule.ids().tolist()) == (len(reference.members), list(reference.members))
    expected = [(2 * reference.latest(category) >= reference.unit).tolist() for category in reference.members]
    assert unpack(Packed(rule.templates(rule.ids()), width)).tolist() == expected


def test_the_state_depends_on_the_history_alone(name):
    rng = np.random.default_rng(0)
    bits = pack(noisy(rng, 3000, 150, kinds=400, noise=0.1)[0]).words
    plain, busy = make_rule(name, 150, 0.8), make_rule(name, 150, 0.8)
    for part in np.split(bits, 3):
        plain.learn(part)
        for cut in cuts(rng, len(part), 200):
            busy.match(bits[:300])
            busy.learn(part[cut])
        leaving = plain.ids()[::2]
        plain.retire(leaving)
        for category in rng.permutation(leaving):
            busy.retire(np.array([category]))
        assert stored(plain) == stored(busy)
        busy = reloaded(busy)
    assert stored(plain) == stored(busy) == stored(copy.deepcopy(plain))


def test_a_state_shares_no_memory_with_a_rule(name):
    bits = pack(noisy(np.random.default_rng(0), 200, 64, kinds=20)[0]).words
    rule, twin = make_rule(name, 64, 0.7), make_rule(name, 64, 0.7)
    rule.learn(bits[:50])
    state = rule.state()
    before = archive.dumps({}, state)
    twin.restore(state)
    rule.learn(bits)
    twin.learn(bits)
    assert archive.dumps({}, state) == before


def test_a_match_of_exactly_the_vigilance_passes(name):
    # In floating point 0.56 * 25 is above 14.
    founder, fourteen, thirteen = ("1" * n + "0" * (25 - n) + "1" * (25 - n) + "0" * n for n in (25, 14, 13))
    rule = make_rule(name, 50, 0.56)
    rule.learn(words(founder))
    assert rows_of(rule.match(words(fourteen, thirteen))) == [(0, 5600, False), (-1, 0, False)]


def test_a_row_with_no_set_bit_has_no_category(name):
    rule = make_rule(name, 3, 0.5)
    assert rows_of(rule.learn(words("000", "110", "000"))) == [
        (-1, 0, False),
        (0, 10_000, True),
        (-1, 0, False),
    ]
    assert rows_of(rule.match(words("000"))) == [(-1, 0, True)]


def test_a_row_without_a_vote_can_only_found(name):
    rule = make_rule(name, 4, 0.5)
    assert rule.learn(words("1110"), np.array([False])).novel.all()
    before = stored(rule)
    assert rule.learn(words("1100", "0111"), np.array([False, False])).category.tolist() == [0, 0]
    assert stored(rule) == before


def test_ids_are_never_used_again(name):
    rule = make_rule(name, 4, 0.9)
    rule.learn(words("1100"))
    rule.retire(np.array([0]))
    assert reloaded(rule).learn(words("1100")).category.tolist() == [1]
    rule.next_id = 1 << 40
    assert rule.learn(words("1100")).category.tolist() == [1 << 40]
    with pytest.raises(ValueError, match="have been used"):
        rule.next_id = 5
    with pytest.raises(KeyError, match="no category 0"):
        rule.retire(np.array([0]))


def test_ranking_lists_the_best_matches_whether_or_not_they_pass(name):
    rule = make_rule(name, 8, 0.9)
    assert [len(part) for part in rule.ranking(words("11110000"), 2)] == [0, 0, 0]
    rule.learn(words("00001111", "11000011", "11100001", "11101000"))
    rule.retire(np.array([3]))
    ids, matches, templates = rule.ranking(words("11110000"), 2)
    assert (ids.tolist(), matches.tolist()) == ([2, 1], [7500, 5000])
    assert (templates == words("11100001", "11000011")).all()


def test_memory_follows_the_live_categories(name):
    rng = np.random.default_rng(0)
    bits = np.bitwise_and.reduce(rng.integers(1 << 64, size=(4, 20_000, 16), dtype=np.uint64))
    make_rule(name, 1024, 0.8).learn(bits[:200])  # loads the kernels
    tracemalloc.start()
    try:
        rule = make_rule(name, 1024, 0.8)
        for part in np.split(bits, 40):
            rule.learn(part)
            if rule.next_id > 10_000:
                rule.retire(rule.ids()[:-2000])
            if len(rule) >= 1000:
                assert tracemalloc.get_traced_memory()[0] < 4096 * len(rule)
    finally:
        tracemalloc.stop()
    assert (len(rule), rule.next_id) == (2000, 20_000)


def test_threads_may_match_at_once(name):
    bits = pack(noisy(np.random.default_rng(0), 8000, 256, kinds=2000, noise=0.1)[0]).words
    rule = make_rule(name, 256, 0.8)
    rule.learn(bits[:3000])
    expected = reloaded(rule).match(bits).category
    with ThreadPoolExecutor(4) as pool:
        assert all((found.category == expected).all() for found in pool.map(rule.match, [bits] * 8))


def test_rows_of_another_width_are_refused(name):
    with pytest.raises(ValueError, match="expected packed rows of 100 bits"):
        make_rule(name, 100, 0.8).learn(words("101"))


def test_a_state_with_a_missing_or_short_array_is_refused(name):
    rule = make_rule(name, 4, 0.9)
    rule.learn(words("1100", "0011", "1100", "0110", "0011", "0110"))
    state = rule.state()
    for key, array in state.items():
        for broken in ({**state, key: array[:-1]}, {other: state[other] for other in state if other != key}):
            with pytest.raises(DamagedError):
                make_rule(name, 4, 0.9).restore(broken)
