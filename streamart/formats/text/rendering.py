"""Lines for people to read: only words and punctuation, with a wildcard for all else."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import reduce

from streamart.formats.decoder import MAX_EXAMPLE_CHARS, WILDCARD
from streamart.formats.text import tokens as t

_MAX_EXAMPLES = 5
_WILDCARD = WILDCARD.encode()
_SHOWN = (t.HINT, t.WORD, t.KEY)
_SKIPPED = re.compile(rb"\x1b(?:\[[ -?]*[@-~]?)?|(?<=\n)[ \t].*")
_OPENERS = re.compile(rb"""(?:[(\[{"'`]|\xe2\x80\x9c|\xe3\x80\x90)*\Z""")
_WILDCARDS = re.compile(r"<\*>(?:[-+,.:;|/\\@#$%&=*~_ ]*(?:<\*>|\(<\*>\)|\[<\*>\]))+")
_PARTS = re.compile(r"<\*>|\w+(?:[-.']\w+)*|.")


def masked(line: bytes, tokens: t.Tokens) -> str:
    """`tokens` ends with the closing row."""
    pieces: list[bytes] = []
    at = -1
    for start, end, _, _, before, _, _, _, _, role, _ in tokens.tolist():
        if role in (t.HEADER, t.CONTEXT) and not before & t.END:
            continue
        gap = line[max(at, 0) : start]
        if at < 0 and len(tokens) > 1:
            gap = _openers(line[max(start - 8, 0) : start]) if before & (t.OPEN | t.QUOTE) else b""
        elif before & (t.NEWLINE | t.ESCAPE):
            gap = _SKIPPED.sub(b"", gap)
        pieces += gap, line[start:end] if role in _SHOWN or start == end else _WILDCARD
        at = end
    return _tidy(b"".join(pieces).decode(errors="replace"))


def common(examples: Sequence[str]) -> str:
    return reduce(_merged, examples[:_MAX_EXAMPLES]) if examples else ""


def _merged(first: str, second: str) -> str:
    if first == second:
        return first
    ours, theirs = _PARTS.findall(first), _PARTS.findall(second)
    pieces = []
    matcher = SequenceMatcher(None, [part.lower() for part in ours], [part.lower() for part in theirs], False)
    for change, start, end, their_start, their_end in matcher.get_opcodes():
        text, other = "".join(ours[start:end]), "".join(theirs[their_start:their_end])
        if change != "equal" and re.search(r"\w|<\*>", text + other):
            longer = text or other
            text = " " * longer.startswith(" ") + WILDCARD + " " * longer.endswith(" ")
        pieces.append(text)
    return _tidy("".join(pieces))


def _openers(text: bytes) -> bytes:
    found = _OPENERS.search(text)
    return found[0] if found else b""


def _tidy(text: str) -> str:
    if not text.isprintable():
        text = "".join(each if each.isprintable() else " " for each in text)
    text = _WILDCARDS.sub(WILDCARD, " ".join(text.split()))
    return text if len(text) <= MAX_EXAMPLE_CHARS else text[: MAX_EXAMPLE_CHARS - 1].rstrip("<*") + "…"
