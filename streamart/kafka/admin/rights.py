"""Which rights a worker needs, and whether this user has them. Asking changes nothing.

Kafka's own refusals name no right, and some would come only hours into a run, at the first trim.
"""

import uuid

from kafka import KafkaAdminClient, errors
from kafka.protocol.consumer import HeartbeatRequest
from kafka.protocol.producer import EndTxnRequest

from streamart.errors import StreamartError
from streamart.kafka.admin.session import Session
from streamart.kafka.client.failures import refusal
from streamart.log.topics import Topics


def topic_rights(topics: Topics) -> dict[str, tuple[str, ...]]:
    """Beside these, Create on each topic that is still missing. Read and Write imply Describe."""
    written = (topics.output, topics.gated, topics.dead_letters, topics.category_events)
    return {
        **dict.fromkeys(topics.subscribed, ("Read", "DescribeConfigs")),
        **dict.fromkeys(filter(None, written), ("Write", "DescribeConfigs")),
        **dict.fromkeys((topics.journal, topics.snapshots), ("Read", "Write", "Delete", "DescribeConfigs")),
    }


def lacking(client: KafkaAdminClient, topic: str, rights: tuple[str, ...]) -> list[str] | None:
    """Kafka answers for a missing topic too. None if this user may not even ask."""
    [found] = client.describe_topics([topic])
    if found["error_code"] == errors.TopicAuthorizationFailedError.errno:
        return None
    held = {right.replace("_", "") for right in found.get("authorized_operations") or ()}
    # A broker that describes a topic yet lists no right to do so does not report rights.
    return [right for right in rights if right.upper() not in held] if "DESCRIBE" in held else []


class Rights:
    """Each method raises a `StreamartError` that names the resource and what is missing."""

    def __init__(self, session: Session) -> None:
        self._session = session

    def require_for_worker(self, topics: Topics) -> None:
        for topic, rights in topic_rights(topics).items():
            self.require_on_topic(topic, *rights)
        self.require_on_group(topics.group)
        self.require_on_transactions(topics.group)

    def require_on_topic(self, topic: str, *rights: str) -> None:
        missing = self._session.call(
            f"looking up topic {topic}", lambda client: lacking(client, topic, rights)
        )
        if missing is None:
            raise StreamartError(
                f"Kafka refuses access: this user needs {' and '.join(rights)} on topic {topic}, "
                "but may not even see it."
            )
        if missing:
            raise _refused(" and ".join(missing), f"topic {topic}")

    def require_on_group(self, group: str) -> None:
        # Any broker checks the right first, and only then finds that there is no such member.
        request = HeartbeatRequest(group_id=group, generation_id=0, member_id=_unused_id(group))
        if self._session.ask(request).error_code == errors.GroupAuthorizationFailedError.errno:
            raise _refused("Read", f"group {group}")

    def require_on_transactions(self, group: str) -> None:
        request = EndTxnRequest(
            transactional_id=_unused_id(group), producer_id=0, producer_epoch=0, committed=False
        )
        if self._session.ask(request).error_code == errors.TransactionalIdAuthorizationFailedError.errno:
            raise _refused("Write", f"transactional ids with the prefix {group}-")


def _unused_id(group: str) -> str:
    return f"{group}-{uuid.uuid4().hex}"


def _refused(right: str, resource: str) -> StreamartError:
    return StreamartError(f"Kafka refuses access: {refusal(right, resource)}.")
