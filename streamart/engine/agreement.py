"""How well categories agree with the true groups."""

from typing import NamedTuple

import numpy as np

from streamart.engine.arrays import Ints


class Agreement(NamedTuple):
    accuracy: float  # the share of events whose category holds exactly their true group
    ari: float  # the adjusted Rand index, which gives credit for near misses


def agreement(categories: Ints, truth: Ints) -> Agreement:
    _, found, found_sizes = np.unique(categories, return_inverse=True, return_counts=True)
    _, true, true_sizes = np.unique(truth, return_inverse=True, return_counts=True)
    cells, overlaps = np.unique(found * len(true_sizes) + true, return_counts=True)
    found_of, true_of = np.divmod(cells, len(true_sizes))
    exact = (overlaps == found_sizes[found_of]) & (overlaps == true_sizes[true_of])

    both, in_found, in_true = (
        float((sizes * (sizes - 1)).sum()) for sizes in (overlaps, found_sizes, true_sizes)
    )
    by_chance = in_found * in_true / max(1, len(truth) * (len(truth) - 1))
    best = (in_found + in_true) / 2
    ari = 1.0 if best == by_chance else (both - by_chance) / (best - by_chance)
    return Agreement(float(overlaps[exact].sum() / len(truth)), ari)
