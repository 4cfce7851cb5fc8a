"""How many bits each part of a record sets, and which. The shares suit a vigilance of 0.8.

What defines a record is, in this order: its message; its numbers, if it has many or nothing else; its
categories. Details together stay under the fifth of the bits that may differ. The *signature*, one hash of
all that must be equal, is over that fifth, so one difference there is enough however many fields agree.
"""

import numpy as np

from streamart.engine.arrays import Ints, Words
from streamart.engine.intrinsics import popcount, trailing_zeros
from streamart.engine.jit import kernel
from streamart.formats.fields.hashing import below, mix
from streamart.formats.fields.nodes import Table
from streamart.formats.fields.parts import CATEGORY, DETAIL, KIND, NUMBER

FEW_CATEGORIES = 8  # up to this many are all in the signature
MANY_NUMBERS = 12
FIELD_BITS = 48
SALTED_BITS = 96  # with more, unrelated records would share too many by chance

# A mark is a bit and its owner: a node's row, SIGNATURE, or FIRST_TEXT_BIT less a bit of the message.
SIGNATURE, FIRST_TEXT_BIT = -1, -2

# A number is put on several scales, each with buckets of so many 256ths of a doubling. The first is wider
# than all floats and tells only the sign. Zeros weigh less, or all sparse records would be alike.
_SCALES = np.array([1 << 30, 1024, 256, 48])
_ZERO_SCALES = 2
_DETAIL_SCALES = np.array([256, 512, 64])


@kernel
def _bucket(seed: np.uint64, number: float, size: int) -> np.uint64:
    """Bucket edges are shifted by the seed, so that no round number lies on an edge of every scale."""
    if number == 0:
        return seed
    # A float's leading bits rise nearly as its logarithm does, and are the same on every CPU.
    logarithm = np.float64(abs(number)).view(np.int64) >> 44
    step = 0 if size == _SCALES[0] else (logarithm + below(seed, size)) // size
    return mix(seed, np.uint64(2 * step + (number < 0)))


@kernel
def _mark(marks: Ints, count: int, seed: np.uint64, bits: int, owner: int, width: int) -> int:
    for index in range(bits):
        marks[count + index, 0], marks[count + index, 1] = below(mix(seed, np.uint64(index)), width), owner
    return count + bits


@kernel
def _mark_message(marks: Ints, text: Words, kinds: np.uint64, width: int) -> tuple[int, np.uint64]:
    """Each bit once as it is, and once moved by the record's kinds. Also a hash of them all."""
    count, whole = 0, kinds
    for index in range(len(text)):
        word = text[index]
        whole = mix(whole, word)
        for _ in range(popcount(word)):
            bit = 64 * index + (trailing_zeros(word) ^ 7)
            word &= word - np.uint64(1)
            marks[count, 0], marks[count + 1, 0] = bit, below(mix(kinds, np.uint64(bit)), width)
            marks[count, 1] = marks[count + 1, 1] = FIRST_TEXT_BIT - bit
            count += 2
    return count, whole


@kernel
def _mark_details(
    marks: Ints, count: int, nodes: Table, first: int, end: int, last_part: int, budget: int, width: int
) -> int:
    """Share `budget` bits among the parts from DETAIL to `last_part`."""
    details = 0
    for row in range(first, end):
        details += DETAIL <= nodes[row]["part"] <= last_part
    each = max(1, budget // max(details, 1))
    start = count
    for row in range(first, end):
        node = nodes[row]
        if DETAIL <= node["part"] <= last_part:
            for index in range(each):
                seed = mix(node["hash"], np.uint64(index))
                if node["part"] == NUMBER:
                    seed = _bucket(seed, node["number"], _DETAIL_SCALES[index % len(_DETAIL_SCALES)])
                marks[count, 0], marks[count, 1] = below(seed, width), row
                count += 1
    return _lowest(marks, start, count, budget, width)


@kernel
def _lowest(marks: Ints, start: int, end: int, most: int, width: int) -> int:
    """Of the marks from `start`, keep the lowest bits: at most `most` marks, whatever their order."""
    if end - start <= most:
        return end
    low, high = 0, width
    while high - low > 1:
        middle, under = (low + high) // 2, 0
        for index in range(start, end):
            under += marks[index, 0] < middle
        low, high = (middle, high) if under <= most else (low, middle)
    count = start
    for index in range(start, end):
        if marks[index, 0] < low:
            marks[count, 0], marks[count, 1] = marks[index, 0], marks[index, 1]
            count += 1
    return count


@kernel
def mark_record(
    marks: Ints, nodes: Table, first: int, end: int, rules: Table, text: Words, salt: np.uint64, width: int
) -> int:
    """Fill `marks` for the record in nodes[first:end], and count them."""
    numbers = unlisted_numbers = categories = unlisted_categories = details = 0
    kinds = chosen = unlisted = np.uint64(0)
    for row in range(first, end):
        part, hashed, rule = nodes[row]["part"], nodes[row]["hash"], rules[nodes[row]["path"]]
        details += part == DETAIL
        numbers += part == NUMBER
        unlisted_numbers += part == NUMBER and not rule["listed"]
        if CATEGORY <= part <= KIND:
            categories += 1
            if not rule["listed"]:
                unlisted_categories += 1
                unlisted += hashed
                kinds += hashed if part == KIND else np.uint64(0)
                chosen += hashed if part == KIND or rule["chosen"] else np.uint64(0)

    base = max(1, min(FIELD_BITS, width // 16))
    count, signature = _mark_message(marks, text, chosen, width)
    if count:
        # Any change in the message costs the signature. That leaves a tenth, as under the `text` format.
        count = _mark(marks, count, signature, max(count // 7, base - count), SIGNATURE, width)
        count = _mark_details(marks, count, nodes, first, end, KIND, count // 8, width)
    elif numbers + categories + details:
        by_numbers = numbers > 0 and (unlisted_numbers >= MANY_NUMBERS or not categories)
        lightest = DETAIL if by_numbers or not categories else CATEGORY
        each = 4 if by_numbers else max(2, base // max(1, categories if categories else details))
        scales = len(_SCALES) * max(1, base // (len(_SCALES) * max(1, numbers))) if by_numbers else 0
        # A very wide record marks only some of its fields' bits, or it would set them all.
        wanted = scales * numbers + each * (categories + (details if lightest == DETAIL else 0))
        room = max(1, width // 4)
        for row in range(first, end):
            node = nodes[row]
            if node["part"] == NUMBER:
                for index in range(scales):
                    seed, scale = mix(node["hash"], np.uint64(index)), index % len(_SCALES)
                    kept = wanted <= room or below(mix(seed, seed), wanted) < room
                    if kept and (node["number"] != 0 or scale < _ZERO_SCALES):
                        bucket = _bucket(seed, node["number"], _SCALES[scale])
                        marks[count, 0], marks[count, 1] = below(bucket, width), row
                        count += 1
            elif lightest <= node["part"] <= KIND:
                seed = node["hash"]
                bits = each if wanted <= room else (each * room + below(seed, wanted)) // wanted
                count = _mark(marks, count, seed, bits, row, width)
        few = not by_numbers and unlisted_categories <= FEW_CATEGORIES
        count = _mark(marks, count, unlisted if few else kinds, (count + 1) // 2, SIGNATURE, width)
        if lightest == CATEGORY:
            count = _mark_details(marks, count, nodes, first, end, NUMBER, count // 5, width)

    if salt:
        count = _lowest(marks, 0, count, SALTED_BITS, width)
        for index in range(count):
            marks[index, 0] = below(mix(salt, np.uint64(marks[index, 0])), width)
    return count


@kernel
def set_bits(
    bits: Words, marks: Ints, nodes: Table, bounds: Ints, rules: Table, texts: Words, salts: Words, width: int
) -> None:
    for record in range(len(salts)):
        first, end = bounds[record], bounds[record + 1]
        for index in range(mark_record(marks, nodes, first, end, rules, texts[record], salts[record], width)):
            bit = np.uint64(marks[index, 0] ^ 7)
            bits[record, bit >> np.uint64(6)] |= np.uint64(1) << (bit & np.uint64(63))


def room_for_marks(most_nodes: int, width: int) -> Ints:
    return np.empty((8 * most_nodes + 3 * width + 4 * FIELD_BITS, 2), np.int64)
