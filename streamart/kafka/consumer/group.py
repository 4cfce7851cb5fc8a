"""Membership of the consumer group, kept on a thread of its own so that a busy worker delays no one.

A partition is read under a `Stream`, which lasts as long as the worker provably owns the partition
without a break and does not rewind. A poll's membership is the streams of that moment. A commit goes
ahead only while its streams are live, and under the generation that last confirmed them.
"""

import time
from collections.abc import Callable, Iterable, Mapping
from threading import Event
from typing import Any

from kafka import KafkaConsumer, TopicPartition
from kafka.structs import MemberState

from streamart.errors import Interrupted
from streamart.kafka.admin.admin import Admin
from streamart.kafka.client.background import Deadline, Trouble, spawn
from streamart.kafka.client.failures import translated
from streamart.kafka.client.internals import Coordinator
from streamart.kafka.consumer.backlog import Stream
from streamart.kafka.consumer.reader import Reader
from streamart.log.interface import Committed
from streamart.log.topics import Topics
from streamart.records.partition import Partition

Membership = Mapping[Partition, Stream]

# A worker that has not polled for this long stops answering the group, and loses its partitions.
ABSENT_SECONDS = 300.0
_TICK_SECONDS = 0.2
_LOOKUP_SECONDS = 3.0


class Group:
    """Its public fields change under the reader's lock. `owned` and `streams` are only replaced."""

    def __init__(
        self,
        consumer: KafkaConsumer,
        reader: Reader,
        topic_ids: Mapping[str, str],
        settle: Callable[[], None],
        admin: Admin,
        topics: Topics,
    ) -> None:
        self._admin, self._topics = admin, topics
        self.primary: Partition | None = None
        self.former_primaries: list[Committed] = []
        self.owned: frozenset[Partition] = frozenset()
        self.streams: Membership = {}
        self.gained: dict[Partition, Committed] = {}
        self._consumer, self._reader, self._topic_ids, self._settle = consumer, reader, topic_ids, settle
        self._coordinator = Coordinator(consumer)
        self._member: Any = None
        self._polled_at: float | None = None
        self._rewinds = 0
        self._closed = False
        self._wake = Event()
        consumer.subscribe(list(topic_ids))

    def attend(self) -> None:
        """The first call joins."""
        first, self._polled_at = self._polled_at is None, time.monotonic()
        if first:
            spawn("kafka-group", self._serve)

    def member_for(self, membership: Membership, partitions: Iterable[Partition]) -> Any:
        """The identity under which to commit offsets of these partitions."""
        with self._reader.changed:
            for partition in partitions:
                if partition not in membership or not membership[partition].live:
                    raise Interrupted(f"{partition} has been revoked or rewound since it was read.")
            return self._member

    def rewind(self) -> None:
        with self._reader.changed:
            self._rewinds += 1
            self._keep({})
        self._wake.set()

    def close(self) -> None:
        self._closed = True
        self._wake.set()

    def _serve(self) -> None:
        self._reader.troubles.append(trouble := Trouble())
        while not self._closed:
            self._wake.clear()
            try:
                if time.monotonic() - (self._polled_at or 0) < ABSENT_SECONDS and not self._step():
                    continue
                trouble.end()
            except Interrupted as error:
                trouble.note(str(error))
            except Exception as error:
                return self._reader.fail(error)
            self._wake.wait(_TICK_SECONDS)

    def _step(self) -> bool:
        """False if the group has yet to settle."""
        with translated(f"joining group {self._consumer.config['group_id']}", "Read"):
            self._coordinator.tend()
        self._adopt(self._consumer.group_metadata())
        if self._coordinator.must_rejoin():
            return False
        self._start_streams()
        return True

    def _adopt(self, member: Any) -> None:
        before = self._member
        # Otherwise the generation may be -1, which the broker does not fence, or ahead of the assignment.
        if member.state != MemberState.STABLE or (before and member[:3] == before[:3]):
            return
        owned = frozenset(
            Partition(topic, number, self._topic_ids[topic]) for topic, number in self._consumer.assignment()
        )
        # In a generation that we missed, another worker may have had any of them.
        unbroken = before and (member.member_id, member.generation_id - 1) == (
            before.member_id,
            before.generation_id,
        )
        # The assignor withholds what a member claimed until the next round, which an evicted one never
        # asks for. A restarted static leader is not told that it leads, so it watches for no new partitions.
        if self.owned - owned or (before is None and member.group_instance_id):
            self._coordinator.rejoin()
        primary = self._primary_among(owned)
        # Commits that were drafted in the old role must fail, and the new role must read where it left off.
        kept = owned - {primary, self.primary} if primary != self.primary else owned
        with self._reader.changed:
            self._member, self.owned, self.primary = member, owned, primary
            self._keep({each: stream for each, stream in self.streams.items() if unbroken and each in kept})

    def _primary_among(self, owned: frozenset[Partition]) -> Partition | None:
        """Partition 0 of the first input topic, among those of all members while a rollout changes them."""
        first = min(self._topics.inputs)
        candidate = Partition(first, 0, self._topic_ids[first])
        if candidate not in owned:
            return None
        others = self._admin.subscriptions(self._topics.group) - self._topic_ids.keys()
        return None if any(topic < first for topic in others) else candidate

    def _keep(self, streams: Membership) -> None:
        self.streams = streams
        self.gained = {each: committed for each, committed in self.gained.items() if each in streams}
        self._reader.follow(streams.values())

    def _start_streams(self) -> None:
        with self._reader.changed:
            rewinds, wanted = self._rewinds, self.owned - self.streams.keys()
        if not wanted:
            return
        self._settle()
        starts = self._starts(sorted(wanted))
        former = self._former_primaries() if self.primary in wanted else []
        with self._reader.changed:
            if rewinds == self._rewinds:
                self.gained |= starts
                self.former_primaries += former
                self._keep(
                    {**self.streams, **{each: Stream.at(each, at.offset) for each, at in starts.items()}}
                )

    def _former_primaries(self) -> list[Committed]:
        """Under another --input-topic, the count of published category events went with another partition."""
        firsts = [key for key in self._admin.group_offsets(self._topics.group) if key[1] == 0]
        # One by one, as each answer is held back while that partition's owner has a transaction open.
        settled = (self._committed([key]) for key in firsts if key[0] != min(self._topics.inputs))
        return [committed for found in settled for committed in found.values()]

    def _committed(self, keys: list[tuple[str, int]]) -> dict[tuple[str, int], Committed]:
        with translated("reading the group's offsets", "Read"):
            found = self._coordinator.committed([TopicPartition(*key) for key in keys], _LOOKUP_SECONDS)
        return {key: Committed(entry.offset, entry.metadata or "") for key, entry in found.items()}

    def _starts(self, partitions: list[Partition]) -> dict[Partition, Committed]:
        """The broker holds its answer back while a former owner's transaction is open."""
        found = self._committed([each[:2] for each in partitions])
        fresh = [each for each in partitions if each[:2] not in found]
        first = self._reader.topology.first_offsets(fresh, Deadline(_LOOKUP_SECONDS))
        return {each: Committed(first[each], "") if each in first else found[each[:2]] for each in partitions}
