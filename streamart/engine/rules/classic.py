"""The classic and the damped rule. Of the templates that pass, the best wins, and loses what the row lacks.

A classic template loses those bits at once. A damped one keeps its founder's bits and a weight for each,
which shrinks by n / (n + 1). Either way a template only shrinks, so the bitmap_index stays a superset of it.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamart.engine.archive import Arrays
from streamart.engine.arrays import Flags, Ints, Words
from streamart.engine.bits import sizes_of
from streamart.engine.counting import overlap_and_size, overlap_of
from streamart.engine.intrinsics import popcount
from streamart.engine.jit import lean, lean_inlined, lean_kernel
from streamart.engine.rules.bitmap_index import BLOCK, BitmapIndex, aim, sift
from streamart.engine.rules.rule import NO_CATEGORY
from streamart.engine.rules.table import SLOTS, Output, Table, answer, found, least_overlap
from streamart.engine.rules.table_rule import TableRule

# A damped weight of 1. Every n up to 22 divides it, so that young categories compute with exact fractions.
ONE = 1_396_755_360


class Weights(NamedTuple):
    unit: int  # 1 for classic, which keeps no weights
    values: NDArray[np.int32]  # slot after slot, in the order in which the template's bits lie in memory
    starts: Ints


class Classic(TableRule):
    name = "classic"
    depth = 1
    _weights = Weights(1, np.zeros(0, np.int32), np.zeros(0, np.int64))

    def _run(self, bits: Words, votes: Flags, pass_number: int, output: Output, start: int) -> int:
        return _run(self._table, self._bitmap_index, self._weights, bits, votes, pass_number, output, start)

    def _compare(self, x: Words, slots: Ints) -> tuple[Ints, Ints]:
        return sizes_of(self._table.templates[:, slots] & x), sizes_of(x)


class Damped(Classic):
    name = "damped"
    _weights = Weights(ONE, np.zeros(0, np.int32), np.zeros(1, np.int64))

    def _compare(self, x: Words, slots: Ints) -> tuple[Ints, Ints]:
        overlaps = np.zeros((1, len(slots)), np.int64)
        _weigh_all(self._table, self._weights, slots, x, overlaps[0])
        return overlaps, sizes_of(x) * ONE

    def _shown(self, depths: Ints, slots: Ints) -> Words:
        """The bits that still weigh at least a half."""
        cells = np.unpackbits(self._table.templates[0, slots].view(np.uint8), axis=1, bitorder="little")
        cells[cells > 0] = self._values_of(slots) >= ONE // 2
        return np.packbits(cells, axis=1, bitorder="little").view(np.uint64)

    def _move_own(self, kept: Ints, coming: Words | None) -> None:
        used, capacity = self._values_of(kept), len(self._table.ids)
        values = np.zeros(len(used) * capacity // max(len(kept), 1) + 64 * self._words, np.int32)
        values[: len(used)] = used
        self._weights = Weights(ONE, values, self._starts())

    def _own_state(self, slots: Ints) -> Arrays:
        return {"weights": self._values_of(slots)}

    def _restore_own(self, state: Arrays) -> None:
        self._weights = Weights(ONE, state["weights"].astype(np.int32), self._starts())
        if self._weights.values.shape != (self._weights.starts[-1],):
            raise ValueError("its weights do not fit its templates")

    def _starts(self) -> Ints:
        return np.concatenate([[0], sizes_of(self._table.templates[0]).cumsum()])

    def _values_of(self, slots: Ints) -> NDArray[np.int32]:
        _, values, starts = self._weights
        ranges = zip(starts[slots].tolist(), starts[slots + 1].tolist(), strict=True)
        return np.concatenate([values[:0], *(values[start:end] for start, end in ranges)])


@lean_kernel
def _run(
    table: Table,
    bitmap_index: BitmapIndex,
    weights: Weights,
    bits: Words,
    votes: Flags,
    pass_number: int,
    output: Output,
    start: int,
) -> int:
    learning, damped = len(votes) > 0, weights.unit > 1
    for row in range(start, len(bits)):
        x = bits[row]
        size = overlap_of(x, x)
        slot, overlap = _best(table, bitmap_index, weights, x, size) if size else (-1, 0)
        if slot >= 0:
            answer(output, row, table.ids[slot], overlap, size * weights.unit, False)
            if learning and votes[row]:
                if damped:
                    _damp(table, weights, slot, x, pass_number or table.members[slot])
                else:
                    for column in range(len(x)):
                        table.templates[0, slot, column] &= x[column]
                table.members[slot] += 1
            continue
        if not learning or not size:
            answer(output, row, NO_CATEGORY, 0, 1, not learning and not size)
            continue
        slot = table.counts[SLOTS]
        if slot == len(table.ids) or (damped and weights.starts[slot] + size > len(weights.values)):
            return row
        if damped:
            weights.starts[slot + 1] = weights.starts[slot] + size
            for at in range(weights.starts[slot], weights.starts[slot + 1]):
                weights.values[at] = ONE
        answer(output, row, table.ids[found(table, bitmap_index, x)], 1, 1, True)
    return len(bits)


@lean
def _best(table: Table, bitmap_index: BitmapIndex, weights: Weights, x: Words, size: int) -> tuple[int, int]:
    """The winner's slot, or -1, and its overlap."""
    need, weighted_need = least_overlap(table, size), least_overlap(table, size * weights.unit)
    bits = aim(bitmap_index, x, size, table.counts[SLOTS])
    best, best_overlap, best_choice = -1, 0, 0.0
    for first in range(0, table.counts[SLOTS], BLOCK):
        for survivor in range(sift(bitmap_index, first, bits, size - need)):
            slot = bitmap_index.survivors[survivor]
            overlap, mass = overlap_and_size(x, table.templates[0, slot])
            if overlap >= need and weights.unit > 1:
                overlap, mass = _weigh(table, weights, slot, x)
            # One division of whole numbers below 2**53, which IEEE 754 rounds alike on every CPU.
            if overlap >= weighted_need and overlap / (weights.unit + 2 * mass) > best_choice:
                best, best_overlap, best_choice = slot, overlap, overlap / (weights.unit + 2 * mass)
    return best, best_overlap


@lean
def _weigh(table: Table, weights: Weights, slot: int, x: Words) -> tuple[int, int]:
    """The sum of the weights that `x` shares, and of all."""
    mass, lost, at = 0, 0, weights.starts[slot]
    for value in weights.values[at : weights.starts[slot + 1]]:
        mass += value
    for column in range(len(x)):
        word = table.templates[0, slot, column]
        lacking = word & ~x[column]
        while lacking:
            lost += weights.values[at + _rank_of_lowest(lacking, word)]
            lacking &= lacking - np.uint64(1)
        at += popcount(word)
    return mass - lost, mass


@lean
def _damp(table: Table, weights: Weights, slot: int, x: Words, n: int) -> None:
    at = weights.starts[slot]
    for column in range(len(x)):
        word = table.templates[0, slot, column]
        lacking = word & ~x[column]
        while lacking:
            place = at + _rank_of_lowest(lacking, word)
            value = weights.values[place]
            # value * n / (n + 1) to the nearest whole number, without a product that could overflow
            weights.values[place] = value - (value + n // 2) // (n + 1)
            lacking &= lacking - np.uint64(1)
        at += popcount(word)


@lean_inlined
def _rank_of_lowest(some: np.uint64, word: np.uint64) -> int:
    """How many set bits of `word` lie below the lowest of `some`."""
    rank: int = popcount(word & ~some & (some - np.uint64(1)))
    return rank


@lean_kernel
def _weigh_all(table: Table, weights: Weights, slots: Ints, x: Words, overlaps: Ints) -> None:
    for at in range(len(slots)):
        overlaps[at] = _weigh(table, weights, slots[at], x)[0]
