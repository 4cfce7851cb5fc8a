"""Snapshots of the model in their topic, in parts, and the trimming that they allow."""

import logging
import struct
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from streamart.errors import DamagedError, Interrupted
from streamart.log.clock import now_ms
from streamart.log.interface import ModelTopic, Trimmed
from streamart.model.fold import Model
from streamart.model.snapshot import dump_model, load_model
from streamart.store.observer import StoreObserver

_MAGIC = b"\x89ARTP"
# After the magic: model id, position, the offset of the first part (-1 in that part itself), parts in all.
_HEADER = struct.Struct("<5s16sqqI")
_ROOM_FOR_KEY = 64
# Two things are put aside in the same topic, with these in place of a model's id and a time for its position:
# the model from before the last migration, and the category events that a reset leaves to the next model.
PREVIOUS_MODEL, FAREWELL = "ff" * 16, "fe" * 16
PREVIOUS_MODEL_DAYS = 30
logger = logging.getLogger(__name__)


@dataclass
class Stored:
    model_id: str
    position: int
    first_offset: int
    expected: int
    parts: list[bytes] = field(default_factory=list)


def read_through(topic: ModelTopic, position: int, end: int) -> Iterator[tuple[int, bytes]]:
    """Every record from `position` up to `end`, and perhaps some beyond."""
    silent_reads = 0
    while position < end:
        records = topic.read(position, wait=1)
        silent_reads = 0 if records else silent_reads + 1
        if silent_reads == 5:
            raise Interrupted(f"{topic.name} does not answer at offset {position}")
        for offset, value in records:
            yield offset, value
            position = offset + 1


def _snapshots_of(model_id: str | None, stored: list[Stored]) -> list[Stored]:
    models = (each for each in stored if each.model_id not in (PREVIOUS_MODEL, FAREWELL))
    return [each for each in models if model_id in (None, each.model_id)]


def _latest_whole(stored: list[Stored], owner: str) -> Stored | None:
    return next(
        (each for each in stored if each.model_id == owner and len(each.parts) == each.expected), None
    )


class Snapshots:
    def __init__(self, topic: ModelTopic, observer: StoreObserver) -> None:
        self._topic, self._observer = topic, observer

    def write(self, model: Model) -> int:
        """Returns the size."""
        return self._write(model.id, model.position, dump_model(model))

    def _write(self, owner: str, position: int, data: bytes) -> int:
        """Parts name the offset of their first, so that writers may interleave."""
        size = self._topic.max_record_bytes - _HEADER.size - _ROOM_FOR_KEY
        starts = range(0, len(data), size)
        key, first = f"{owner}:{position}".encode(), -1
        for start in starts:
            header = _HEADER.pack(_MAGIC, bytes.fromhex(owner), position, first, len(starts))
            offset = self._topic.append(header + data[start : start + size], key)
            first = offset if first < 0 else first
        return len(data)

    def put_aside(self, what: str, data: bytes) -> None:
        self._write(what, now_ms(), data)

    def aside(self, what: str) -> bytes | None:
        latest = _latest_whole(self._all(), what)
        return b"".join(latest.parts) if latest else None

    def stored(self, model_id: str | None) -> list[Stored]:
        """Whole or not, the highest first."""
        return _snapshots_of(model_id, self._all())

    def _all(self) -> list[Stored]:
        found: dict[int, Stored] = {}
        try:
            for offset, value in read_through(self._topic, *self._topic.bounds()):
                if len(value) < _HEADER.size or not value.startswith(_MAGIC):
                    continue
                _, owner, position, first, expected = _HEADER.unpack_from(value)
                if first < 0:
                    first, found[offset] = offset, Stored(owner.hex(), position, offset, expected)
                if first in found:
                    found[first].parts.append(value[_HEADER.size :])
        except Trimmed as error:
            raise Interrupted("the snapshots were trimmed while they were read") from error
        return sorted(found.values(), key=lambda stored: stored.position, reverse=True)

    def models(self, snapshots: list[Stored]) -> Iterator[Model]:
        """Those that are whole."""
        for stored in snapshots:
            if len(stored.parts) == stored.expected:
                try:
                    yield load_model(b"".join(stored.parts))
                except DamagedError as error:
                    logger.warning("Passing over the snapshot at position %d: %s", stored.position, error)
                    self._observer.failed("snapshot_read")

    def end(self) -> int:
        return self._topic.bounds()[1]

    def drop(self, before: int) -> None:
        self._topic.trim(before)

    def trim(self, journal: ModelTopic, model_id: str) -> None:
        """Keep two whole snapshots and the journal since the lower, so that either can be lost."""
        everything = self._all()
        snapshots = _snapshots_of(model_id, everything)
        positions: set[int] = set()
        for model in self.models(snapshots):
            positions.add(model.position)
            if len(positions) == 2:
                journal.trim(model.position)
                previous = _latest_whole(everything, PREVIOUS_MODEL)
                if previous and time.time() - previous.position / 1000 < PREVIOUS_MODEL_DAYS * 86_400:
                    self._write(PREVIOUS_MODEL, previous.position, b"".join(previous.parts))
                # One that is still being written may be what another worker's trim comes to rely on.
                self.drop(min(each.first_offset for each in snapshots if each.position >= model.position))
                return
