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
# Trimming frees disk only a whole segment at a time. Confluent Cloud allows none smaller.
_MODEL_SEGMENT_BYTES = 50 * 2**20
MOST_REPLICAS = 3
PAST_LIMIT, FUTURE_LIMIT = "message.timestamp.before.max.ms", "message.timestamp.after.max.ms"
EITHER_LIMIT = "message.timestamp.difference.max.ms"  # before Kafka 3.6, the only one
_WEEK_MS = 7 * 24 * 3600 * 1000


class TopicInfo(NamedTuple):
    id: str
    partitions: int
    replicas: int  # of its first partition
    brokers: frozenset[int]  # that hold a replica, whether they are up or not


class Blueprint(NamedTuple):
    partitions: int
    configs: dict[str, str]  # wishes: one that the cluster refuses is left out
    holds_model: bool = False  # then what is granted must keep it safe


def model_blueprints(topics: Topics) -> dict[str, Blueprint]:
    blueprint = Blueprint(
        1, {**_MODEL_REQUIRED, "segment.bytes": str(_MODEL_SEGMENT_BYTES)}, holds_model=True
    )
    return {topics.journal: blueprint, topics.snapshots: blueprint}


def result_blueprints(
    topics: Topics, input_partitions: int, inputs: list[dict[str, str]]
) -> dict[str, Blueprint]:
    """`inputs` are the settings of the topics that are read.

    So that results can keep their input's timestamps, their topics take any and last as long as the input.
    """
    # A broker's default may be compaction, which refuses records without a key.
    plain = {"cleanup.policy": "delete"}
    record_bytes = max((int(each["max.message.bytes"]) for each in inputs), default=0)
    kept = [int(each["retention.ms"]) if "delete" in each["cleanup.policy"] else -1 for each in inputs]
    limits = (PAST_LIMIT, FUTURE_LIMIT) if any(PAST_LIMIT in each for each in inputs) else (EITHER_LIMIT,)
    roomy = {
        **plain,
        "max.message.bytes": str(min(record_bytes + RECORD_MARGIN, 2**31 - 1)),
        "retention.ms": str(-1 if -1 in kept else max([_WEEK_MS, *kept])),
        "message.timestamp.type": "CreateTime",
        **dict.fromkeys(limits, str(2**63 - 1)),
    }
    return {
        topics.dead_letters: Blueprint(1, roomy),
        topics.category_events: Blueprint(1, plain),
        **{name: Blueprint(input_partitions, roomy) for name in (topics.output, topics.gated) if name},
    }


def in_sync_for(replicas: int) -> int:
    """How many must have a record. One broker may always be down, unless it is alone.

    >>> [in_sync_for(replicas) for replicas in (1, 2, 3, 5)]
    [1, 1, 2, 2]
    """
    return max(min(replicas, MOST_REPLICAS) - 1, 1)


def replication_fault(name: str, replicas: int, brokers: int, configs: dict[str, str]) -> str | None:
    """Why one broker's failure could lose acknowledged records, where the cluster could prevent that."""
    if replicas < (possible := min(brokers, MOST_REPLICAS)):
        return (
            f"Topic {name} is kept on {replicas} of {brokers} brokers; raise its replicas to {possible} with "
            f"`kafka-reassign-partitions.sh`, and its min.insync.replicas to {in_sync_for(possible)}."
        )
    wanted = in_sync_for(replicas)
    if (found := int(configs.get("min.insync.replicas", wanted))) < wanted:
        return _could_lose(name, {"min.insync.replicas": str(found)}, {"min.insync.replicas": str(wanted)})
    return None


def _could_lose(name: str, configs: dict[str, str], wanted: dict[str, str]) -> str:
    found = ", ".join(f"{key}={configs[key]}" for key in wanted)
    fix = ",".join(f"{key}={value}" for key, value in wanted.items())
    return (
        f"Topic {name} could lose part of the model, as it has {found}; fix it with "
        f"`kafka-configs.sh --bootstrap-server HOST:PORT --alter --topic {name} --add-config {fix}`."
    )


def unmet_needs(configs: dict[str, str]) -> dict[str, str]:
    """The settings that a model topic needs and these lack. One that a cluster hides is its own affair."""
    return {key: value for key, value in _MODEL_REQUIRED.items() if configs.get(key, value) != value}


def model_topic_faults(name: str, partitions: int, configs: dict[str, str]) -> Iterator[str]:
    """Why this topic could lose or reorder part of a model."""
    if partitions != 1:
        yield (
            f"Topic {name} has {partitions} partitions but must have one; if it holds no model yet, "
            "delete it and a worker will create it."
        )
    if wanted := unmet_needs(configs):
        yield _could_lose(name, configs, wanted)
