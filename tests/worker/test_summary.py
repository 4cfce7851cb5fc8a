import numpy as np
import pytest

from streamart.worker.steps.summary import summarize


@pytest.mark.parametrize("seed", range(20))
def test_a_summary_equals_plain_grouping(seed):
    random = np.random.default_rng(seed)
    size, stride = random.integers(300), random.choice([1, 1024, 2**40])
    categories = np.maximum(random.integers(-1, 40, size) * stride, -1)
    times, matches = random.integers(-1, 99, (2, size))
    expected = []
    for category in dict.fromkeys(categories[categories >= 0]):
        rows = np.flatnonzero(categories == category)
        expected.append((category, len(rows), times[rows].max(), rows[matches[rows].argmin()]))
    assert list(zip(*summarize(categories, times, matches), strict=True)) == expected
