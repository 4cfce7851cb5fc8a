import json
import random
from itertools import product

import numpy as np
import pytest

from streamart.engine.arrays import words_for
from streamart.formats.vectors.indices import read_indices
from streamart.records.columns import Spans


def reference(array, width):
    try:
        indices = json.loads(array)
    except ValueError:
        return None
    return sorted(set(indices)) if all(index < width for index in indices) else None


def read(arrays, width):
    bits, done = np.zeros((len(arrays), words_for(width)), np.uint64), np.ones(len(arrays), bool)
    read_indices(Spans.of([array.encode() for array in arrays]), np.arange(len(arrays)), width, bits, done)
    rows = (np.flatnonzero(np.unpackbits(row.view(np.uint8))).tolist() for row in bits)
    return [row if valid else None for row, valid in zip(rows, done, strict=True)]


@pytest.mark.parametrize("tail", ["", ",1,2,3,4,5"], ids=["near the end", "by words"])
def test_every_short_array_is_read_as_json_reads_it(tail):
    arrays = [f"[{''.join(text)}{tail}]" for size in range(7) for text in product("019, ", repeat=size)]
    assert read(arrays, 1000) == [reference(array, 1000) for array in arrays]


@pytest.mark.parametrize("width", [1, 70, 65_536])
def test_numbers_of_any_length_are_read_as_json_reads_them(width):
    rng = random.Random(width)
    odd = [width, width - 1, 10**7, 10**8, 2**32, 2**64, 10**30, "00", "00000000", "000000001", ""]
    arrays = [
        "["
        + rng.choice([",", ", ", " ,  "]).join(
            str(rng.choice(odd) if rng.random() < 0.05 else rng.randrange(width))
            for _ in range(rng.randrange(20))
        )
        + "]"
        for _ in range(2000)
    ]
    assert read(arrays, width) == [reference(array, width) for array in arrays]
