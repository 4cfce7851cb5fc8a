"""Which categories have a series of their own.

The choice goes by the fold's counts, which are the same on all workers, so workers come to agree.
"""

import numpy as np
from numpy.typing import NDArray

from streamart.engine.arrays import Ints
from streamart.model.retirement import ESTABLISHED_EVENTS
from streamart.observe.census import Census, curated
from streamart.observe.counts import MAX_SERIES, EventCounts

MAX_FOR_NAMES = 80
HALF_LIFE_SECONDS = 3600
# A series goes only to a category this many times as busy, so that near ties do not take turns.
HOLDER_ADVANTAGE = 2
# What was counted before this worker started decides only until there is recent traffic.
WEIGHT_OF_HISTORY = 1e-6


class Selection:
    def __init__(self, counts: EventCounts) -> None:
        self._counts = counts
        self._last: Census | None = None
        self._activity: NDArray[np.float64] = np.zeros(0)

    def revise(self, census: Census) -> None:
        activity = self._activity_in(census)
        # One that is younger than the census is missing from it, and yet has not retired.
        holders = {category for category in self._counts.categories() if category < census.next_id}
        held, named = census.among(holders), census.among(curated(census.curation)["named"])
        eligible = held | census.among(census.curation.tags) | (census.events >= ESTABLISHED_EVENTS)
        eligible &= ~census.among(census.curation.merged)
        score = np.where(held, HOLDER_ADVANTAGE * activity + WEIGHT_OF_HISTORY / 2, activity)

        first = _best(np.flatnonzero(eligible & named), score, MAX_FOR_NAMES)
        eligible[first] = False
        then = _best(np.flatnonzero(eligible), score, MAX_SERIES - len(first))
        chosen = census.ids[np.concatenate([first, then])].tolist()
        self._counts.replace(holders.difference(chosen), chosen)

    def _activity_in(self, census: Census) -> NDArray[np.float64]:
        if (last := self._last) is None:
            self._activity = census.events.astype(np.float64) * WEIGHT_OF_HISTORY
        else:
            fading = 0.5 ** ((census.time - last.time) / HALF_LIFE_SECONDS)
            self._activity = census.aligned(last.ids, self._activity * fading - last.events) + census.events
        self._last = census
        return self._activity


def _best(rows: Ints, score: NDArray[np.float64], count: int) -> Ints:
    return rows[np.argsort(-score[rows], kind="stable")[:count]]
