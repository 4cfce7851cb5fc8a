"""Names for the array types that pass between packages."""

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
