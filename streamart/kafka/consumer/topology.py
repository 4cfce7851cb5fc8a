"""Where partitions are, and whether each topic is still the one that it was at the start."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple
from uuid import UUID

from kafka import TopicPartition, errors
from kafka.protocol.consumer import FetchRequest, ListOffsetsRequest, OffsetSpec

from streamart.errors import Interrupted, StreamartError
from streamart.kafka.client.background import Deadline
from streamart.kafka.client.failures import FETCH_VERSION, translated
from streamart.kafka.client.internals import Wire
from streamart.records.partition import Partition

# A broker may be a little late to hear of a topic.
_MISSING_SECONDS = 3.0
_RETRY_SECONDS = 0.05


class Watched(NamedTuple):
    topic_id: str
    way_out: str


class Topology:
    def __init__(self, wire: Wire, topics: Mapping[str, Watched], on_update: Callable[[], None]) -> None:
        self.failure: StreamartError | None = None
        self._wire, self._cluster, self._topics, self._on_update = wire, wire.cluster, topics, on_update
        self._uuids = {watched.topic_id: UUID(watched.topic_id) for watched in topics.values()}
        self._missing_since: dict[str, float] = {}

    def watch(self) -> None:
        self._cluster.add_listener(self._updated)
        self._cluster.set_topics(self._topics)

    def _updated(self, cluster: Any) -> None:
        now = time.monotonic()
        for name, (topic_id, way_out) in self._topics.items():
            cluster.add_topic(name)  # a group's leader replaces the list when members' topics differ
            found = cluster.topic_id(name)
            if found is not None:
                self._missing_since.pop(name, None)
                if str(found) != topic_id:
                    self.failure = StreamartError(f"Topic {name} was deleted and made anew. {way_out}")
            elif name in cluster.unauthorized_topics:
                self.failure = StreamartError(f"This user no longer has any right on topic {name}.")
            elif now - self._missing_since.setdefault(name, now) > _MISSING_SECONDS:
                self.failure = StreamartError(f"Topic {name} was deleted. {way_out}")
        self._on_update()

    def refresh(self) -> None:
        self._cluster.request_update()

    def leader(self, partition: Partition) -> int | None:
        node: int | None = self._cluster.leader_for_partition(TopicPartition(*partition[:2]))
        return None if node == -1 else node

    def _epoch(self, partition: Partition) -> int:
        """With it, a leader that has been replaced refuses to answer."""
        epoch: int | None = self._cluster.leader_epoch_for_partition(TopicPartition(*partition[:2]))
        return -1 if epoch is None else epoch

    def fetch_request(self, offsets: Mapping[Partition, int], max_bytes: int, **fields: int) -> FetchRequest:
        """The broker fills the response in the order of `offsets`."""
        topics: list[Any] = []
        for partition, offset in offsets.items():
            if not topics or topics[-1].topic != partition.topic:
                topic_id = self._uuids[partition.topic_id]
                topics.append(
                    FetchRequest.FetchTopic(topic=partition.topic, topic_id=topic_id, partitions=[])
                )
            topics[-1].partitions.append(
                (partition.number, self._epoch(partition), offset, -1, -1, max_bytes)
            )
        versions = {"min_version": FETCH_VERSION, "max_version": FETCH_VERSION}
        return FetchRequest(
            topics=topics, forgotten_topics_data=[], min_bytes=1, max_bytes=max_bytes, **fields, **versions
        )

    def first_offsets(self, partitions: Iterable[Partition], deadline: Deadline) -> dict[Partition, int]:
        return self._list_offsets(list(partitions), OffsetSpec.EARLIEST, deadline)

    def bounds(self, partition: Partition, deadline: Deadline) -> tuple[int, int]:
        first = self.first_offsets([partition], deadline)
        return first[partition], self._list_offsets([partition], OffsetSpec.LATEST, deadline)[partition]

    def _list_offsets(
        self, partitions: list[Partition], which: int, deadline: Deadline
    ) -> dict[Partition, int]:
        topics = ", ".join(sorted({partition.topic for partition in partitions}))
        while True:
            if self.failure:
                raise self.failure
            try:
                with translated(f"reading the offsets of topic {topics}", "Describe", topics):
                    return self._ask_leaders(partitions, which, deadline)
            except Interrupted:
                self.refresh()
                if deadline.left < 2 * _RETRY_SECONDS:
                    raise
                time.sleep(_RETRY_SECONDS)

    def _ask_leaders(
        self, partitions: list[Partition], which: int, deadline: Deadline
    ) -> dict[Partition, int]:
        wanted: dict[int, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
        for partition in partitions:
            if (node := self.leader(partition)) is None:
                raise errors.LeaderNotAvailableError(str(partition))
            wanted[node][partition.topic].append(
                ListOffsetsRequest.ListOffsetsTopic.ListOffsetsPartition(
                    partition_index=partition.number,
                    current_leader_epoch=self._epoch(partition),
                    timestamp=which,
                )
            )
        asked = [
            self._wire.ask(node, ListOffsetsRequest(topics=list(each.items())))
            for node, each in wanted.items()
        ]
        found = {}
        for answer in asked:
            try:
                response = answer.result(deadline.left)
            except TimeoutError:
                raise errors.KafkaTimeoutError("the partition's leader did not answer in time") from None
            for topic in response.topics:
                for entry in topic.partitions:
                    if entry.error_code:
                        raise errors.for_code(entry.error_code)(topic.name)
                    found[topic.name, entry.partition_index] = entry.offset
        return {partition: found[partition[:2]] for partition in partitions}
