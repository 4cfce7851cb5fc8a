"""The search of the stable rule: the oldest template that passes. Every path through it is exact.

A guess usually gives some template g that passes. An older template t shares with the row x at most
|g & t| + |x - g| bits, so it can pass too only if it is close to g. Each template therefore lists its
*rivals*: the older categories closest to it. The list ends with a bound on all the others. If that bound
is too weak for x, or no guess passes, the bitmap index searches the whole table.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from streamart.engine.arrays import Words
from streamart.engine.counting import overlap_and_size, overlap_of
from streamart.engine.jit import lean, lean_inlined
from streamart.engine.rules.bitmap_index import BLOCK, BitmapIndex, aim, sift
from streamart.engine.rules.guesses import Guesses, guess, recall_row, remember, remember_row
from streamart.engine.rules.table import SLOTS, Table, least_overlap, passes

# [depth, slot, rank] holds a rival's slot (-1 for "all others") and one more than its overlap with the
# template, closest first. All zero until it is worked out.
Rivals: TypeAlias = NDArray[np.int32]
RIVALS = 8
SLOT, BOUND = range(2)

# A template's slot (-1 for none) and depth, and the numerator and denominator of its match.
Winner: TypeAlias = tuple[int, int, int, int]
_ANY_AGE = 1 << 62


@lean_inlined
def oldest(
    table: Table, bitmap_index: BitmapIndex, guesses: Guesses, rivals: Rivals, x: Words, size: int
) -> Winner:
    winner = (-1, 0, 0, 1)
    for window in range(len(guesses.windows)):
        slot = guess(guesses, x, window)
        if slot >= table.counts[SLOTS]:
            continue
        overlap, founder_size = overlap_and_size(x, table.templates[0, np.uint64(slot)])
        # A guess that is far from the founder is not worth fetching the rest of the category for.
        if not passes(table, 3 * overlap, 2 * size) or not table.members[np.uint64(slot)]:
            continue
        winner = (slot, 0, overlap, size if size > founder_size else founder_size)
        if not passes(table, overlap, winner[3]):
            winner = _first_passing(table, slot, x, size)
        if winner[0] >= 0:
            remember(guesses, x, slot, window)
            bound = rivals[np.uint64(winner[1]), np.uint64(slot), 0, BOUND]
            if bound and _rules_out(table, bound, size, winner[2]):
                return winner
            break
    return _settle(table, bitmap_index, guesses, rivals, x, size, winner)


@lean_inlined
def _rules_out(table: Table, bound: int, size: int, overlap: int) -> bool:
    return not passes(table, bound - 1 + size - overlap, size)


@lean_inlined
def _first_passing(table: Table, slot: int, x: Words, size: int) -> Winner:
    for depth in range(len(table.templates)):
        overlap, template_size = overlap_and_size(x, table.templates[depth, np.uint64(slot)])
        whole = size if size > template_size else template_size
        if passes(table, overlap, whole):
            return slot, depth, overlap, whole
        if depth + 1 < len(table.templates) and not table.born[depth + 1, np.uint64(slot)]:
            break
    return -1, 0, 0, 1


@lean_inlined
def _age(table: Table, winner: Winner) -> int:
    return table.born[winner[1], winner[0]] if winner[0] >= 0 else _ANY_AGE


@lean_inlined
def _challenge(table: Table, winner: Winner, slot: int, x: Words, size: int) -> Winner:
    if not table.members[slot]:
        return winner
    other = _first_passing(table, slot, x, size)
    return other if _age(table, other) < _age(table, winner) else winner


@lean
def _settle(
    table: Table,
    bitmap_index: BitmapIndex,
    guesses: Guesses,
    rivals: Rivals,
    x: Words,
    size: int,
    winner: Winner,
) -> Winner:
    """Go on from a guess that passes but may not be the oldest, or from none."""
    slot, depth, overlap, _ = winner
    if slot >= 0:
        if not rivals[depth, slot, 0, BOUND]:
            list_rivals(table, bitmap_index, rivals, slot, depth)
        for rank in range(RIVALS):
            if _rules_out(table, rivals[depth, slot, rank, BOUND], size, overlap):
                return winner
            rival = rivals[depth, slot, rank, SLOT]
            if rival < 0:
                break
            winner = _challenge(table, winner, rival, x, size)
    # Older templates can only go away, so what once won for this row wins for as long as it lives.
    known = recall_row(guesses, x, size)
    if known >= 0 and table.members[known]:
        return _challenge(table, winner, known, x, size)
    bits, spare = aim(bitmap_index, x, size, table.counts[SLOTS]), size - least_overlap(table, size)
    for first in range(0, table.counts[SLOTS], BLOCK):
        if table.born[0, first] > _age(table, winner):
            break
        for survivor in range(sift(bitmap_index, first, bits, spare)):
            if table.born[0, bitmap_index.survivors[survivor]] > _age(table, winner):
                break
            winner = _challenge(table, winner, bitmap_index.survivors[survivor], x, size)
    if winner[0] >= 0:
        remember(guesses, x, winner[0], len(guesses.windows))
        remember_row(guesses, x, winner[0])
    return winner


@lean
def list_rivals(table: Table, bitmap_index: BitmapIndex, rivals: Rivals, slot: int, depth: int) -> None:
    template, born, ranks = table.templates[depth, slot], table.born[depth, slot], rivals[depth, slot]
    size = overlap_of(template, template)
    need = least_overlap(table, size)
    # Below 2 * need - size nothing is a rival for any row. At low vigilance that would list everything,
    # so a higher bound is taken, which serves the rows that are well above the vigilance.
    floor = 2 * need - size - 1
    if floor <= 3 * need // 5:
        floor = 3 * need // 5 if need > 1 else 1
    for rank in range(RIVALS):
        ranks[rank, SLOT], ranks[rank, BOUND] = -1, floor
    bits = aim(bitmap_index, template, size, table.counts[SLOTS])
    for first in range(0, table.counts[SLOTS], BLOCK):
        if table.born[0, first] >= born or ranks[-1, BOUND] > size:
            break
        for survivor in range(sift(bitmap_index, first, bits, size - ranks[-1, BOUND])):
            rival, bound = bitmap_index.survivors[survivor], 0
            for other in range(len(table.templates)):
                if rival != slot and 0 < table.born[other, rival] < born:
                    overlap = overlap_of(template, table.templates[other, rival])
                    bound = overlap + 1 if overlap >= bound else bound
            if bound > ranks[-1, BOUND]:
                rank = RIVALS - 1
                while rank and ranks[rank - 1, BOUND] < bound:
                    ranks[rank, SLOT], ranks[rank, BOUND] = ranks[rank - 1, SLOT], ranks[rank - 1, BOUND]
                    rank -= 1
                ranks[rank, SLOT], ranks[rank, BOUND] = rival, bound
