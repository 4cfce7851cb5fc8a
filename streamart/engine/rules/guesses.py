"""Cheap guesses at a row's category. Each is checked before use, so a wrong one costs only time.

Noise leaves some short windows of a row as they were, so a hash of each window remembers the category
that last had it. Rows that no window tells apart are remembered whole.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamart.engine.arrays import Words, aligned_words
from streamart.engine.counting import overlap_and_size
from streamart.engine.jit import lean, lean_inlined, lean_kernel

_ENTRIES_PER_SLOT = 48
_ODD = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)


class Guesses(NamedTuple):
    # A slot XOR the low half of its key. Under another key that reads as a slot far out of range.
    entries: NDArray[np.uint32]
    windows: Words  # each row: first word, end word, mask
    rows: Words
    row_slots: NDArray[np.int32]


def make_guesses(templates: Words, capacity: int, density: float) -> Guesses:
    """Guesses that know `templates`, one for each slot, with windows that suit this share of set bits."""
    words, rows = templates.shape[1], capacity // 2 + min(capacity, 512)
    guesses = Guesses(
        np.zeros(_ENTRIES_PER_SLOT * capacity + 1, np.uint32),
        _windows(words, capacity, density),
        aligned_words(rows + 1, words),
        np.zeros(rows + 1, np.int32),
    )
    _remember_all(guesses, templates)
    return guesses


def _windows(words: int, capacity: int, density: float) -> Words:
    """Just long enough to tell `capacity` categories apart: a longer window is more often hit by noise."""
    p = min(max(density, 1e-6), 1 - 1e-6)
    entropy = -p * math.log2(p) - (1 - p) * math.log2(1 - p)
    collision_entropy = -math.log2(p * p + (1 - p) * (1 - p))
    length = round((capacity.bit_length() + 3) / math.sqrt(entropy * collision_entropy))
    span = max(1, min(round(length / 64), words // 2))
    mask = (1 << min(length, 64)) - 1
    windows = [
        (first, first + span, mask << shift)
        for shift in range(0, 65 - mask.bit_length(), length)
        for first in range(0, words - span + 1, span)
    ]
    return np.array(windows[: capacity.bit_length() + 2], np.uint64)


@lean_inlined
def _hash(x: Words, first: np.uint64, end: np.uint64, mask: np.uint64) -> np.uint64:
    key = (first + mask) * _ODD
    while first < end:
        key = (key << np.uint64(27) | key >> np.uint64(37)) + (x[first] & mask) * _ODD
        first += np.uint64(1)
    return (key ^ key >> _HALF) * _ODD


@lean_inlined
def _place(key: np.uint64, places: int) -> np.uint64:
    return ((key >> _HALF) * np.uint64(places)) >> _HALF


@lean_inlined
def entry_of(guesses: Guesses, x: Words, window: int) -> tuple[np.uint64, np.uint32]:
    at = np.uint64(window)
    key = _hash(x, guesses.windows[at, 0], guesses.windows[at, 1], guesses.windows[at, 2])
    return _place(key, len(guesses.entries)), np.uint32(key)


@lean_inlined
def guess(guesses: Guesses, x: Words, window: int) -> int:
    """The slot last seen with this window, or most likely a number above all slots."""
    place, check = entry_of(guesses, x, window)
    return int(np.int64(guesses.entries[place] ^ check))


@lean_inlined
def remember(guesses: Guesses, x: Words, slot: int, windows: int) -> None:
    for window in range(windows):
        place, check = entry_of(guesses, x, window)
        guesses.entries[place] = check ^ slot


@lean_kernel
def _remember_all(guesses: Guesses, templates: Words) -> None:
    for slot in range(len(templates)):
        remember(guesses, templates[slot], slot, len(guesses.windows))


@lean_inlined
def _row_place(guesses: Guesses, x: Words) -> np.uint64:
    return _place(_hash(x, np.uint64(0), np.uint64(len(x)), ~np.uint64(0)), len(guesses.rows))


@lean
def recall_row(guesses: Guesses, x: Words, size: int) -> int:
    """The slot that won for exactly this row, which has a set bit, or -1."""
    place = _row_place(guesses, x)
    overlap, other_size = overlap_and_size(x, guesses.rows[place])
    return guesses.row_slots[place] if overlap == size and other_size == size else -1


@lean
def remember_row(guesses: Guesses, x: Words, slot: int) -> None:
    place = _row_place(guesses, x)
    guesses.row_slots[place] = slot
    for column in range(len(x)):
        guesses.rows[place, column] = x[column]
