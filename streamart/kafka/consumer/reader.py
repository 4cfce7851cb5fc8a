"""Fetches whole batches in the background, on one thread per broker, as far ahead as there is room."""

import math
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from threading import Condition
from typing import Any

from kafka import KafkaConsumer, errors

from streamart.errors import Interrupted
from streamart.kafka.client.background import Deadline, Trouble, spawn
from streamart.kafka.client.failures import translated
from streamart.kafka.client.frames import MAX_RESPONSE_BYTES
from streamart.kafka.client.internals import Wire
from streamart.kafka.client.pacing import Throttling
from streamart.kafka.codec.batches import MAX_BATCH_BYTES, TOO_LARGE, RecordBatches, UnreadableBatch, scan
from streamart.kafka.consumer.backlog import Backlog, Piece, Stream
from streamart.kafka.consumer.lane import Lane
from streamart.kafka.consumer.topology import Topology, Watched
from streamart.log.interface import Run
from streamart.records.columns import Records
from streamart.records.partition import Partition

_MIN_SHARE_BYTES = 256 * 1024
_MAX_PIECES = 4096
_RETRY_SECONDS = 0.05
_BOUNDS_SECONDS = 3.0


@dataclass(frozen=True)
class Habits:
    """How the readers of the input and of the model topics differ."""

    committed_only: bool
    ahead_bytes: int
    # Between two fetches of a trickle, unless the taker waits: each costs the same however little it brings.
    pause_seconds: float
    # Fetching rests this long after the last take.
    keen_seconds: float
    # Words the failure, given the partition, the position, and the first and end offsets.
    out_of_range: Callable[[Partition, int, int, int], Exception]
    max_response_bytes: int = MAX_RESPONSE_BYTES


class Reader:
    def __init__(
        self,
        consumer: KafkaConsumer,
        topics: Mapping[str, Watched],
        habits: Habits,
        throttling: Throttling | None = None,
    ) -> None:
        self.changed = Condition()
        self.heard_at = time.monotonic()
        self._habits, self._config = habits, consumer.config
        self._wire = Wire(consumer, habits.max_response_bytes)
        self._throttling = throttling or Throttling()
        self._backlog = Backlog()
        self._streams: dict[Stream, None] = {}  # in the order in which they get their turn
        self._led: dict[int, list[Stream]] = {}
        self._lanes: list[Lane] = []
        self._fetching: set[int] = set()
        self._leaderless = Trouble()
        self.troubles = [self._leaderless]
        self._held = 0
        self._taken_at = -math.inf
        self._waiting = self._closed = False
        self._failure: Exception | None = None
        self.topology = Topology(self._wire, topics, self._metadata_updated)
        self.topology.watch()

    def follow(self, streams: Iterable[Stream]) -> None:
        """Read these and no others. What was fetched for the others never comes out."""
        with self.changed:
            before, self._streams = self._streams, dict.fromkeys(streams)
            for stream in before:
                stream.live = stream in self._streams
            # A broker may be sitting on a fetch that lacks the new streams.
            for node in {self.topology.leader(new.partition) for new in self._streams if new not in before}:
                if node in self._fetching:
                    self._wire.cancel_fetch(node)
            self._share_out()

    @property
    def held_up(self) -> bool:
        """Whether records are on their way, but slowly."""
        return any(lane.busy for lane in self._lanes)

    def fail(self, error: Exception) -> None:
        with self.changed:
            self._failure = self._failure or error
            self.changed.notify_all()

    def raise_failure(self) -> None:
        if failure := self._failure or self.topology.failure:
            raise failure

    def wait(self, seconds: float, news: Callable[[], object] = bool) -> bool:
        """Until there is something to take, which it returns, or the caller has other `news`."""

        def over() -> object:
            return self._backlog.pieces or news() or self._failure or self.topology.failure

        with self.changed:
            rested = not self._keen()
            self._taken_at = time.monotonic()
            self._waiting = seconds > 0 and not over()
            if rested or self._waiting:
                self.changed.notify_all()
                self.changed.wait_for(over, seconds)
                self._waiting = False
        self.raise_failure()
        return bool(self._backlog.pieces)

    def take(self, streams: frozenset[Stream], max_rows: int, max_bytes: int) -> tuple[Records, list[Run]]:
        try:
            return self._backlog.take(streams, max_rows, max_bytes)
        finally:
            with self.changed:
                self._held = self._backlog.size()
                self.changed.notify_all()

    def close(self) -> None:
        with self.changed:
            self._closed = True
            self.changed.notify_all()

    def _metadata_updated(self) -> None:
        with self.changed:
            self.heard_at = time.monotonic()
            self._share_out()

    def _share_out(self) -> None:
        known = self._led
        self._led = {node: [] for node in known}
        leaderless = []
        for stream in self._streams:
            if (node := self.topology.leader(stream.partition)) is None:
                leaderless.append(str(stream.partition))
            else:
                self._led.setdefault(node, []).append(stream)
        if leaderless:
            self._leaderless.note(f"No broker leads {', '.join(leaderless)}.")
            self.topology.refresh()
        else:
            self._leaderless.end()
        for node in self._led.keys() - known.keys():
            self._lanes.append(
                Lane(node, self._wire, self._config["request_timeout_ms"] / 1000, self._throttling)
            )
            spawn(f"kafka-fetch-{node}", partial(self._serve, self._lanes[-1]))
        self.changed.notify_all()

    def _keen(self) -> bool:
        return self._waiting or time.monotonic() - self._taken_at <= self._habits.keen_seconds

    def _due(self, node: int) -> dict[Stream, int]:
        if (
            self._held >= self._habits.ahead_bytes
            or len(self._backlog.pieces) >= _MAX_PIECES
            or not self._keen()
        ):
            return {}
        return {
            stream: stream.fetch_at
            for stream in self._led[node]
            if stream.fetch_at is not None and not stream.unreadable
        }

    def _serve(self, lane: Lane) -> None:
        self.troubles.append(trouble := Trouble())
        try:
            while not self._closed:
                try:
                    self._fetch(lane)
                    trouble.end()
                except Interrupted as error:
                    if not isinstance(error.__cause__, errors.Cancelled):
                        trouble.note(f"Broker {lane.node}: {error}")
                        self.topology.refresh()
                        time.sleep(_RETRY_SECONDS)
        except Exception as error:
            self.fail(error)

    def _fetch(self, lane: Lane) -> None:
        with self.changed:
            if not (asked := lane.narrow(self._due(lane.node))):
                if not self._closed:
                    self.changed.wait()
                return
            leaders = sum(map(bool, self._led.values()))
            share = max(min(self._config["fetch_max_bytes"], MAX_BATCH_BYTES) // leaders, _MIN_SHARE_BYTES)
            request = self.topology.fetch_request(
                {stream.partition: offset for stream, offset in asked.items()},
                min(lane.size.value, share),
                max_wait_ms=0 if lane.suspects else self._config["fetch_max_wait_ms"],
                isolation_level=int(self._habits.committed_only),
            )
            received = self._wire.received(lane.node)
            answer = self._wire.fetch(lane.node, request)
            self._fetching.add(lane.node)
        topics = ", ".join(sorted({stream.partition.topic for stream in asked}))
        with translated(f"reading topic {topics}", "Read", topics):
            try:
                response = lane.response(answer, received)
            except errors.InvalidReceiveError:
                return self._blame(lane, asked)
            finally:
                self._fetching.discard(lane.node)
            caught_up = self._receive(response, asked)
        if response.throttle_time_ms:
            lane.wait_out_quota(response.throttle_time_ms / 1000)
        elif caught_up:
            with self.changed:
                self.changed.wait_for(self._starved, self._habits.pause_seconds * (1 + len(asked) / 64))

    def _blame(self, lane: Lane, asked: dict[Stream, int]) -> None:
        if len(asked) > 1:
            lane.suspects = list(asked)
            return
        [(stream, offset)] = asked.items()
        with self.changed:
            self._accept(Piece(stream, UnreadableBatch(TOO_LARGE, offset)))
            self.changed.notify_all()

    def _starved(self) -> bool:
        return self._waiting and not self._backlog.pieces

    def _receive(self, response: Any, asked: dict[Stream, int]) -> bool:
        """True if the broker has no more. One partition's error is raised after the others are taken in."""
        streams = {(stream.partition.topic_id, stream.partition.number): stream for stream in asked}
        pieces, error_code = [], response.error_code
        for topic in response.responses:
            topic_id = str(topic.topic_id)
            for entry in topic.partitions:
                stream = streams[topic_id, entry.partition_index]
                if not entry.error_code:
                    stream.end = (
                        entry.last_stable_offset if self._habits.committed_only else entry.high_watermark
                    )
                if content := self._content(stream.partition, asked[stream], entry):
                    pieces.append(Piece(stream, content))
                else:
                    error_code = entry.error_code or error_code
        with self.changed:
            self.heard_at = time.monotonic()
            for piece in pieces:
                # After a change of leader, two threads may have asked for the same offset.
                if piece.stream.fetch_at == asked[piece.stream]:
                    self._accept(piece)
            if pieces:
                self._share_out()
        if error_code == errors.OffsetOutOfRangeError.errno:
            raise errors.OffsetNotAvailableError
        if error_code:
            raise errors.for_code(error_code)
        return all((stream.fetch_at or 0) >= (stream.end or 0) for stream in asked)

    def _content(self, partition: Partition, offset: int, entry: Any) -> RecordBatches | Exception | None:
        if entry.error_code == errors.OffsetOutOfRangeError.errno:
            first, end = self.topology.bounds(partition, Deadline(_BOUNDS_SECONDS))
            return (
                None if first <= offset <= end else self._habits.out_of_range(partition, offset, first, end)
            )
        if entry.error_code == errors.CorruptRecordError.errno:
            return UnreadableBatch("is damaged on the broker's disk", offset)
        if entry.error_code or not entry.records:
            return None
        aborted = [(each.producer_id, each.first_offset) for each in entry.aborted_transactions or ()]
        try:
            return scan(entry.records, offset, aborted if self._habits.committed_only else None)
        except UnreadableBatch as unreadable:
            return unreadable

    def _accept(self, piece: Piece) -> None:
        stream, content = piece
        if not stream.live or stream.unreadable:
            return
        if isinstance(content, Exception):
            stream.fetch_at = None
        else:
            stream.fetch_at = content.next_offset
            self._held += len(content.data)
        self._backlog.pieces.append(piece)
        self._streams[stream] = self._streams.pop(stream)
