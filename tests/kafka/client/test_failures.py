import pytest
from kafka import errors

from streamart.errors import Interrupted, StreamartError
from streamart.kafka.client.failures import translated


def quoting(error):
    return errors.KafkaError(f"Cannot execute transactional method because we are in an error state: {error}")


@pytest.mark.parametrize(
    "error",
    [
        errors.KafkaTimeoutError("no answer"),
        errors.KafkaConnectionError("Handshake failed: EOF occurred in violation of protocol"),
        errors.NotLeaderForPartitionError(),
        errors.NotEnoughReplicasError(),
        errors.RebalanceInProgressError(),
        errors.CommitFailedError(),
        errors.ProducerFencedError(),
        quoting(errors.InvalidProducerEpochError()),
        errors.KafkaError("Failed to send any pending batch"),
    ],
    ids=repr,
)
def test_what_may_heal_is_an_interruption(error):
    with pytest.raises(Interrupted, match="while committing"), translated("committing"):
        raise error


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (errors.TopicAuthorizationFailedError({"b", "a"}), "the right Write on topic a, b."),
        (quoting(errors.TopicAuthorizationFailedError({"out"})), "the right Write on topic out."),
        (errors.GroupAuthorizationFailedError("logs"), "the right Read on group logs."),
        (quoting(errors.TransactionalIdAuthorizationFailedError()), "Write on the transactional ids"),
        (quoting(errors.InvalidTransactionTimeoutError()), "transaction.max.timeout.ms"),
        (errors.FencedInstanceIdError(), "another worker has the same"),
        (errors.PolicyViolationError("too few\nreplicas"), "too few replicas."),
    ],
    ids=repr,
)
def test_what_will_not_heal_is_one_sentence(error, words):
    with pytest.raises(StreamartError) as refusal, translated("committing", "Write"):
        raise error
    assert words in str(refusal.value)


def test_a_bug_is_not_mistaken_for_a_kafka_failure():
    with pytest.raises(KeyError), translated("committing"):
        raise KeyError
