"""Turns the roles of a line's tokens into bits.

Each word sets a few bits of its own, which let the gate generalise and let a low vigilance join similar
messages. The closing row sets a third or more of all bits from the whole wording, so that one word counts
however long the line is. Names and context set too few bits to split a category at the default vigilance.
"""

import numpy as np

from streamart.engine.arrays import Bytes, Ints, Words
from streamart.engine.jit import kernel
from streamart.formats.text import tokens as t
from streamart.formats.text.header import mark_header
from streamart.formats.text.lexer import lex
from streamart.formats.text.message import mark_message
from streamart.formats.text.vocabulary import scrambled

_WORD_BITS = 4
_WORDS_WITH_BITS = 24
_LEAST_BITS = 40
_BITS_PER_FAINT_BIT = 13
_SHAPE_MARKS = t.COMMA | t.COLON | t.EQUALS | t.COLUMN | t.OPEN


@kernel
def read_line(data: Bytes, start: int, end: int, table: Words, tokens: t.Tokens) -> int:
    """Fill `tokens` with all that is known about a line, and return their number without the closing row."""
    count = lex(data, start, end, table, tokens)
    first = mark_header(tokens, count)
    mark_message(tokens, first, count)
    while not _weigh(tokens, count) and count:
        _promote(tokens, first, count)
    return count


@kernel
def _weigh(tokens: t.Tokens, count: int) -> int:
    """Decide how many bits each row sets, and return the number of different words."""
    words = 0
    ordered = unordered = seen = np.uint64(0)
    for row in range(count):
        token = tokens[np.uint64(row)]
        token.bits = 0
        if token.role < t.SHAPE:
            continue
        if token.traits & t.PLURAL and row and tokens[row - 1].traits & t.NUMBER:
            token.hash, token.traits = _singular(token.hash), token.traits & ~t.PLURAL
        key = scrambled(token.hash)
        sign = np.uint64(1) << (key >> np.uint64(58))
        if seen & sign and _is_repeat(tokens, row):
            continue
        seen |= sign
        if token.role == t.KEY:
            unordered += scrambled(key)
        else:
            ordered = scrambled(ordered + key)
        token.bits = _WORD_BITS if words < _WORDS_WITH_BITS else 0
        words += 1

    own = _WORD_BITS * min(words, _WORDS_WITH_BITS)
    closing = tokens[count]
    closing.hash = ordered ^ unordered
    closing.bits = max(own // 2, _LEAST_BITS - own) if count or closing.before & t.INK else 0
    spare = (own + closing.bits) // _BITS_PER_FAINT_BIT
    for row in range(count):
        token = tokens[np.uint64(row)]
        faint = (token.role >= t.CONTEXT) & (token.role < t.SHAPE) & (spare > 0)
        token.bits += faint
        spare -= faint
    return words


@kernel
def _singular(hashed: np.uint64) -> np.uint64:
    """The hash without its last step, an s: so 2 files reads like 1 file."""
    hashed -= np.uint64(115)
    return (hashed >> np.uint64(7)) | (hashed << np.uint64(57))


@kernel
def _is_repeat(tokens: t.Tokens, row: int) -> bool:
    for earlier in range(row):  # noqa: SIM110
        if tokens[earlier].hash == tokens[row].hash and tokens[earlier].role >= t.SHAPE:
            return True
    return False


@kernel
def _promote(tokens: t.Tokens, first: int, count: int) -> None:
    """For a line with no word: use the known words of its header, and the shapes of its variables."""
    for row in range(count):
        token = tokens[row]
        if (
            row < first
            and token.traits & (t.KNOWN | t.CODE)
            or token.role == t.CONTEXT
            and not token.traits & t.OPAQUE
        ):
            token.role = t.WORD
        elif row >= min(first, count - 1) and token.role != t.HINT:
            token.role = t.SHAPE
            token.hash = np.uint64(token.before & _SHAPE_MARKS | token.traits & t.PATH)
            token.traits &= ~t.PLURAL
        elif token.role == t.HINT:
            token.role = t.WORD


@kernel
def position(hashed: np.uint64, seed: np.uint64, index: int, width: int) -> np.uint64:
    """The `index`-th bit of a token."""
    key = scrambled(scrambled(hashed + seed))
    step = scrambled(key) >> np.uint64(32)
    turn = (
        (key >> np.uint64(32)) + np.uint64(index) * (step + np.uint64(index) * np.uint64(0x9E3779B9))
    ) & np.uint64(0xFFFFFFFF)
    return (turn * np.uint64(width)) >> np.uint64(32)


@kernel
def encode_lines(
    data: Bytes,
    start: Ints,
    length: Ints,
    table: Words,
    seed: np.uint64,
    width: int,
    tokens: t.Tokens,
    out: Bytes,
) -> None:
    """`out` holds a row of zero bytes for each line."""
    for line in range(len(start)):
        count = read_line(data, start[line], start[line] + length[line], table, tokens)
        for row in range(count + 1):
            hashed = tokens[row].hash
            for index in range(tokens[row].bits):
                bit = position(hashed, seed, index, width)
                out[line, bit >> np.uint64(3)] |= np.uint8(0x80 >> np.int64(bit & np.uint64(7)))
