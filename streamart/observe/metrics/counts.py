"""Events by outcome and by category. They share a lock, so that they add up in every scrape."""

from collections.abc import Iterator
from threading import Lock

import numpy as np
from prometheus_client.core import CounterMetricFamily, Metric
from prometheus_client.registry import Collector

from streamart.worker.observer import Report

MAX_SERIES = 100
OTHER = "other"
_FILTER_SIZE = 2**16


class EventCounts(Collector):
    def __init__(self) -> None:
        self._lock = Lock()
        self.outcomes = dict.fromkeys(("categorized", "uncategorized", "dead_letter", "feedback"), 0)
        self._series: dict[int, int] = {}
        # By an id's low bits: whether it may have a series. Spares a look-up for each category of a batch.
        self._filter = np.zeros(_FILTER_SIZE, bool)
        self._other = 0
        self._carried = self._ended = 0  # the events of series that have ended, and how many those are

    def categories(self) -> list[int]:
        """Those that have a series."""
        with self._lock:
            return list(self._series)

    def add(self, report: Report) -> None:
        categories, counts = report.summary.categories, report.summary.counts
        categorized = int(counts.sum())
        with self._lock:
            # The first categories get a series at once. Later ones must earn it, or noise would churn them.
            if (room := MAX_SERIES - len(self._series) - self._ended) > 0:
                fresh = [each for each in categories[:MAX_SERIES].tolist() if each not in self._series]
                self._begin(fresh[:room])
            rows = np.flatnonzero(self._filter.take(categories & (_FILTER_SIZE - 1)))
            self._other += categorized
            for category, count in zip(categories[rows].tolist(), counts[rows].tolist(), strict=True):
                if category in self._series:
                    self._series[category] += count
                    self._other -= count
            self.outcomes["categorized"] += categorized
            self.outcomes["uncategorized"] += len(report.timestamps) - categorized
            self.outcomes["dead_letter"] += report.dead_letters.total()
            self.outcomes["feedback"] += report.feedback

    def replace(self, ending: set[int], beginning: list[int]) -> None:
        with self._lock:
            self._carried += sum(self._series.pop(category) for category in ending)
            self._ended += len(ending)
            fresh = [category for category in beginning if category not in self._series]
            self._filter[:] = False
            self._begin([*self._series, *fresh][:MAX_SERIES])

    def _begin(self, categories: list[int]) -> None:
        for category in categories:
            self._series.setdefault(category, 0)
            self._filter[category % _FILTER_SIZE] = True

    def collect(self) -> Iterator[Metric]:
        events = CounterMetricFamily("streamart_events", "Input records committed.", labels=["outcome"])
        by_category = CounterMetricFamily(
            "streamart_category_events", "Categorized events committed.", labels=["category"]
        )
        with self._lock:
            for outcome, count in self.outcomes.items():
                events.add_metric([outcome], count)
            for category, count in (*self._series.items(), (OTHER, self._other)):
                by_category.add_metric([str(category)], count)
            # Adding these to `other` would show as a burst of events, and dropping them would break the
            # sum. A series that never changes keeps the sum and has no rate.
            if self._carried:
                labels = {"category": OTHER, "carried": str(self._ended)}
                by_category.add_sample("streamart_category_events_total", labels, self._carried)
        yield from (events, by_category)
