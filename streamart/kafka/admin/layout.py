"""What a group's topics must look like."""

from collections.abc import Iterator
from typing import NamedTuple

from streamart.log.topics import Topics

# Room for an assignment, or for a dead letter's headers, beside all that the input record held.
RECORD_MARGIN = 16 * 1024

_MODEL_REQUIRED = {
    "cleanup.policy": "delete",
    "retention.ms": "-1",
    "retention.bytes": "-1",
    "unclean.leader.election.enable": "false",
}
# Trimming frees disk only a whole segment at a time.
_MODEL_SEGMENT_BYTES = 32 * 2**20
_TIMESTAMP_LIMITS = ("message.timestamp.before.max.ms", "message.timestamp.after.max.ms")
_WEEK_MS = 7 * 24 * 3600 * 1000


class TopicInfo(NamedTuple):
    id: str
    partitions: int


class Blueprint(NamedTuple):
    partitions: int
    configs: dict[str, str]


def model_blueprints(topics: Topics) -> dict[str, Blueprint]:
    blueprint = Blueprint(1, {**_MODEL_REQUIRED, "segment.bytes": str(_MODEL_SEGMENT_BYTES)})
    return {topics.journal: blueprint, topics.snapshots: blueprint}


def result_blueprints(
    topics: Topics, input_partitions: int, inputs: list[dict[str, str]]
) -> dict[str, Blueprint]:
    """`inputs` are the settings of the topics that are read.

    Results keep their input's timestamps, so they must take any, and not expire while the input lives.
    """
    # A broker's default may be compaction, which refuses records without a key.
    plain = {"cleanup.policy": "delete"}
    record_bytes = max((int(each["max.message.bytes"]) for each in inputs), default=0)
    kept = [int(each["retention.ms"]) if "delete" in each["cleanup.policy"] else -1 for each in inputs]
    roomy = {
        **plain,
        "max.message.bytes": str(min(record_bytes + RECORD_MARGIN, 2**31 - 1)),
        "retention.ms": str(-1 if -1 in kept else max([_WEEK_MS, *kept])),
        "message.timestamp.type": "CreateTime",
        # Older brokers have neither limit, and would refuse the names.
        **{name: str(2**63 - 1) for name in _TIMESTAMP_LIMITS if inputs and name in inputs[0]},
    }
    return {
        topics.dead_letters: Blueprint(1, roomy),
        topics.category_events: Blueprint(1, plain),
        **{name: Blueprint(input_partitions, roomy) for name in (topics.output, topics.gated) if name},
    }


def replication(brokers: int) -> tuple[int, int]:
    """Replicas, and how many of them must have a record. One broker may always be down, unless it is alone.

    >>> [replication(brokers) for brokers in (1, 2, 3, 9)]
    [(1, 1), (2, 1), (3, 2), (3, 2)]
    """
    replicas = min(brokers, 3)
    return replicas, max(replicas - 1, 1)


def model_topic_faults(name: str, partitions: int, configs: dict[str, str]) -> Iterator[str]:
    """Why this topic could lose or reorder part of a model."""
    if partitions != 1:
        yield (
            f"Topic {name} has {partitions} partitions but must have one; if it holds no model yet, "
            "delete it and a worker will create it."
        )
    wrong = {key: value for key, value in _MODEL_REQUIRED.items() if configs.get(key, value) != value}
    if wrong:
        found = ", ".join(f"{key}={configs[key]}" for key in wrong)
        wanted = ",".join(f"{key}={value}" for key, value in wrong.items())
        yield (
            f"Topic {name} could lose part of the model, as it has {found}; fix it with "
            f"`kafka-configs.sh --bootstrap-server HOST:PORT --alter --topic {name} --add-config {wanted}`."
        )
