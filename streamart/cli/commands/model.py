"""`streamart model`: migrate, back up, restore or reset a model."""

import uuid
from argparse import Namespace
from contextlib import suppress

from streamart.cli.editing import opened
from streamart.cli.group import group_model, group_store, readable_model, require_stopped
from streamart.cli.regrouping import migrate
from streamart.cli.saved import read_model, with_room, write_model
from streamart.cli.settings import Settings
from streamart.cli.terminal import confirm, counted
from streamart.errors import StreamartError
from streamart.kafka.admin.admin import Admin
from streamart.kafka.admin.layout import model_blueprints
from streamart.log.clock import now_ms
from streamart.log.interface import Committed
from streamart.log.topics import Topics
from streamart.migration.succession import arrivals, succession
from streamart.model.fold import Model
from streamart.model.journal import Numbering
from streamart.model.outbox import CategoryEvent
from streamart.model.rebase import as_successor, shift_for
from streamart.model.snapshot import load_model
from streamart.store.offset_metadata import NO_MODEL, OffsetMetadata, furthest, metadata_of, parse_metadata
from streamart.store.snapshots import PREVIOUS_MODEL, PREVIOUS_MODEL_DAYS


def run(settings: Settings, args: Namespace) -> int:
    if args.action == "migrate":
        with opened(settings, args, changing=True) as target:
            done = migrate(target, settings, args)
        print(done)
    elif args.action == "backup":
        with group_model(settings) as follower:
            model = _previous(settings) if args.previous else follower.model
        write_model(args.file, model)
        print(f"Saved {counted(len(model.categories), 'category')} in {args.file}")
    elif args.action == "restore":
        model = read_model(args.file, settings)
        _replace(settings, with_room(model, settings.spec(model.spec).max_categories), args.yes)
    else:
        _replace(settings, None, args.yes)
    return 0


def _previous(settings: Settings) -> Model:
    with group_store(settings) as store:
        if (data := store.snapshots.aside(PREVIOUS_MODEL)) is None:
            raise StreamartError(
                f"Group {settings.group_id} has had no migration in the last {PREVIOUS_MODEL_DAYS} days."
            )
    return load_model(data)


def _replace(settings: Settings, model: Model | None, agreed: bool) -> None:
    """The offsets change last: until then workers refuse to start, and the command can be repeated."""
    group, topics, model_id = settings.group_id, settings.topics, uuid.uuid4().hex
    with Admin(settings.connection) as admin:
        require_stopped(admin, group)
        offsets, current = admin.group_offsets(group), readable_model(settings)
        if not (model or offsets or admin.topic_ids([topics.journal])):
            raise StreamartError(f"Group {group} has no model and no offsets: check --group-id.")
        recorded = metadata_of(offsets.values())
        numbering = furthest([each.numbering for each in (*recorded, current) if each], model_id)
        confirm(_consequences(group, current, model, numbering), agreed)

        require_stopped(admin, group)
        events = _events(settings, current, model, recorded, numbering)
        _clear_the_way(admin, topics, keep_records=model is not None, has_model=current is not None)
        admin.prepare_model_topics(topics)
        with group_store(settings) as store:
            if model:
                numbering = store.replace(model_id, numbering, as_successor(model, events))
            elif events:
                store.leave_farewell(events)
        owner = model_id if model else NO_MODEL
        rewritten = {
            key: Committed(offset, str(OffsetMetadata(owner, 0, numbering, 0, metadata.topic_id)))
            for key, (offset, text) in offsets.items()
            if (metadata := parse_metadata(text))
        }
        if rewritten:
            admin.set_group_offsets(group, rewritten)
    first_id = numbering.next_id if model or rewritten else 0
    print(f"Done. Start the workers; new categories will count from {first_id}.")


def _events(
    settings: Settings,
    current: Model | None,
    model: Model | None,
    recorded: list[OffsetMetadata],
    numbering: Numbering,
) -> list[CategoryEvent]:
    if current is None:
        with suppress(StreamartError), group_store(settings) as store:
            # After a reset that no worker has followed yet, the group has no category left.
            if store.journal.bounds()[1] == 0 and (farewell := store.farewell()):
                return farewell + arrivals(model, numbering, now_ms())
    source = current or model
    out = [each.published for each in recorded if source and each.model == source.id]
    return succession(current, model, numbering, max(out, default=0 if current else None), now_ms())


def _clear_the_way(admin: Admin, topics: Topics, keep_records: bool, has_model: bool) -> None:
    """A restore needs new topics only in place of those past mending. A new model must start at offset 0."""

    def in_the_way(name: str) -> bool:
        if faults := admin.model_topic_faults(name):
            if keep_records and has_model and admin.info(name).partitions == 1:
                raise StreamartError(f"Nothing was changed. {faults}")
            return True
        return not keep_records and any(end for _, end in admin.partition_bounds(name).values())

    existing = admin.topic_ids([topics.journal, topics.snapshots])
    if keep_records:  # first what is missing, which may be refused
        admin.create_topics(model_blueprints(topics), admin.brokers(topics))
    admin.discard_model_topics(topics, list(filter(in_the_way, existing)))


def _consequences(group: str, current: Model | None, model: Model | None, numbering: Numbering) -> str:
    old = (
        f"its model of {counted(len(current.categories), 'category')}"
        if current
        else "what is left of its model"
    )
    new = f"one of {counted(len(model.categories), 'category')}" if model else "an empty one"
    words = f"Group {group} will lose {old} and get {new}. Its input offsets stay."
    if model and (shift := shift_for(model, numbering)):
        words += f" The file is not a backup of this group, so its ids will be raised by {shift}."
    return words
