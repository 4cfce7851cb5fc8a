"""The categories as kernels see them. Each lives in one slot or more, and slots are in order of age."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamart.engine.arrays import Flags, Ints, Words, aligned_words
from streamart.engine.counting import overlap_of
from streamart.engine.jit import lean, lean_inlined, lean_kernel
from streamart.engine.rules.bitmap_index import BitmapIndex, mark
from streamart.engine.rules.rule import MATCH_SCALE

SLOTS, NEXT_ID, CLOCK = range(3)


class Table(NamedTuple):
    ids: Ints  # of each slot's category
    members: Ints  # 0 in a slot that is free or retired
    templates: Words  # [depth, slot], a category's oldest first; all zero where it has no more
    born: Ints  # [depth, slot]: the clock when the template was added, from 1
    counts: Ints  # SLOTS taken, NEXT_ID, and the CLOCK, which counts templates
    numerator: int  # of the vigilance
    denominator: int


class Output(NamedTuple):
    category: Ints
    match: Ints
    flag: Flags  # novel when learning, otherwise settled


@lean_inlined
def passes(table: Table, overlap: int, whole: int) -> bool:
    return overlap * table.denominator >= whole * table.numerator


@lean_inlined
def least_overlap(table: Table, whole: int) -> int:
    """The smallest overlap that passes. In two steps, so that a damped `whole` cannot overflow."""
    units, rest = whole // table.denominator, whole % table.denominator
    return units * table.numerator + (rest * table.numerator + table.denominator - 1) // table.denominator


@lean_inlined
def answer(output: Output, row: int, category: int, overlap: int, whole: int, flag: bool) -> None:
    output.category[row] = category
    output.match[row] = np.uint64(MATCH_SCALE * overlap + (whole >> 1)) // np.uint64(whole)
    output.flag[row] = flag


@lean_inlined
def depth_of(table: Table, slot: int) -> int:
    """The number of templates of a category that has room for another."""
    depth = 0
    while table.born[depth, slot]:
        depth += 1
    return depth


@lean
def add_template(table: Table, bitmap_index: BitmapIndex, slot: int, template: Words) -> None:
    depth = depth_of(table, slot)
    for column in range(len(template)):
        table.templates[depth, slot, column] = template[column]
    table.counts[CLOCK] += 1
    table.born[depth, slot] = table.counts[CLOCK]
    mark(bitmap_index, slot, template)


@lean_inlined
def found(table: Table, bitmap_index: BitmapIndex, x: Words) -> int:
    slot: int = table.counts[SLOTS]
    table.ids[slot], table.members[slot] = table.counts[NEXT_ID], 1
    table.counts[SLOTS] += 1
    table.counts[NEXT_ID] += 1
    add_template(table, bitmap_index, slot, x)
    return slot


def moved(array: NDArray[Any], kept: Ints, capacity: int) -> NDArray[Any]:
    """`array[depth, slot]` with room for `capacity` slots, the `kept` ones first."""
    words = math.prod(array.shape[2:]) * array.itemsize // 8
    target = aligned_words(len(array), capacity, words)
    _copy_slots(array.reshape(-1).view(np.uint64).reshape(*array.shape[:2], words), kept, target)
    return target.view(array.dtype).reshape(len(array), capacity, *array.shape[2:])


@lean_kernel
def _copy_slots(source: Words, kept: Ints, target: Words) -> None:
    for depth in range(len(source)):
        for slot in range(len(kept)):
            old, new = source[depth, kept[slot]], target[depth, slot]
            # Most are empty, and memory that is never written costs nothing.
            if overlap_of(old, old):
                for column in range(len(old)):
                    new[column] = old[column]
