"""How vectors are shown to people: as `bits 3 17 40`, ending in an ellipsis if there are more."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence

import orjson

from streamart.formats.decoder import MAX_EXAMPLE_CHARS, WILDCARD, Feature

_MORE = " …"
_NONE = "no bits"
_BIT_LIST = re.compile(rf"{_NONE}|bits( \d{{1,5}})+({_MORE})?".encode())


class BitListing(ABC):
    """The part of a decoder that `vector` and `packed` share."""

    @abstractmethod
    def _set_bits(self, value: bytes) -> list[int]:
        """Those of an accepted value, ascending."""

    def example(self, value: bytes) -> str:
        return _describe(self._set_bits(value))

    def pattern(self, examples: Sequence[str]) -> str:
        if len(set(examples)) <= 1:
            return examples[0] if examples else ""
        common = set.intersection(*(set(_listed(example)) for example in examples))
        return f"{_describe(sorted(common))} {WILDCARD}" if common else WILDCARD

    def features(self, value: bytes) -> list[Feature]:
        bits = _listed(value.decode()) if _BIT_LIST.fullmatch(value) else self._set_bits(value)
        return [Feature(f"bit {bit}", (bit,)) for bit in bits]


def _describe(bits: list[int]) -> str:
    if not bits:
        return _NONE
    text = "bits " + orjson.dumps(bits[: MAX_EXAMPLE_CHARS // 2])[1:-1].decode().replace(",", " ")
    if len(text) <= MAX_EXAMPLE_CHARS:
        return text
    return text[: text.rindex(" ", 0, MAX_EXAMPLE_CHARS - len(_MORE) + 1)] + _MORE


def _listed(example: str) -> list[int]:
    return [int(word) for word in example.split() if word.isdecimal()]
