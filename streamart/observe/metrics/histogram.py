"""A Prometheus histogram that takes a whole column of integers at once."""

from collections.abc import Iterator, Sequence
from threading import Lock

import numpy as np
from prometheus_client.core import HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from streamart.engine.arrays import Ints


class ColumnHistogram(Collector):
    def __init__(self, name: str, meaning: str, bounds: Sequence[float], scale: int) -> None:
        """Observed integers are in units of 1 / `scale`."""
        self._name, self._meaning, self._scale = name, meaning, scale
        self._labels = [*map(floatToGoString, bounds), "+Inf"]
        self._bounds = [round(bound * scale) for bound in bounds]
        self._at_most = np.zeros(len(self._labels), np.int64)
        self._sum = 0.0
        self._lock = Lock()

    def observe(self, values: Ints) -> None:
        if not len(values):
            return
        # A comparison per bound runs on vector units, and beats a binary search per value. Most bounds
        # lie outside a batch's range and need no pass at all.
        low, high = int(values.min()), int(values.max())
        narrow = values.astype(np.int32) if low >= 0 and high < 2**31 else values
        at_most = [
            0 if bound < low else len(values) if bound >= high else np.count_nonzero(narrow <= bound)
            for bound in self._bounds
        ]
        total = float(values.sum())
        with self._lock:
            self._at_most += np.array([*at_most, len(values)])
            self._sum += total

    def collect(self) -> Iterator[Metric]:
        with self._lock:
            buckets, total = list(zip(self._labels, self._at_most.tolist(), strict=True)), self._sum
        yield HistogramMetricFamily(self._name, self._meaning, buckets=buckets, sum_value=total / self._scale)
