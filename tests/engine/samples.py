"""Seeded streams of 0/1 rows."""

import numpy as np

SEVEN = np.array(
    [list(row) for row in ["000111", "000011", "000110", "111000", "110110", "101000", "001101"]]
).astype(int)


def noisy(rng, rows, width, kinds, density=0.1, noise=0.05, skew=0.0, repeats=0.0):
    """Rows and their prototypes' numbers. Noise drops about that share of the set bits and adds as many."""
    frequency = np.arange(1, width + 1) ** -float(skew)
    prototypes = rng.random((kinds, width)) < frequency * density / frequency.mean()
    truth = rng.integers(kinds, size=rows)
    chance = rng.random((rows, width))
    X = np.where(prototypes[truth], chance >= noise, chance < noise * density / (1 - density))
    for row in np.flatnonzero(rng.random(rows) < repeats):
        earlier = rng.integers(row + 1)
        X[row], truth[row] = X[earlier], truth[earlier]
    return X, truth


def cuts(rng, rows, longest):
    """Slices of random lengths, some of them empty, that cover `rows`."""
    start = 0
    while start < rows:
        end = start + rng.integers(longest + 1)
        yield slice(start, end)
        start = end
