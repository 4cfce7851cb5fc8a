"""`streamart offsets repair`: the way on after input was lost to retention, or its topic was made anew."""

from argparse import Namespace

import msgspec

from streamart.cli.group import require_stopped
from streamart.cli.settings import Settings
from streamart.cli.terminal import complain, confirm, counted
from streamart.kafka.admin import Admin
from streamart.worker.log import Committed
from streamart.worker.stamp import read_stamp


def run(settings: Settings, args: Namespace) -> int:
    group = settings.group_id
    with Admin(settings.connection) as admin:
        require_stopped(admin, group)
        offsets = admin.group_offsets(group)
        topic_ids = admin.topic_ids({topic for topic, _ in offsets})
        bounds = {topic: admin.partition_bounds(topic) for topic in topic_ids}
        repairs = {}
        for (topic, number), (offset, metadata) in sorted(offsets.items()):
            if number not in bounds.get(topic, {}):
                continue
            (first, end), stamp = bounds[topic][number], read_stamp(metadata)
            if stamp and stamp.topic_id != topic_ids[topic]:
                metadata = str(msgspec.structs.replace(stamp, topic_id=topic_ids[topic]))
                moved, why = first, "the topic was made anew"
            elif offset < first:
                moved, why = first, f"{counted(first - offset, 'record')} aged out unread"
            elif offset > end:
                moved, why = end, "the partition has become shorter"
            else:
                continue
            complain(f"  {topic}[{number}]: from offset {offset} to {moved}, as {why}")
            repairs[topic, number] = Committed(moved, metadata)
        if repairs:
            confirm(
                f"{counted(len(repairs), 'offset')} of group {group} will move. The model stays.", args.yes
            )
            admin.set_group_offsets(group, repairs)
    print("Done. Start the workers." if repairs else f"The offsets of group {group} need no repair.")
    return 0
