"""`streamart model`: back up, restore or reset a group's model."""

import uuid
from argparse import Namespace

import msgspec

from streamart.cli.group import group_model, group_store, readable_model, require_stopped
from streamart.cli.saved import read_model, with_room, write_model
from streamart.cli.settings import Settings
from streamart.cli.terminal import confirm, counted
from streamart.kafka.admin import Admin
from streamart.model.fold import Model
from streamart.worker.log import Committed
from streamart.worker.stamp import NO_MODEL, read_stamp
from streamart.worker.startup import stamps_of


def run(settings: Settings, args: Namespace) -> int:
    if args.action == "backup":
        with group_model(settings) as follower:
            write_model(args.file, follower.model)
        print(f"Saved {counted(len(follower.model.categories), 'category')} in {args.file}")
    elif args.action == "restore":
        model = read_model(args.file, settings)
        _replace(settings, with_room(model, settings.spec(model.spec).max_categories), args.yes)
    else:
        _replace(settings, None, args.yes)
    return 0


def _replace(settings: Settings, model: Model | None, agreed: bool) -> None:
    """The offsets are stamped last: until then workers refuse to start, and the command can be repeated."""
    group, topics = settings.group_id, settings.topics
    with Admin(settings.connection) as admin:
        require_stopped(admin, group)
        offsets = admin.group_offsets(group)
        next_id = max((stamp.next_id for stamp in stamps_of(offsets.values())), default=0)
        old = "whatever is left of its model"
        if current := readable_model(settings):
            next_id = max(next_id, current.rule.next_id)
            old = f"its model of {counted(len(current.categories), 'category')}"
        new = f"one of {counted(len(model.categories), 'category')}" if model else "an empty one"
        confirm(f"Group {group} will lose {old} and get {new}. Its input offsets stay.", agreed)

        require_stopped(admin, group)
        admin.delete_topics([topics.journal, topics.snapshots])
        model_id = uuid.uuid4().hex if model else NO_MODEL
        if model:
            admin.prepare_model_topics(topics)
            with group_store(settings) as store:
                store.found(model_id, model.spec, next_id, model)
            next_id = model.rule.next_id
        cut = {"model": model_id, "position": 0, "next_id": next_id, "published": 0}
        restamped = {
            key: Committed(offset, str(msgspec.structs.replace(stamp, **cut)))
            for key, (offset, metadata) in offsets.items()
            if (stamp := read_stamp(metadata))
        }
        if restamped:
            admin.set_group_offsets(group, restamped)
    first_id = next_id if model or restamped else 0
    print(f"Done. Start the workers; new categories will count from {first_id}.")
