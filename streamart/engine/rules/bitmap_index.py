"""An exact filter for categories that may share enough bits with a row, 512 categories at a time.

The index is the transpose of the templates: for each bit, a bitmap of the categories that have it in any
template. A row walks through the bitmaps of its own set bits and counts each category's misses in
bit-sliced counters. A category drops out when it has missed more than the row can spare, and a block is
left when few remain. The survivors are a superset of the answer, so the caller compares them in full.
"""

from typing import NamedTuple

import numpy as np

from streamart.engine.arrays import Ints, Words, aligned_words
from streamart.engine.counting import OVERRUN, list_positions, overlap_of
from streamart.engine.intrinsics import (
    LANES,
    Lanes,
    broadcast,
    load,
    popcounts,
    prefetch,
    store,
    total,
    trailing_zeros,
)
from streamart.engine.jit import lean, lean_inlined, lean_kernel

BLOCK = 64 * LANES
_STEP = 8  # bitmaps added at a time
_FEW = 2
_BLOCKS_AHEAD = 3


class BitmapIndex(NamedTuple):
    bitmaps: Words  # [position of a bit, slot / 64]; one more row marks the slots in use
    positions: Ints  # of the row being searched
    counters: Words  # the high bits of one block's counters
    survivors: Ints


def make_bitmap_index(templates: Words, count: int) -> BitmapIndex:
    """An index of `templates[depth, slot]`, of which the first `count` slots are in use."""
    _, capacity, words = templates.shape
    # An odd number of blocks keeps the bitmaps from competing for the same lines of the CPU's cache.
    blocks = -(-capacity // BLOCK) | 1
    bitmap_index = BitmapIndex(
        aligned_words(64 * words + 1, blocks * LANES),
        np.zeros(64 * words + OVERRUN + _STEP, np.int64),
        aligned_words(64 * LANES),
        np.zeros(BLOCK, np.int64),
    )
    _mark_all(bitmap_index, templates, count)
    return bitmap_index


def unmark(bitmap_index: BitmapIndex, slots: Ints) -> None:
    np.bitwise_and.at(bitmap_index.bitmaps[-1], slots >> 6, ~(np.uint64(1) << (slots & 63).astype(np.uint64)))


@lean
def mark(bitmap_index: BitmapIndex, slot: int, template: Words) -> None:
    bitmaps, positions = bitmap_index.bitmaps, bitmap_index.positions
    column, bit = np.uint64(slot >> 6), np.uint64(1) << np.uint64(slot & 63)
    for at in range(list_positions(template, positions)):
        bitmaps[np.uint64(positions[at]), column] |= bit
    bitmaps[-1, column] |= bit


@lean_kernel
def _mark_all(bitmap_index: BitmapIndex, templates: Words, count: int) -> None:
    for slot in range(count):
        for depth in range(len(templates)):
            if overlap_of(templates[depth, slot], templates[depth, slot]):
                mark(bitmap_index, slot, templates[depth, slot])


@lean
def aim(bitmap_index: BitmapIndex, x: Words, size: int, slots: int) -> int:
    """Prepare to sift `slots` categories for `x`. Returns how many of its bits `sift` may use."""
    if slots * (len(x) + 3 * LANES) < 4 * size:
        return 0  # comparing them all is quicker than listing the bits
    list_positions(x, bitmap_index.positions)
    for padding in range(_STEP):
        bitmap_index.positions[size + padding] = len(bitmap_index.bitmaps) - 1  # which no category misses
    return size


@lean_inlined
def _add(a: Lanes, b: Lanes, c: Lanes) -> tuple[Lanes, Lanes]:
    """Carry and sum of a full adder."""
    return (a & b) | (c & (a ^ b)), a ^ b ^ c


@lean_inlined
def _misses(bitmap_index: BitmapIndex, at: int, start: int) -> Lanes:
    place = bitmap_index.positions[np.uint64(at)] * bitmap_index.bitmaps.shape[1] + start
    # More bitmaps are read side by side than the CPU can follow by itself.
    prefetch(bitmap_index.bitmaps, place + _BLOCKS_AHEAD * LANES)
    lanes: Lanes = load(bitmap_index.bitmaps, place) ^ broadcast(-1)
    return lanes


@lean_inlined
def _add_misses(bitmap_index: BitmapIndex, at: int, start: int, ones: Lanes) -> tuple[Lanes, Lanes]:
    return _add(_misses(bitmap_index, at, start), _misses(bitmap_index, at + 1, start), ones)


@lean_inlined
def sift(bitmap_index: BitmapIndex, first_slot: int, bits: int, spare: int) -> int:
    """List in `survivors` the block's slots that may miss at most `spare` bits. Returns their number."""
    counters, start = bitmap_index.counters, first_slot >> 6
    # The counters start at -(spare + 1), so the miss that is one too many carries out of the top.
    origin, high = -(spare + 1), 0
    ones, twos, fours = broadcast(-(origin & 1)), broadcast(-(origin >> 1 & 1)), broadcast(-(origin >> 2 & 1))
    while spare >> (3 + high):
        store(counters, high * LANES, broadcast(-(origin >> (3 + high) & 1)))
        high += 1
    alive = load(
        bitmap_index.bitmaps, (len(bitmap_index.bitmaps) - 1) * bitmap_index.bitmaps.shape[1] + start
    )
    before = BLOCK
    for at in range(0, bits, _STEP):
        two_a, ones = _add_misses(bitmap_index, at, start, ones)
        two_b, ones = _add_misses(bitmap_index, at + 2, start, ones)
        four_a, twos = _add(two_a, two_b, twos)
        two_a, ones = _add_misses(bitmap_index, at + 4, start, ones)
        two_b, ones = _add_misses(bitmap_index, at + 6, start, ones)
        four_b, twos = _add(two_a, two_b, twos)
        carry, fours = _add(four_a, four_b, fours)
        for plane in range(high):
            counter = load(counters, plane * LANES)
            store(counters, plane * LANES, counter ^ carry)
            carry = carry & counter
        alive = alive ^ (alive & carry)
        if at + _STEP > spare:
            left = total(popcounts(alive))
            if left == 0:
                return 0
            if left == before and left <= _FEW:
                break
            before = left
    store(counters, 0, alive)
    count = 0
    for lane in range(LANES):
        word = counters[lane]
        while word:
            bitmap_index.survivors[count] = first_slot + 64 * lane + trailing_zeros(word)
            count += 1
            word &= word - np.uint64(1)
    return count
