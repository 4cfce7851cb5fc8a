"""The part that each value plays in its record.

A value's part follows from its field's role and its own shape, and is then settled by the rest of the record.
What defines a record is its message; else its categories, with its numbers if it has many or nothing else.
"""

import numpy as np

from streamart.engine.arrays import Bytes, Ints, Words
from streamart.engine.jit import inlined, kernel
from streamart.formats.events.fields import shapes
from streamart.formats.events.fields.hashing import below, hash_bytes, mix
from streamart.formats.events.fields.names import Role
from streamart.formats.events.fields.nodes import FALSE, INTEGER, LIST, NOTHING, STRING, TRUE, Table

VARIABLE = 0  # sets no bit
DETAIL = 1  # seen by the gate, too light to split a category
AMOUNT = 2  # a detail that is a quantity
NUMBER = 3  # a quantity that defines the record
CATEGORY = 4  # one of many, of which a few may differ
KIND = 5  # must be equal
MESSAGE = 6  # at most one a record

FEW_CATEGORIES = 8
MANY_NUMBERS = 12
SENTENCE_WORDS = 4
LONGEST_CODE = 10  # 0x80070005, ORA-00942
_SKIP, _PLAIN, _CONTEXT, _NAME, _KIND, _CODE, _MESSAGE, _TEXT = map(int, Role)


@kernel
def _exact(number: float) -> np.uint64:
    """One hash for 200, 200.0 and "200"."""
    if number == np.floor(number) and abs(number) < 2.0**63:
        return np.uint64(np.int64(number))
    return np.uint64(np.float64(number).view(np.int64))


@kernel
def _part_of_number(role: int, number: float) -> int:
    whole = number == np.floor(number)
    if whole and role in (_CODE, _CONTEXT):
        return KIND if role == _CODE else DETAIL
    # A time between 2001 and 2096 in seconds, ms or µs; a time in ns or an id.
    is_time = 1e9 <= number < 4e9 or 1e12 <= number < 4e12 or (whole and abs(number) >= 1e15)
    return VARIABLE if is_time else NUMBER


@inlined
def _read_string(data: Bytes, start: int, end: int, role: int) -> tuple[int, np.uint64, bool]:
    """Its part, its hash, and whether it is a sentence."""
    part = KIND if role >= _KIND else CATEGORY
    if role == _CONTEXT or (role == _NAME and shapes.is_proper_name(data, start, end)):
        part = DETAIL
    words, by_words = shapes.survey(data, start, end)
    if by_words:
        hashed = shapes.skeleton(data, start, end)
        telling = hashed != 0 or data[start] == ord("/")
        return (part if telling else VARIABLE), hashed, words >= SENTENCE_WORDS and part != DETAIL
    coded = role == _CODE and end - start <= LONGEST_CODE
    if shapes.is_variable(data, start, end, LONGEST_CODE if coded else shapes.MOST_DIGITS):
        return VARIABLE, np.uint64(0), False
    return part, shapes.hash_word(data, start, end), False


@kernel
def _outranks(data: Bytes, nodes: Table, rules: Table, row: int, other: int) -> bool:
    """Which of two strings is the message must not depend on the order of keys."""
    one, two = nodes[row], nodes[other]
    first, second = rules[one["path"]], rules[two["path"]]
    if first["hash_seed"] != second["hash_seed"]:
        return bool((first["depth"], first["hash_seed"]) < (second["depth"], second["hash_seed"]))
    own = hash_bytes(data, one["start"], one["start"] + one["size"])
    return bool(own < hash_bytes(data, two["start"], two["start"] + two["size"]))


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


@inlined
def _named_message(data: Bytes, nodes: Table, first: int, end: int, rules: Table) -> int:
    message = -1
    for row in range(first, end):
        node = nodes[row]
        rule = rules[node["path"]]
        named = rule["role"] == _TEXT or (rule["role"] == _MESSAGE and not rule["listed"])
        is_text = named and node["type"] == STRING and node["size"] > 0
        if is_text and (message < 0 or _outranks(data, nodes, rules, row, message)):
            message = row
    return message


@inlined
def _settle(nodes: Table, first: int, end: int, rules: Table, message: int, sentence: int) -> int:
    """Give the final parts, and return the message's row or -1."""
    numbers = single_numbers = categories = single_categories = 0
    for row in range(first, end):
        part, single = nodes[row]["part"], not rules[nodes[row]["path"]]["listed"]
        numbers += part == NUMBER
        single_numbers += part == NUMBER and single
        categories += part >= CATEGORY
        single_categories += part >= CATEGORY and single
    few, many = single_categories <= FEW_CATEGORIES, single_numbers >= MANY_NUMBERS
    named = message >= 0
    # In a wide table, a sentence is most likely just a long category.
    if not named and few and not many:
        message = sentence
    for row in range(first, end):
        part, rule = nodes[row]["part"], rules[nodes[row]["path"]]
        if row == message:
            part = MESSAGE
        elif part == NUMBER:
            part = NUMBER if message < 0 and (many or not categories) else AMOUNT
        elif part == DETAIL:
            part = DETAIL if message >= 0 or numbers or categories else CATEGORY
        elif part >= CATEGORY:
            if not rule["listed"] and (part == KIND or (rule["chosen"] if named else few)):
                part = KIND
            else:
                part = DETAIL if message >= 0 else CATEGORY
        nodes[row]["part"] = part
    return message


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
    """Give each node its part and hash. For each record, add up its salt and find its message's row."""
    for record in range(len(salts)):
        first, last = bounds[record], bounds[record + 1]
        message, sentence = _named_message(data, nodes, first, last, rules), -1
        for row in range(first, last):
            node = nodes[row]
            rule, kind = rules[node["path"]], node["type"]
            role, start, end = rule["role"], node["start"], node["start"] + node["size"]
            node["part"] = VARIABLE
            if role == _SKIP or kind == NOTHING or kind >= LIST:
                continue
            if kind == STRING:
                start, end = shapes.trimmed(data, start, end)
                if start == end or (not rule["must_match"] and shapes.is_placeholder(data, start, end)):
                    continue

            part, hashed, exact = VARIABLE, np.uint64(0), np.uint64(0)
            if FALSE <= kind <= TRUE:
                part, hashed = (KIND if role >= _KIND else CATEGORY), np.uint64(0xFA15E + kind)
                exact = hashed
            elif kind != STRING:
                part = _part_of_number(role, node["number"])
                hashed = exact = np.uint64(node["size"]) if kind == INTEGER else _exact(node["number"])
            else:
                if rule["must_match"] or rule["chosen"]:
                    exact = hash_bytes(data, node["start"], node["start"] + node["size"])
                node["number"] = shapes.as_number(data, start, end)
                if not np.isnan(node["number"]):
                    part, hashed = _part_of_number(role, node["number"]), _exact(node["number"])
                elif row != message:
                    end = min(end, start + shapes.MAX_READ_BYTES)
                    part, hashed, is_sentence = _read_string(data, start, end, role)
                    eligible = is_sentence and any_sentence and not rule["listed"]
                    if eligible and (sentence < 0 or _outranks(data, nodes, rules, row, sentence)):
                        sentence = row

            if rule["must_match"]:
                salts[record] += mix(rule["hash_seed"], exact)
                part, hashed = KIND, exact
            elif rule["chosen"] and part == VARIABLE:
                part, hashed = CATEGORY, exact
            node["hash"] = rule["hash_seed"] if part == NUMBER else mix(rule["hash_seed"], hashed)
            if not (rule["listed"] and part >= CATEGORY and _is_repeat(nodes, row, first, slots)):
                node["part"] = part
        messages[record] = _settle(nodes, first, last, rules, message, sentence)
