"""The user's own rules: --line-pattern picks the message out of a line, and --mask hides parts of it."""

import re

from streamart.errors import SettingsError
from streamart.formats.decoder import WILDCARD
from streamart.formats.encoding import Encoding, flag

# Python's regular expressions backtrack, and a time limit would make the bits depend on the machine.
MAX_MATCHED_BYTES = 2048
_GROUP = "message"


class UserRules:
    def __init__(self, encoding: Encoding) -> None:
        self._masks = [_compiled("mask", mask) for mask in encoding.mask]
        self._line = (
            None if encoding.line_pattern is None else _compiled("line_pattern", encoding.line_pattern)
        )
        if self._line and _GROUP not in self._line.groupindex:
            raise SettingsError(f"--line-pattern needs a group named {_GROUP}, as in (?P<{_GROUP}>.*)")
        for mask in self._masks:
            if mask.search(""):
                raise SettingsError(f"--mask {mask.pattern!r} matches empty text, so it matches everywhere")

    def __bool__(self) -> bool:
        return bool(self._masks or self._line)

    def apply(self, value: bytes) -> bytes:
        """A line that the pattern does not match, or finds no message in, is read whole."""
        if not self:
            return value
        text = value[:MAX_MATCHED_BYTES].decode(errors="surrogateescape")
        if self._line and (found := self._line.search(text)) and (found[_GROUP] or "").strip():
            text = found[_GROUP]
        for mask in self._masks:
            text = mask.sub(WILDCARD, text)[:MAX_MATCHED_BYTES]
        return text.encode(errors="surrogateescape")


def _compiled(setting: str, pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise SettingsError(f"{flag(setting)} {pattern!r} is not a regular expression: {error}") from None
