"""Cuts a line into tokens, and notes the punctuation between them."""

import numpy as np

from streamart.engine.arrays import Bytes, Words
from streamart.engine.jit import kernel
from streamart.formats.text import tokens as t
from streamart.formats.text.spelling import BYTE_TRAITS, spelled
from streamart.formats.text.vocabulary import extended, hash_of, look_up

_LETTER = t.LOWER | t.UPPER | t.ACCENT
_ALPHANUMERIC = _LETTER | t.DIGIT
_NESTING = t.OPEN | t.CLOSE | t.QUOTE | t.EQUALS | t.NEWLINE | t.ESCAPE | t.ANGLE
_TOKEN = 1 << 24
_MULTIBYTE = 1 << 25
_QUOTE, _APOSTROPHE, _BACKSLASH, _SLASH, _DOT, _COLON, _LESS, _MORE, _STAR = b"\"'\\/.:<>*"
_BRACKET, _EQUALS, _SMALL_S, _SMALL_T = b"[=st"


def _byte_marks() -> np.typing.NDArray[np.int32]:
    table = np.where(BYTE_TRAITS & _ALPHANUMERIC, _TOKEN, t.INK).astype(np.int32)
    table[: ord(" ") + 1] = table[0x7F] = t.SPACE
    table[0xC2] = table[0xE0:] = _MULTIBYTE
    table[_SLASH], table[0x1B] = _TOKEN, t.ESCAPE
    for members, marks in [
        (b",", t.COMMA),
        (b":", t.COLON),
        (b"=", t.EQUALS),
        (b"(", t.PAREN),
        (b"[{", t.SQUARE),
        (b")]}", t.CLOSE),
        (b"\"'`", t.QUOTE),
        (b"|\t", t.COLUMN),
        (b"-", t.DASH),
        (b"\\@$%", t.SIGIL),
        (b";&", t.SEMICOLON),
        (b"\n", t.NEWLINE),
        (b"<>", t.ANGLE),
    ]:
        table[list(members)] |= marks
    return table


def _wide_marks() -> np.typing.NDArray[np.int32]:
    """By code point, up to U+FFFF. Zero for a letter."""
    table = np.zeros(0x10000, np.int32)
    for first, last in [(0x80, 0xBF), (0x2000, 0x206F), (0x3000, 0x3004), (0x3008, 0x3020), (0xFF00, 0xFF65)]:
        table[first : last + 1] = t.INK
    for members, marks in [
        ("\x85\xa0\u2002\u2003\u2009\u200b\u2028\u2029\u202f\u3000\ufeff", t.SPACE),
        ("\uff0c\u3001\u3002\uff1b", t.INK | t.SPACE | t.COMMA),
        ("\uff1a", t.INK | t.COLON),
        ("\uff08\u3010", t.INK | t.SQUARE),
        ("\uff09\u3011", t.INK | t.CLOSE),
        ("\xab\xbb\u2018\u2019\u201c\u201d\u201e\u300c\u300d\u300e\u300f", t.INK | t.QUOTE),
    ]:
        table[[ord(member) for member in members]] = marks
    table[ord("\xb5")] = 0
    return table


_MARKS = _byte_marks()
_WIDE_MARKS = _wide_marks()


@kernel
def lex(data: Bytes, start: int, end: int, table: Words, tokens: t.Tokens) -> int:
    """Fill `tokens` and return their number. The closing row starts where the reading ended."""
    end = min(end, start + t.MAX_LINE_BYTES)
    at, count, marks, spaced = start, 0, 0, t.UNSPACED
    # The depth inside the open double quote, and inside any other open quote; 0 for none.
    depth = outer = inner = 0
    while at < end:
        byte = data[np.uint64(at)]
        mark, size = np.int64(_MARKS[byte]), 1
        if mark & (_MULTIBYTE | t.ANGLE):
            mark, size = _wide_mark(data, at, end)
        if mark & _TOKEN:
            if count == t.MAX_TOKENS:
                break
            token = tokens[np.uint64(count)]
            if size == 1:
                at = _read_token(data, at, end, table, token)
            else:
                at = _read_wide_token(data, at, end, token)
            token.before, token.depth, token.spaced = marks, depth, spaced
            token.traits |= t.QUOTED if outer | inner else 0
            token.touches = _MARKS[data[np.uint64(at)]] if at < end else t.END
            count += 1
            # Most tokens are followed by one space, which needs no turn of the loop.
            gap = token.touches == t.SPACE
            at, marks, spaced = at + gap, t.SPACE if gap else 0, depth if gap else t.UNSPACED
            continue

        if mark & _NESTING:
            previous = data[at - 1] if at > start else 0
            following = data[at + size] if at + size < end else 0
            if mark & t.OPEN:
                depth += 1
            elif mark & t.CLOSE:
                depth = max(depth - 1, outer, inner)
            elif mark & t.EQUALS:
                if _is_operator(previous) or _is_operator(following):
                    mark = t.INK
            elif mark & t.QUOTE:
                double = byte == _QUOTE and previous != _BACKSLASH
                if double and outer:
                    mark, depth, outer, inner = t.UNQUOTE, outer - 1, 0, inner if inner < outer else 0
                elif not double and inner and (size > 1 or not BYTE_TRAITS[following] & _ALPHANUMERIC):
                    mark, depth, inner, outer = t.UNQUOTE, inner - 1, 0, outer if outer < inner else 0
                elif double:
                    outer = depth = depth + 1
                elif not inner and (size > 1 or not BYTE_TRAITS[previous] & (t.LOWER | t.UPPER | t.DIGIT)):
                    inner = depth = depth + 1
                else:
                    mark = t.INK
            elif mark & t.ESCAPE:
                size = _escape_size(data, at, end)
            elif mark & t.NEWLINE and count:
                size = _to_next_line(data, at, end) - at
                if not size:
                    break
                depth = outer = inner = 0
        marks |= mark
        spaced = min(spaced, depth) if mark & t.SPACE else spaced
        at += size

    closing = tokens[count]
    closing.start = closing.end = min(at, end)
    closing.before, closing.after, closing.touches = marks | t.END, t.END, t.END
    closing.traits = closing.depth = closing.spaced = 0
    for row in range(count):
        tokens[row].after = tokens[row + 1].before
    return count


@kernel
def _read_token(data: Bytes, start: int, end: int, table: Words, token: t.Token) -> int:
    first = np.int64(BYTE_TRAITS[data[np.uint64(start)]])
    at, traits, colons, hashed = start, 0, 0, np.uint64(0)
    previous = doubled = 0
    while True:
        while at < end:
            byte = data[np.uint64(at)]
            found = np.int64(BYTE_TRAITS[byte])
            if not found:
                break
            hashed = extended(hashed, byte)
            traits, doubled, previous = traits | found, doubled | (found & previous), found
            at += 1
        if at + 1 >= end or data[np.uint64(at)] == 32 or not _goes_on(data, at, end, traits):
            break
        colons += data[at] == _COLON
        traits |= t.KNOWN | t.GRAMMAR if data[at] == _APOSTROPHE and data[at + 1] == _SMALL_T else 0
        at += 1

    if not previous & _ALPHANUMERIC or doubled & t.DOT:
        at, traits = _trimmed(data, start, at, traits)
        hashed = hash_of(data, start, at)
    traits |= t.CAPITAL if first & t.UPPER else 0
    if traits & (t.DIGIT | t.PATH):
        traits |= t.OPAQUE | (t.NUMBER if first & t.DIGIT else 0)
        traits |= t.CLOCK if colons >= 2 and first & t.DIGIT else 0
    else:
        traits |= look_up(table, hashed)
        if not traits & t.VOCABULARY:
            traits |= spelled(data, start, at, traits, table)
    token.start, token.end, token.hash, token.traits = start, at, hashed, traits
    return at


@kernel
def _goes_on(data: Bytes, at: int, end: int, traits: int) -> bool:
    """Whether the byte at `at`, which as a rule ends a token, is part of this one."""
    byte, following = data[np.uint64(at)], data[np.uint64(at + 1)]
    if byte == _COLON:
        return bool(following == _SLASH or (traits & t.DIGIT and BYTE_TRAITS[following] & t.DIGIT))
    if byte == _APOSTROPHE:
        ends = at + 2 == end or _MARKS[data[at + 2]] & (_TOKEN | t.QUOTE) == 0
        return bool(ends and (following == _SMALL_T or following == _SMALL_S))  # noqa: SIM109
    if not traits & t.PATH:
        return False
    if byte >= 0xE0:
        return bool(BYTE_TRAITS[data[at - 1]] & (t.PATH | t.ACCENT))
    return bool(_MARKS[byte] in (t.INK, t.INK | t.EQUALS, t.INK | t.SEMICOLON) and BYTE_TRAITS[following])


@kernel
def _trimmed(data: Bytes, start: int, end: int, traits: int) -> tuple[int, int]:
    """The end and traits of a token without the punctuation that follows it, or a row of dots."""
    last, seen, kept = start, 0, 0
    for at in range(start, end):
        if data[at] == _DOT and data[at - (at > start)] == _DOT and not seen & t.PATH:
            break
        seen |= BYTE_TRAITS[data[at]]
        if BYTE_TRAITS[data[at]] & _ALPHANUMERIC or data[at] == _SLASH:
            last, kept = at, seen
    return last + 1, kept | (traits & t.VOCABULARY)


@kernel
def _wide_mark(data: Bytes, at: int, end: int) -> tuple[int, int]:
    """The marks and size of a character that one byte does not settle, or of a wildcard."""
    byte = np.int64(data[at])
    if byte < 0x80:
        wildcard = byte == _LESS and at + 2 < end and data[at + 1] == _STAR and data[at + 2] == _MORE
        return (_TOKEN, 3) if wildcard else (t.INK | t.ANGLE, 1)
    size = 2 + (byte >= 0xE0) + (byte >= 0xF0)
    point = byte & (0x7F >> size)
    for following in range(at + 1, at + size):
        if following >= end or data[following] & 0xC0 != 0x80:
            return t.INK, 1
        point = point << 6 | data[following] & 0x3F
    mark = np.int64(_WIDE_MARKS[point]) if point < len(_WIDE_MARKS) else 0
    return mark or _TOKEN, size


@kernel
def _read_wide_token(data: Bytes, start: int, end: int, token: t.Token) -> int:
    """A wildcard, or a run of a script that may do without spaces: a digit or Latin letter ends it."""
    at, traits = start, t.KNOWN | t.WIDE | t.NOT_HEX
    if data[at] == _LESS:
        at, traits = at + 3, t.OPAQUE
    else:
        while at < end and _MARKS[data[at]] & _MULTIBYTE:
            mark, size = _wide_mark(data, at, end)
            if mark != _TOKEN:
                break
            at += size
    token.start, token.end, token.hash, token.traits = start, at, hash_of(data, start, at), traits
    return at


@kernel
def _is_operator(byte: int) -> bool:
    return byte in (_EQUALS, 33)


@kernel
def _escape_size(data: Bytes, start: int, end: int) -> int:
    """The size of a terminal's control sequence, such as a colour."""
    at = start + 1
    if at < end and data[at] == _BRACKET:
        at += 1
        while at < end and 0x20 <= data[at] < 0x40:
            at += 1
        at += at < end and 0x40 <= data[at] < 0x7F
    return at - start


@kernel
def _to_next_line(data: Bytes, newline: int, end: int) -> int:
    """Where the next line that is not indented starts; `newline` if a blank line or the end comes first."""
    at = newline + 1
    while at < end and data[at] in (32, 9):
        while at < end and data[at] != 10:
            at += 1
        at += 1
    return newline if at >= end or data[at] in (13, 10) else at
