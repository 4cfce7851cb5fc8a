"""The gate: one weight per bit and a bias, all integers, so that every CPU agrees on a score."""

from typing import Self

import numpy as np

from streamart.engine.archive import Arrays, Meta, section
from streamart.engine.arrays import NO_LABEL, Flags, Ints, Labels, Words
from streamart.engine.bits import checked_width, for_kernel, pack
from streamart.engine.counting import OVERRUN, list_positions, overlap_of
from streamart.engine.jit import lean_kernel
from streamart.errors import DamagedError, SettingsError

GATE_RULES = ("perceptron", "margin", "adaline")
_PERCEPTRON, _MARGIN, _ADALINE = range(3)
_ADALINE_SCALE = 1_000_000
_ROWS_WORTH_SLICING = 512


class Gate:
    """Scores rows and learns from their labels. A score divided by `scale` is in the rule's own units."""

    def __init__(self, width: int, rule: str) -> None:
        if rule not in GATE_RULES:
            raise SettingsError(f"the gate's rule must be one of {', '.join(GATE_RULES)}, not {rule!r}")
        self.width = checked_width(width)
        self.rule = rule
        self.scale = _ADALINE_SCALE if rule == "adaline" else 1
        self.labels_seen = 0
        self.bias = 0
        self.weights: Ints = np.zeros(width, np.int64)

    def run(self, bits: Words, labels: Labels) -> tuple[Ints, Flags]:
        """Score each row in order, then learn its label if it has one. Open until a label was seen."""
        if len(labels) != len(bits):
            raise ValueError(f"expected {len(bits)} labels, got {len(labels)}")
        rows, labelled = for_kernel(bits, self.width), (labels != NO_LABEL).any()
        scores = np.zeros(len(rows), np.int64)
        if not labelled and not self.labels_seen:
            return scores, np.ones(len(rows), np.bool_)
        if not labelled and len(rows) >= _ROWS_WORTH_SLICING:
            lowest = int(self.weights.min())
            _score_sliced(rows, _planes(self.weights - lowest), lowest, self.bias, scores)
            return scores, scores > 0
        positions, rule = np.empty(64 * rows.shape[1] + OVERRUN, np.int64), GATE_RULES.index(self.rule)
        self.bias = _learn(rows, labels.astype(np.int8), rule, self.weights, self.bias, positions, scores)
        is_open, taught = scores > 0, np.flatnonzero(labels != NO_LABEL)
        if not self.labels_seen:
            is_open[: taught[0] + 1] = True
        self.labels_seen += len(taught)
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


def _planes(values: Ints) -> Words:
    """Row p holds bit p of each value."""
    places = 1 << np.arange(int(values.max()).bit_length())
    return pack(values & places[:, None] != 0).words


@lean_kernel
def _score_sliced(bits: Words, planes: Words, lowest: int, bias: int, scores: Ints) -> None:
    """A popcount for each bit of the weights is quicker than a look-up for each set bit of the row."""
    for row in range(len(bits)):
        x, above_lowest = bits[row], 0
        for plane in range(len(planes)):
            above_lowest += overlap_of(planes[plane], x) << plane
        scores[row] = bias + lowest * overlap_of(x, x) + above_lowest


@lean_kernel
def _learn(
    bits: Words, labels: Labels, rule: int, weights: Ints, bias: int, positions: Ints, scores: Ints
) -> int:
    """Returns the new bias."""
    for row in range(len(bits)):
        score, size = bias, list_positions(bits[row], positions)
        for at in range(size):
            score += weights[np.uint64(positions[at] ^ 7)]
        scores[row] = score
        if labels[row] == NO_LABEL:
            continue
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
            for at in range(size):
                weights[np.uint64(positions[at] ^ 7)] += step
    return bias
