"""Edits, retirement and health, on a model that is fed without a broker."""

import numpy as np
import pytest

from streamart.inspection.health import DEAD_AFTER_MS, health_notices
from streamart.model.fold import Refused
from streamart.model.journal import Edit, Example, Seed
from streamart.model.snapshot import dump_model, fingerprint, load_model
from streamart.model.spec import Spec
from streamart.records.columns import Records, Spans
from streamart.worker.offline import Offline
from tests.worker.rig import noisy


class Bench:
    def __init__(self, **spec):
        self.offline = Offline(Spec(format="packed", width=256, **spec))
        self.model, self.offset = self.offline.model, 0

    def ids(self, X):
        records = Records.of(Spans.of([row.tobytes() for row in np.packbits(X, axis=1)]), self.offset)
        self.offset += len(X)
        return self.offline.answer(records)[0].answers.category.tolist()

    def apply(self, record):
        return self.offline.append(record)

    def edit(self, action, *categories, **details):
        return self.apply(Edit(action, list(categories), 0, **details))


def distinct(count, seed):
    return (np.random.default_rng(seed).random((count, 256)) < 0.2).astype(np.uint8)


def test_a_flood_of_noise_evicts_noise_and_no_id_comes_back():
    bench, (established, _) = Bench(max_categories=100), noisy(2000, 20, noise=1)
    before = bench.ids(established)
    flood = [category for seed in range(5) for category in bench.ids(distinct(1000, seed))]
    assert len(set(flood) - set(before)) == 5000
    assert len(bench.model.categories) == len(bench.model.rule) == len(bench.model.categories.examples) == 100
    assert bench.ids(established) == before


def test_a_full_model_gives_a_fifth_of_its_room_to_newcomers_at_the_cost_of_the_idlest():
    bench, X = Bench(max_categories=10), distinct(10, 0)
    for row in [*X, X[0]]:
        bench.ids(np.tile(row, (15, 1)))
    for row in distinct(30, 1):
        bench.ids(row[None])
    assert bench.model.categories.ids.tolist() == [0, *range(3, 10), 38, 39]


def test_pins_and_merges_outlast_retirement_and_a_merge_goes_with_its_target():
    bench, X = Bench(max_categories=5), distinct(4, 0)
    bench.ids(X)
    bench.edit("pin", 0)
    bench.edit("merge", 1, into=0)
    bench.edit("merge", 2, into=1)
    bench.ids(distinct(50, 1))
    assert bench.ids(X) == [0, 0, 0, 54]
    bench.edit("unpin", 0)
    bench.edit("retire", 0)
    assert bench.ids(X[:3]) == [55, 56, 57]
    assert not bench.model.curation.merged


@pytest.mark.parametrize(
    ("action", "category", "details", "reason"),
    [
        ("mute", 9, {}, "no category 9"),
        ("merge", 0, {"into": 1}, "into itself"),
        ("merge", 2, {"into": 2}, "into itself"),
        ("unmerge", 2, {}, "not merged"),
        ("retire", 0, {}, "1 is pinned"),
        ("name", 2, {"name": "disk"}, "already has that name"),
        ("name", 2, {"name": "17"}, "not be a number"),
        ("name", 2, {"name": "a\nb"}, "printable"),
    ],
)
def test_an_edit_that_makes_no_sense_is_refused(action, category, details, reason):
    bench = Bench()
    bench.ids(distinct(3, 0))
    for edit in (("merge", 1, {"into": 0}), ("pin", 1, {}), ("name", 0, {"name": "disk"})):
        assert bench.edit(edit[0], edit[1], **edit[2]) is None
    outcome = bench.edit(action, category, **details)
    assert isinstance(outcome, Refused)
    assert reason in outcome.reason


def test_a_seed_makes_one_named_category_of_its_examples():
    bench, X = Bench(), distinct(4, 0)
    bench.ids(X[:2])
    bench.apply(Seed("disk", np.packbits(X[1:], axis=1).tobytes(), [Example("e")] * 3, 0))
    assert bench.ids(X) == [0, 1, 1, 1]
    assert (bench.model.curation.named("disk"), bench.model.curation.pinned) == (1, [1])


def test_a_saved_model_is_the_same_model():
    bench = Bench(max_categories=30)
    bench.ids(noisy(500, 40)[0])
    bench.edit("name", int(bench.model.categories.ids[0]), name="disk")
    copy = load_model(dump_model(bench.model))
    assert fingerprint(copy) == fingerprint(bench.model)
    bench.edit("mute", int(bench.model.categories.ids[0]))
    assert fingerprint(copy) != fingerprint(bench.model)


def problems(X, **spec):
    bench = Bench(**spec)
    bench.ids(X)
    return {finding.problem: finding.advice for finding in health_notices(bench.model)}


def test_health_names_the_setting_to_change():
    X, _ = noisy(1500, 30, noise=1)
    assert problems(X) == {}
    assert "raise --vigilance" in problems(distinct(1500, 0), vigilance=0.01)["one_takes_all"]
    assert "lower --vigilance" in problems(distinct(1500, 0))["mostly_singletons"]
    bench = Bench()
    bench.ids(X)
    bench.model.categories.last_seen[:] = np.arange(len(bench.model.categories)) * DEAD_AFTER_MS // 5
    assert [finding.problem for finding in health_notices(bench.model)] == ["mostly_dead"]
