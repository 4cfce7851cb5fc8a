"""Names for the array types that pass between packages."""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Bytes: TypeAlias = NDArray[np.uint8]
Flags: TypeAlias = NDArray[np.bool_]
Ints: TypeAlias = NDArray[np.int64]

# One C-contiguous row of ceil(width / 64) words per event. Viewed as bytes, a row is what
# `numpy.packbits` gives, padded with zeros.
Words: TypeAlias = NDArray[np.uint64]

# 0, 1 or NO_LABEL per event.
Labels: TypeAlias = NDArray[np.int8]
NO_LABEL = -1


def words_for(width: int) -> int:
    return (width + 63) // 64


def aligned_words(*shape: int) -> Words:
    """Zeros that start on a line of the CPU's cache, so that a 512-bit load reads one line and not two."""
    size = math.prod(shape)
    room = np.zeros(size + 8, np.uint64)
    skip = -room.ctypes.data % 64 // 8
    return room[skip : skip + size].reshape(shape)
