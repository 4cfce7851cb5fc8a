import numpy as np

from streamart.observe.metrics.counts import MAX_SERIES
from tests.observe.watched import Watched, report


def with_series(watched):
    return set(watched.monitor.observer.counts.categories())


def crowded(watched):
    watched.found(*["event"] * 300)
    watched.commit(dict.fromkeys(range(MAX_SERIES), 100))
    watched.wait()
    assert with_series(watched) == set(range(MAX_SERIES))


def test_series_stay_capped_and_monotonic_and_add_up_in_value_and_in_rate(watched):
    random = np.random.default_rng(1)
    watched.found(*["event"] * 300)
    before, total = {}, 0
    for step in range(12):
        chosen = random.choice(watched.model.categories.ids, 60, replace=False).tolist()
        counts = dict(zip(chosen, random.integers(1, 40 * 2**step // 8, 60).tolist(), strict=True))
        watched.commit(counts)
        total += sum(counts.values())
        metric = watched.scrape()
        now = {tuple(sorted(s.labels.items())): s.value for s in metric.samples("category_events_total")}
        assert len(now) <= MAX_SERIES + 2
        assert sum(now.values()) == total == metric("events_total", outcome="categorized")
        growth = [now[series] - before[series] for series in now.keys() & before.keys()]
        assert min(growth, default=0) >= 0
        assert step < 2 or sum(growth) == sum(counts.values())

        watched.edit("retire", chosen[0])
        watched.wait()
        samples = watched.scrape().samples("category_events_total")
        before = {tuple(sorted(s.labels.items())): s.value for s in samples}
        assert before[("category", "other"),] == now[("category", "other"),]
        assert sum(before.values()) == total
    assert any(len(series) == 2 for series in before)


def test_a_latecomer_needs_to_be_twice_as_busy_as_a_holder(watched):
    crowded(watched)
    watched.commit({200: 150, 201: 250})
    watched.wait()
    assert with_series(watched) - set(range(MAX_SERIES)) == {201}


def test_an_old_giant_gives_way_to_what_is_busy_now(watched):
    crowded(watched)
    watched.now += 24 * 3600
    watched.commit({200: 20})
    watched.wait()
    assert 200 in with_series(watched)


def test_named_categories_come_first_but_leave_room_for_the_busiest(watched):
    crowded(watched)
    for category in range(150, 300):
        watched.edit("name", category, name=f"name {category}")
    watched.wait()
    assert len(with_series(watched) & set(range(150, 300))) == 80
    assert len(with_series(watched) & set(range(MAX_SERIES))) == 20


def test_retired_and_merged_categories_lose_their_series_and_noise_does_not_get_it(watched):
    crowded(watched)
    watched.edit("retire", 0)
    watched.edit("merge", 1, into=2)
    for _ in range(2):
        watched.wait()
        watched.commit({200: 1})
    assert with_series(watched) == set(range(2, MAX_SERIES))


def test_workers_that_start_apart_come_to_choose_alike(serve):
    workers = [Watched(serve()), Watched(serve())]
    for worker, first in zip(workers, (range(100), range(100, 200)), strict=True):
        worker.found(*["event"] * 300)
        worker.monitor.observer.committed(report(first), 0.1)
        worker.tally({category: 1000 if category % 3 == 0 else 20 for category in range(300)})
        worker.wait()
    assert with_series(workers[0]) == with_series(workers[1]) == set(range(0, 300, 3))


def test_ids_with_equal_low_bits_are_told_apart(watched):
    crowded(watched)
    watched.monitor.observer.committed(report([5, 5 + 2**16]), 0.1)
    counts = watched.scrape().by("category_events_total", "category")
    assert (counts["5"], counts["other"]) == (101, 1)
