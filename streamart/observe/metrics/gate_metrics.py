"""What the gate decides, and how it does on each label before it learns from it."""

from collections.abc import Iterator

import numpy as np
from prometheus_client.core import CounterMetricFamily, Metric
from prometheus_client.registry import Collector

from streamart.observe.metrics.model_metrics import gauge
from streamart.worker.observer import Report

RECENT_LABELS = 1000
# By 2 * label + prediction.
_RESULTS = ("true_negative", "false_positive", "false_negative", "true_positive")


class GateMetrics(Collector):
    def __init__(self) -> None:
        self._decisions = {"open": 0, "closed": 0}
        self._results = dict.fromkeys(_RESULTS, 0)
        self._recent = np.zeros(0, np.int8)

    def add(self, report: Report) -> None:
        opened = int(np.count_nonzero(report.answers.gate))
        self._decisions["open"] += opened
        self._decisions["closed"] += len(report.answers.gate) - opened
        if len(report.labels):
            results = 2 * report.labels + report.predictions
            for code, result in enumerate(_RESULTS):
                self._results[result] += int(np.count_nonzero(results == code))
            self._recent = np.concatenate([self._recent, results[-RECENT_LABELS:]])[-RECENT_LABELS:]

    def quality(self) -> dict[str, float | None]:
        _, false_alarms, misses, hits = np.bincount(self._recent, minlength=len(_RESULTS)).tolist()
        wholes = {"precision": hits + false_alarms, "recall": hits + misses}
        return {name: hits / whole if whole else None for name, whole in wholes.items()}

    def collect(self) -> Iterator[Metric]:
        yield _counter("gate_decisions", "Assignments by what the gate said.", "decision", self._decisions)
        yield _counter("gate_tests", "Labelled records, scored before learning.", "result", self._results)
        for name, ratio in self.quality().items():
            meaning = f"Test-then-train {name} over this worker's last {RECENT_LABELS} labels."
            yield gauge(f"gate_{name}_ratio", meaning, *([] if ratio is None else [({}, ratio)]))


def _counter(name: str, meaning: str, label: str, counts: dict[str, int]) -> Metric:
    family = CounterMetricFamily(f"streamart_{name}", meaning, labels=[label])
    for value, count in counts.items():
        family.add_metric([value], count)
    return family
