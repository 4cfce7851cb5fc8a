"""A batch's answers, grouped by category."""

from typing import NamedTuple

import numpy as np

from streamart.engine.arrays import Ints
from streamart.engine.jit import kernel


class Summary(NamedTuple):
    """One entry per distinct category, in order of appearance. Events without one are left out."""

    categories: Ints
    counts: Ints
    last_seen: Ints
    poorest: Ints  # the row with the lowest match


def summarize(categories: Ints, times: Ints, matches: Ints, counts: Ints | None = None) -> Summary:
    weights = np.ones(len(categories), np.int64) if counts is None else counts
    return Summary._make(_group(categories, weights, times, matches))


@kernel
def _group(categories: Ints, weights: Ints, times: Ints, matches: Ints) -> Ints:
    size = 2
    while size < 2 * len(categories):
        size *= 2
    entry_in = np.zeros(size, np.int32)  # open addressing; an entry's number from 1
    entries = np.empty((len(categories), 4), np.int64)
    found = 0
    for row in range(len(categories)):
        category = categories[row]
        if category < 0:
            continue
        slot = (category * 40503) & (size - 1)
        while entry_in[slot] and entries[entry_in[slot] - 1, 0] != category:
            slot = (slot + 1) & (size - 1)
        entry = entry_in[slot] - 1
        if entry < 0:
            entry, found = found, found + 1
            entry_in[slot] = found
            entries[entry, 0], entries[entry, 1], entries[entry, 2], entries[entry, 3] = (
                category,
                0,
                times[row],
                row,
            )
        entries[entry, 1] += weights[row]
        entries[entry, 2] = max(entries[entry, 2], times[row])
        if matches[row] < matches[entries[entry, 3]]:
            entries[entry, 3] = row
    return entries[:found].T.copy()
