"""The last few minutes, for the page's charts. One thread writes, and readers see whole tuples."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamart.engine.arrays import Ints
from streamart.observe.totals import Totals, values_for

MAX_PULSES = 300
MAX_INTERVALS = 50
# Of 12 bytes each. With very many categories in use at once, trends reach less far back.
MAX_CELLS = 1_000_000
INTERVALS_PER_RATE = 5


class Pulse(NamedTuple):
    time: float
    records: int  # committed by this worker so far
    lag: int
    categories: int


class _Interval(NamedTuple):
    seconds: float
    ids: Ints  # only those that had events
    events: NDArray[np.float32]


class History:
    def __init__(self) -> None:
        self._pulses: tuple[Pulse, ...] = ()
        self._intervals: tuple[_Interval, ...] = ()
        self._last: Totals | None = None

    def note_pulse(self, pulse: Pulse) -> None:
        self._pulses = (*self._pulses[-MAX_PULSES:], pulse)

    def note_totals(self, totals: Totals) -> None:
        last, self._last = self._last, totals
        if last is None:
            return
        events = totals.events - totals.aligned(last.ids, last.events)
        active = np.flatnonzero(events > 0)
        latest = _Interval(totals.time - last.time, totals.ids[active], events[active].astype(np.float32))
        kept = (*self._intervals, latest)[-MAX_INTERVALS:]
        while len(kept) > 1 and sum(len(interval.ids) for interval in kept) > MAX_CELLS:
            kept = kept[1:]
        self._intervals = kept

    def charts(self) -> dict[str, list[float]]:
        steps = list(pairwise(self._pulses))
        return {
            "throughput": [round((b.records - a.records) / (b.time - a.time), 1) for a, b in steps],
            "lag": [pulse.lag for _, pulse in steps],
            "categories": [pulse.categories for _, pulse in steps],
        }

    def trends(self, ids: Ints) -> list[list[float]]:
        """For each category, events a second in each interval."""
        rates = [values_for(ids, each.ids, each.events) / each.seconds for each in self._intervals]
        trends: list[list[float]] = np.array(rates, float).reshape(len(rates), len(ids)).T.round(2).tolist()
        return trends

    def rates(self, ids: Ints) -> NDArray[np.float64]:
        """Events a second of late."""
        recent = self._intervals[-INTERVALS_PER_RATE:]
        seconds, rates = sum(each.seconds for each in recent), np.zeros(len(ids))
        for each in recent:
            rates += values_for(ids, each.ids, each.events) / seconds
        return rates
