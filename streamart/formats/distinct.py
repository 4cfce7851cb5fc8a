"""Grouping equal rows, so that Python reads each value of a repetitive column once."""

import numpy as np

from streamart.engine.arrays import Bytes, Ints
from streamart.engine.jit import kernel
from streamart.formats.columns import NULL, Spans

_SLOTS = 1024
NO_GROUP = -1


def group_equal(column: Spans) -> tuple[list[bytes], Ints]:
    """A value for each group, and each row's group: NO_GROUP if it is null.

    Rows of one group are equal. Equal rows mostly share a group, but need not.
    """
    groups, firsts = np.empty((2, len(column)), np.int64)
    slots = np.full(_SLOTS, NO_GROUP, np.int64)
    count = _group(column.data, column.start, column.length, slots, groups, firsts)
    return [column[row] or b"" for row in firsts[:count].tolist()], groups


@kernel
def _group(data: Bytes, start: Ints, length: Ints, slots: Ints, groups: Ints, firsts: Ints) -> int:
    count = 0
    for row in range(len(start)):
        if length[row] == NULL:
            groups[row] = NO_GROUP
            continue
        slot = 0
        for at in range(start[row], start[row] + length[row]):
            slot = (slot * 31 + int(data[np.uint64(at)])) & (_SLOTS - 1)
        same = slots[slot] != NO_GROUP and length[firsts[slots[slot]]] == length[row]
        if same:
            other = start[firsts[slots[slot]]]
            for step in range(length[row]):
                if data[np.uint64(start[row] + step)] != data[np.uint64(other + step)]:
                    same = False
                    break
        if not same:
            slots[slot], firsts[count] = count, row
            count += 1
        groups[row] = slots[slot]
    return count
