"""`streamart offsets repair`: the way on after input was lost to retention, or its topic was made anew."""

from argparse import Namespace

import msgspec

from streamart.cli.group import readable_model, require_stopped
from streamart.cli.settings import Settings
from streamart.cli.terminal import complain, confirm, counted
from streamart.kafka.admin.admin import Admin
from streamart.log.interface import Committed
from streamart.model.fold import Model
from streamart.records.partition import Partition
from streamart.store.offset_metadata import OffsetMetadata, parse_metadata
from streamart.worker.ownership import belongs_to_old_topic


def run(settings: Settings, args: Namespace) -> int:
    group, repairs = settings.group_id, {}
    with Admin(settings.connection) as admin:
        require_stopped(admin, group)
        offsets, model = admin.group_offsets(group), readable_model(settings)
        topics = {topic for topic, *_ in (*offsets, *(model.progress if model else ()))}
        for topic, topic_id in sorted(admin.topic_ids(topics).items()):
            for number, (first, end) in sorted(admin.partition_bounds(topic).items()):
                partition = Partition(topic, number, topic_id)
                committed = offsets.get((topic, number), Committed(first, ""))
                if repair := _repair(partition, committed, first, end, model):
                    repairs[topic, number], why = repair
                    complain(f"  {partition} goes on at offset {repair[0].offset}, as {why}")
        if repairs:
            confirm(
                f"{counted(len(repairs), 'offset')} of group {group} will be set. The model stays.", args.yes
            )
            admin.set_group_offsets(group, repairs)
    print("Done. Start the workers." if repairs else f"The offsets of group {group} need no repair.")
    return 0


def _repair(
    partition: Partition, committed: Committed, first: int, end: int, model: Model | None
) -> tuple[Committed, str] | None:
    metadata = parse_metadata(committed.metadata)
    if belongs_to_old_topic(partition, metadata, model):
        if metadata:
            metadata = msgspec.structs.replace(metadata, topic_id=partition.topic_id)
        elif model:
            metadata = OffsetMetadata.of(model, model.outbox.published, partition.topic_id)
        return Committed(first, str(metadata)), "the topic was made anew"
    if committed.offset < first:
        return committed._replace(
            offset=first
        ), f"{counted(first - committed.offset, 'record')} aged out unread"
    if committed.offset > end:
        return committed._replace(offset=end), "the partition has become shorter"
    return None
