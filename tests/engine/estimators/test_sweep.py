import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from streamart.engine.estimators.sweep import agreement


@pytest.mark.parametrize("seed", range(20))
def test_both_scores_equal_their_definitions(seed):
    random = np.random.default_rng(seed)
    truth = random.integers(random.integers(1, 12), size=random.integers(1, 60))
    found = np.where(random.random(len(truth)) < 0.1, random.integers(-1, 15, len(truth)), truth)
    exact = [np.array_equal(found == found[row], truth == truth[row]) for row in range(len(truth))]
    assert agreement(found, truth) == pytest.approx((np.mean(exact), adjusted_rand_score(truth, found)))
