"""The part that each value plays in its record, from its field's role and its own shape."""

import numpy as np

from streamart.engine.arrays import Bytes, Ints, Words
from streamart.engine.jit import kernel
from streamart.formats.fields import shapes
from streamart.formats.fields.hashing import below, hash_bytes, mix
from streamart.formats.fields.names import Role
from streamart.formats.fields.nodes import FALSE, INTEGER, LIST, NOTHING, STRING, TRUE, Table

VARIABLE = 0  # sets no bit
DETAIL = 1  # seen by the gate, too light to split a category
NUMBER = 2  # a quantity
CATEGORY = 3
KIND = 4  # a category that counts even beside a message, or among many others
MESSAGE = 5  # at most one a record

SENTENCE_WORDS = 4
# Unless it is a code, a number this large is a time or an id. 10^9 seconds after 1970 fell in 2001.
LARGEST_QUANTITY = 1e9
_SKIP, _PLAIN, _CONTEXT, _NAME, _KIND, _CODE, _MESSAGE, _TEXT = map(int, Role)
LONGEST_CODE = 10  # 0x80070005, ORA-00942


@kernel
def _of_number(role: int, number: float, exact: np.uint64) -> tuple[int, np.uint64]:
    if number == np.floor(number) and role in (_CODE, _CONTEXT):
        return (KIND if role == _CODE else DETAIL), exact
    return (NUMBER if abs(number) < LARGEST_QUANTITY else VARIABLE), np.uint64(0)


@kernel
def _exact(number: float) -> np.uint64:
    """One hash for 200, 200.0 and "200"."""
    if number == np.floor(number) and abs(number) < 2.0**63:
        return np.uint64(np.int64(number))
    return np.uint64(np.float64(number).view(np.int64))


@kernel
def _of_string(data: Bytes, start: int, end: int, role: int, by_words: bool) -> tuple[int, np.uint64]:
    part = KIND if _KIND <= role <= _CODE else CATEGORY
    if role == _CONTEXT or (role == _NAME and shapes.is_proper_name(data, start, end)):
        part = DETAIL
    if by_words:
        hashed = shapes.skeleton(data, start, end)
        return (part if hashed or data[start] == 47 else VARIABLE), hashed
    coded = role == _CODE and end - start <= LONGEST_CODE
    if shapes.is_variable(data, start, end, LONGEST_CODE if coded else shapes.MOST_DIGITS):
        return VARIABLE, np.uint64(0)
    return part, hash_bytes(data, start, end)


@kernel
def classify(
    data: Bytes,
    nodes: Table,
    bounds: Ints,
    rules: Table,
    any_sentence: bool,
    salts: Words,
    messages: Ints,
    slots: Ints,
) -> None:
    """Give each node its part and hash; give each record its --must-match hash and its message's node."""
    for record in range(len(salts)):
        salt, message, best = salts[record], -1, (0, np.uint64(0))
        for row in range(bounds[record], bounds[record + 1]):
            node = nodes[row]
            rule, kind = rules[node["path"]], node["type"]
            role = rule["role"]
            start, end = node["start"], node["start"] + node["size"]
            node["part"] = VARIABLE
            if role == _SKIP or kind == NOTHING or kind >= LIST or (kind == STRING and start == end):
                continue

            rank = 0
            if FALSE <= kind <= TRUE:
                part = KIND if _KIND <= role <= _CODE else CATEGORY
                exact = hashed = np.uint64(0xFA15E + kind)
            elif kind != STRING:
                exact = np.uint64(node["size"]) if kind == INTEGER else _exact(node["number"])
                part, hashed = _of_number(role, node["number"], exact)
            else:
                exact = hash_bytes(data, start, end) if rule["must_match"] or rule["chosen"] else np.uint64(0)
                end = min(end, start + shapes.MAX_READ_BYTES)
                number = shapes.as_number(data, start, end)
                if role == _TEXT or (role == _MESSAGE and np.isnan(number)):
                    rank, part, hashed = role, VARIABLE, np.uint64(0)
                elif np.isnan(number):
                    words, by_words = shapes.survey(data, start, end)
                    part, hashed = _of_string(data, start, end, role, by_words)
                    rank = int(any_sentence and words >= SENTENCE_WORDS and part >= CATEGORY)
                else:
                    node["number"] = number
                    part, hashed = _of_number(role, number, _exact(number))

            if rule["must_match"]:
                salt += mix(rule["seed"], exact)
                part, hashed = KIND, exact
            elif rule["chosen"] and part == VARIABLE and not rank:
                part, hashed = CATEGORY, exact
            node["part"], node["hash"] = part, mix(rule["seed"], hashed)

            if rank and (role == _TEXT or not rule["listed"]):
                claim = (rank, rule["seed"])
                # Two spellings of one name tie, and the order of keys must not decide between them.
                if claim > best or (
                    claim == best and _text_hash(data, node) > _text_hash(data, nodes[message])
                ):
                    message, best = row, claim
            if rule["listed"] and part >= CATEGORY and _is_repeat(nodes, row, bounds[record], slots):
                node["part"] = VARIABLE
        salts[record], messages[record] = salt, message
        if message >= 0:
            nodes[message]["part"] = MESSAGE


@kernel
def _text_hash(data: Bytes, node: np.void) -> np.uint64:
    return hash_bytes(data, node["start"], node["start"] + node["size"])


@kernel
def _is_repeat(nodes: Table, row: int, first: int, slots: Ints) -> bool:
    """Whether an earlier item of the record is equal. Slots that earlier records filled count as free."""
    hashed = nodes[row]["hash"]
    slot = below(hashed, len(slots))
    while slots[slot] >= first:
        if nodes[slots[slot]]["hash"] == hashed:
            return True
        slot = (slot + 1) % len(slots)
    slots[slot] = row
    return False
