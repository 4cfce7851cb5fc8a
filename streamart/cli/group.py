"""A running group's model, as the command line reaches it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from streamart.cli.settings import Settings
from streamart.cli.terminal import counted
from streamart.errors import StreamartError
from streamart.kafka.admin.admin import Admin
from streamart.kafka.model_topic import KafkaModelTopic
from streamart.model.fold import Model
from streamart.store.follower import Follower, follow
from streamart.store.recovery import Store
from streamart.store.snapshots import Snapshots
from streamart.worker.observer import Observer


@contextmanager
def group_store(settings: Settings) -> Iterator[Store]:
    connection, topics = settings.connection, settings.topics
    with (
        closing(KafkaModelTopic(connection, topics.journal)) as journal,
        closing(KafkaModelTopic(connection, topics.snapshots)) as snapshots,
    ):
        yield Store(journal, Snapshots(snapshots, Observer()))


@contextmanager
def group_model(settings: Settings) -> Iterator[Follower]:
    missing = StreamartError(
        f"Group {settings.group_id} has no model at {settings.bootstrap_servers}: "
        "check --group-id, or name a saved model with --model."
    )
    with Admin(settings.connection) as admin:
        if not admin.topic_ids([settings.topics.journal]):
            raise missing
    with group_store(settings) as store:
        if (follower := follow(store, Observer())) is None:
            raise missing
        yield follower


def readable_model(settings: Settings) -> Model | None:
    """For repairs, which must work on a group whose model is lost."""
    with suppress(StreamartError), group_model(settings) as follower:
        return follower.model
    return None


def require_stopped(admin: Admin, group: str) -> None:
    if members := admin.group_members(group):
        raise StreamartError(
            f"Group {group} still has {counted(members, 'worker')}. Stop them first; "
            "one that was killed leaves the group after a few seconds."
        )
