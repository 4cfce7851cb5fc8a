"""The gate: one weight per bit and a bias, all integers, so that every CPU agrees on a score."""

from typing import Self

import numpy as np

from streamart.engine.archive import Arrays, Meta, section
from streamart.engine.arrays import NO_LABEL, Flags, Ints, Labels, Words
from streamart.engine.bits import for_kernel
from streamart.engine.intrinsics import popcount, trailing_zeros
from streamart.engine.jit import kernel
from streamart.errors import DamagedError, SettingsError

GATE_RULES = ("perceptron", "margin", "adaline")
_PERCEPTRON, _MARGIN, _ADALINE = range(3)
_ADALINE_SCALE = 1_000_000


class Gate:
    """Scores rows and learns from their labels. A score divided by `scale` is in the rule's own units."""

    def __init__(self, width: int, rule: str) -> None:
        if rule not in GATE_RULES:
            raise SettingsError(f"the gate's rule must be one of {', '.join(GATE_RULES)}, not {rule!r}")
        self.width = width
        self.rule = rule
        self.scale = _ADALINE_SCALE if rule == "adaline" else 1
        self.labels_seen = 0
        self.bias = 0
        self.weights: Ints = np.zeros(width, np.int64)

    def run(self, bits: Words, labels: Labels) -> tuple[Ints, Flags]:
        """Score each row in order, then learn its label if it has one. Open until a label was seen."""
        if len(labels) != len(bits):
            raise ValueError(f"expected {len(bits)} labels, got {len(labels)}")
        scores, is_open = np.zeros(len(bits), np.int64), np.ones(len(bits), np.bool_)
        if self.labels_seen or (labels != NO_LABEL).any():
            rows, rule = for_kernel(bits, self.width), GATE_RULES.index(self.rule)
            self.bias, self.labels_seen = _run(
                rows, labels.astype(np.int8), rule, self.weights, self.bias, self.labels_seen, scores, is_open
            )
        return scores, is_open

    def copy(self) -> Self:
        twin = type(self)(self.width, self.rule)
        twin.restore(self.state())
        return twin

    def state(self) -> Arrays:
        return {
            "weights": self.weights.copy(),
            "bias": np.array([self.bias], np.int64),
            "labels_seen": np.array([self.labels_seen], np.int64),
        }

    def restore(self, state: Arrays) -> None:
        if state["weights"].shape != (self.width,):
            raise DamagedError(f"expected {self.width} weights, got shape {state['weights'].shape}")
        self.weights = state["weights"].astype(np.int64)
        self.bias = int(state["bias"][0])
        self.labels_seen = int(state["labels_seen"][0])


def dump_gate(gate: Gate) -> tuple[Meta, Arrays]:
    """The gate's section of an archive."""
    meta = {"gate": {"rule": gate.rule, "width": gate.width}}
    return meta, {f"gate.{key}": array for key, array in gate.state().items()}


def load_gate(meta: Meta, arrays: Arrays) -> Gate:
    if "gate" not in meta:
        raise SettingsError("this file holds no perceptron")
    gate = Gate(meta["gate"]["width"], meta["gate"]["rule"])
    gate.restore(section(arrays, "gate"))
    return gate


@kernel
def _run(
    bits: Words, labels: Labels, rule: int, weights: Ints, bias: int, seen: int, scores: Ints, is_open: Flags
) -> tuple[int, int]:
    members = np.empty(64 * bits.shape[1], np.int64)
    for row in range(len(bits)):
        score, size = bias, 0
        for column in range(bits.shape[1]):
            word = bits[row, column]
            for _ in range(popcount(word)):
                members[size] = 64 * column + (trailing_zeros(word) ^ 7)
                score += weights[members[size]]
                size += 1
                word &= word - np.uint64(1)
        scores[row] = score
        is_open[row] = score > 0 or seen == 0
        if labels[row] == NO_LABEL:
            continue
        seen += 1
        sign = 1 if labels[row] else -1
        if rule == _ADALINE:
            error = sign * _ADALINE_SCALE - score
            step = abs(error) // (2 * (size + 1)) * (1 if error > 0 else -1)
        elif rule == _MARGIN:
            step = sign if 4 * sign * score <= size else 0
        else:
            step = sign if (score > 0) != (sign > 0) else 0
        if step:
            bias += step
            for member in range(size):
                weights[members[member]] += step
    return bias, seen
