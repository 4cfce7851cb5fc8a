"""Patterns for log lines and messages."""

import re
from functools import lru_cache

from streamart.formats.decoder import WILDCARD, Decoder
from streamart.formats.encoding import Encoding
from streamart.formats.events.patterns import wording
from streamart.formats.events.text import tokens as t
from streamart.formats.events.text.vocabulary import traits_by_word
from streamart.formats.patterns import Fit, Sibling

MOST_SIBLINGS = 16
_PART = re.compile(r"<\*>|\w+(?:[-.'+]\w+)*")
_TELLING = t.FAILURE | t.LEVEL | t.ALSO_LEVEL | t.STATE | t.GRAMMAR
_CODE_OR_OUTCOME = re.compile(r"^[^a-z]+$|^\d|[a-z]{2}ed$|(?i:error|exception|fault|fail|warning|timeout)")
# What follows one of these says what went wrong, or how it ended.
_CUES = frozenset(
    """because cause caused code due errno level outcome reason result severity signal state
    status""".split()  # noqa: SIM905
)
_NAMES_A_FAILURE = frozenset(["err", "error", "exception", "failure", "fatal", "panic"])
_STARTS_A_CLAUSE = re.compile(r"[:(=;,\[]| - | with ")


class _Line:
    def __init__(self, value: bytes, example: str) -> None:
        self._line, self._example = wording.spaced(wording.as_read(value)), wording.spaced(example)
        self.words = {*self._line.split(), *self._example.split()}

    def fits(self, pattern: str) -> Fit | None:
        return wording.specificity(pattern) if wording.fits(pattern, self._example) else None

    def fitted(self, example: str) -> Fit | None:
        return wording.fitted(example, self._line, self._example)

    def has_outgrown(self, example: str) -> bool:
        return wording.has_outgrown(example, self._line, self._example)


class LinePatterns:
    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder

    def read(self, value: bytes) -> _Line:
        return _Line(value[: t.MAX_LINE_BYTES], self._decoder.example(value))

    def shown_as(self, example: str) -> _Line:
        return _Line(example.encode(), example)

    def words(self, pattern: str) -> list[str]:
        return wording.parse(pattern).words

    def variable(self, pattern: str, number: int, value: bytes) -> str | None:
        return wording.variable(pattern, number, wording.as_read(value[: t.MAX_LINE_BYTES]))

    def stand_ins(self, example: str, encoding: Encoding) -> tuple[bytes, bytes]:
        """An example has no header, so an expression that goes by position must not be trusted on it."""
        return example.replace(
            WILDCARD, "12"
        ).encode(), f"2020-01-01 00:00:00 {example.replace(WILDCARD, '345')}".encode()

    def siblings(self, value: bytes, example: str) -> list[Sibling]:
        return siblings_in(example)


@lru_cache(maxsize=1024)
def siblings_in(example: str) -> list[Sibling]:
    """
    >>> example = "Unpacking make failed: disk full"
    >>> [example[start:end] for *_, start, end in siblings_in(example)]
    ['Unpacking', 'make']
    """
    parts = [part for part in _PART.finditer(example) if part[0] != WILDCARD]
    words, traits = [part[0].lower() for part in parts], traits_by_word()
    if len(words) < 2 or example.endswith(wording.CUT):
        return []
    found, failed_at = [], None
    for index, (part, word) in enumerate(zip(parts, words, strict=True)):
        if failed_at is not None and _STARTS_A_CLAUSE.search(example, failed_at, part.start()):
            break
        if not is_telling(part[0]):
            found.append(Sibling(example[: part.start()], example[part.end() :], *part.span()))
        if word in _CUES or (word in _NAMES_A_FAILURE and index):
            break
        if failed_at is None and (traits.get(word, 0) & t.FAILURE or word in ("cannot", "not", "unable")):
            failed_at = part.end()
    return found[:MOST_SIBLINGS]


@lru_cache(maxsize=8192)
def is_telling(word: str) -> bool:
    """Whether it may be an outcome, a level or a code."""
    lower, traits = word.lower(), traits_by_word()
    stem = lower.removesuffix("ing")
    forms = {lower, stem, stem + "e", stem[:-1]} if stem != lower else {lower}
    return (
        lower in _CUES
        or any(traits.get(each, 0) & _TELLING for each in forms)
        or bool(_CODE_OR_OUTCOME.search(word))
    )
