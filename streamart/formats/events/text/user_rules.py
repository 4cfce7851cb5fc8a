"""The user's own rules: --line-pattern picks the message out of a line, and --mask hides parts of it."""

import json
import os
import re
import sys
import weakref
from collections import defaultdict
from contextlib import suppress
from subprocess import PIPE, Popen

import numpy as np

from streamart.errors import SettingsError, StreamartError
from streamart.formats.decoder import WILDCARD, Rejection
from streamart.formats.encoding import Encoding, flag
from streamart.formats.events.text import matcher
from streamart.formats.events.text.matcher import GROUP, MAX_MATCHED_BYTES
from streamart.formats.stopping import stoppable
from streamart.records.columns import Spans
from streamart.records.copying import allocate, scatter


class UserRules:
    def __init__(self, encoding: Encoding) -> None:
        line_pattern, masks = encoding.line_pattern, encoding.mask
        if line_pattern is not None and GROUP not in _compiled("line_pattern", line_pattern).groupindex:
            raise SettingsError(f"--line-pattern needs a group named {GROUP}, as in (?P<{GROUP}>.*)")
        for mask in masks:
            if _compiled("mask", mask).search(""):
                raise SettingsError(f"--mask {mask!r} matches empty text, so it matches everywhere")
        self._any = bool(line_pattern or masks)
        self._rules = json.dumps([line_pattern, masks, WILDCARD]).encode()
        self._refusals = [
            _too_slow("line_pattern", line_pattern),
            *(_too_slow("mask", mask) for mask in masks),
        ]

    def apply(self, values: Spans) -> tuple[Spans, dict[int, Rejection]]:
        """A line that the pattern does not match, or finds no message in, is read whole.

        A row that an expression takes too long on is rejected, and left empty.
        """
        if not self._any or not len(values):
            return values, {}
        texts = allocate(np.minimum(np.maximum(values.length, 0), MAX_MATCHED_BYTES))
        scatter(texts.data, texts.start, Spans(values.data, values.start, texts.length))
        with stoppable():  # many such rows can take minutes
            lengths, data, refused = _ask(self._rules, texts.length.tobytes(), texts.data.tobytes())
        length = np.frombuffer(bytearray(lengths), np.int64)
        results = Spans(np.frombuffer(bytearray(data), np.uint8), length.cumsum() - length, length)
        return results, {row: self._refusals[number] for row, number in json.loads(refused)}

    def apply_to_one(self, value: bytes) -> bytes:
        """For showing. If the masks cannot be applied, nothing is safe to show."""
        if not self._any:
            return value
        value = value[:MAX_MATCHED_BYTES]
        _, result, refused = _ask(self._rules, np.int64(len(value)).tobytes(), value)
        return WILDCARD.encode() if json.loads(refused) else result


def _compiled(setting: str, pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise SettingsError(f"{flag(setting)} {pattern!r} is not a regular expression: {error}") from None


def _too_slow(setting: str, pattern: str | None) -> Rejection:
    return Rejection(
        "expression",
        f"{flag(setting)} '{pattern}' backtracks for too long on this record; "
        "avoid repeats that can match the same text in many ways, such as (a+)+",
    )


class _MatcherProcess:
    def __init__(self) -> None:
        # It ends with its input. In a session of its own, Ctrl-C is left to this process.
        command = [sys.executable, "-S", "-P", "-W", "ignore", matcher.__file__]
        self._process = Popen(command, stdin=PIPE, stdout=PIPE, start_new_session=True)
        self.close = weakref.finalize(self, _end, self._process)

    def ask(self, *request: bytes) -> list[bytes]:
        assert self._process.stdin and self._process.stdout
        matcher.write_frames(self._process.stdin, *request)
        return matcher.read_frames(self._process.stdout, 3)


def _end(process: Popen[bytes]) -> None:
    with suppress(OSError), process:
        process.kill()


# Each thread takes one for itself. They are kept by process id, since a fork must not use its parent's.
_idle: defaultdict[int, list[_MatcherProcess]] = defaultdict(list)


def _ask(*request: bytes) -> list[bytes]:
    idle = _idle[os.getpid()]
    while True:
        try:
            process, is_new = idle.pop(), False
        except IndexError:
            process, is_new = _MatcherProcess(), True
        try:
            reply = process.ask(*request)
        except BaseException as error:
            process.close()  # its reply would be taken for that to the next request
            if not isinstance(error, EOFError | OSError):
                raise
            if is_new:
                raise StreamartError("The process that applies --mask and --line-pattern died.") from error
        else:
            idle.append(process)
            return reply
