"""The one place that decides which of kafka-python's errors may heal, and words those that will not."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from kafka import errors

from streamart.errors import Interrupted, StreamartError

# The first version of Fetch that names topics by id, so that a broker cannot answer from a namesake.
FETCH_VERSION, NEEDED_VERSION = 13, "Kafka 3.1 or later"

_MAY_HEAL = (
    errors.InvalidTimestampError,  # the topic's limits are read again
    errors.RetriableError,
    errors.BrokerNotAvailableError,
    errors.UnknownBrokerIdError,
    errors.UnknownError,
    # The group moved on.
    errors.CommitFailedError,
    errors.IllegalGenerationError,
    errors.MemberIdRequiredError,
    errors.RebalanceInProgressError,
    errors.UnknownMemberIdError,
    # The transaction or the producer is spent; a new producer will do.
    errors.DuplicateSequenceNumberError,
    errors.IllegalStateError,
    errors.InvalidProducerEpochError,
    errors.InvalidProducerIdMappingError,
    errors.InvalidTxnStateError,
    errors.OperationNotAttemptedError,
    errors.OutOfOrderSequenceNumberError,
    errors.ProducerFencedError,
    errors.TransactionAbortableError,
    errors.TransactionAbortedError,
    errors.TransactionCoordinatorFencedError,
    errors.UnknownProducerIdError,
)

_REASONS = {
    errors.TransactionalIdAuthorizationFailedError: (
        "this user lacks the right Write on the transactional ids that start with the group id and a hyphen"
    ),
    errors.SaslAuthenticationFailedError: (
        "authentication failed; check sasl_mechanism, and the user and password, token or AWS credentials"
    ),
    errors.UnsupportedSaslMechanismError: "authentication failed, as the broker lacks this sasl_mechanism",
    errors.IllegalSaslStateError: (
        "authentication failed, as the broker expects no SASL on this port; check security_protocol"
    ),
    errors.FencedInstanceIdError: "another worker has the same group_instance_id; give each its own",
    errors.InconsistentGroupProtocolError: "another program uses this group; choose another --group-id",
    errors.InvalidSessionTimeoutError: (
        "the broker does not allow this session timeout; set -X session_timeout_ms between its "
        "group.min.session.timeout.ms and group.max.session.timeout.ms"
    ),
    errors.InvalidTransactionTimeoutError: (
        "the broker does not allow this transaction timeout; set -X transaction_timeout_ms below its "
        "transaction.max.timeout.ms"
    ),
    errors.IncompatibleBrokerVersion: f"streamart needs {NEEDED_VERSION}, and this broker is older",
    errors.InvalidRecordError: (
        "a topic does not take these records; if it is compacted and they have no key, "
        "set its cleanup.policy to delete"
    ),
    errors.InvalidTopicError: "a topic's name must be 1 to 249 letters, digits, dots, hyphens or underscores",
    errors.MessageSizeTooLargeError: "a record is larger than the topic's max.message.bytes",
}

# OpenSSL's words, which reach us only as text. A handshake that is merely cut off may heal.
_TLS_REASONS = {
    r"(Hostname|IP address) mismatch": "the broker's certificate is not for this host name",
    r"certificate verify failed: ([\w -]+\w)": "the certificate is not trusted ({}); check ssl_cafile",
    r"alert (certificate required|bad certificate|certificate \w+|unknown ca)": (
        "the broker wants a client certificate that it trusts ({}); check ssl_certfile and ssl_keyfile"
    ),
    r"alert (handshake failure|protocol version)": "the broker refused the handshake ({})",
    r"wrong version number": "this port does not speak TLS; check security_protocol",
}


class Unauthorized(StreamartError):
    """This user lacks a right on a topic."""


@contextmanager
def translated(doing: str, right: str = "Read or Write", topic: str = "") -> Iterator[None]:
    """Turn kafka-python's errors into `Interrupted` or `StreamartError`.

    `doing` follows the word "while", as in "reading the journal". Kafka's refusals never name the
    missing right, and not always the topic, so the caller says which `right` it uses on which `topic`.
    """
    try:
        yield
    except errors.KafkaError as error:
        raise _translate(error, doing, right, topic) from error


def refusal(right: str, resource: str) -> str:
    return f"this user lacks the right {right} on {resource}"


def _translate(error: Exception, doing: str, right: str, topic: str) -> Exception:
    text = " ".join(str(error).split())
    for pattern, reason in _TLS_REASONS.items():
        if found := re.search(pattern, text):
            return StreamartError(f"TLS failed while {doing}: {reason.format(*found.groups())}.")
    for kind in _kinds(error):
        if kind is errors.TopicAuthorizationFailedError:
            reason = refusal(right, f"topic {topic or _subject(text)}")
            return Unauthorized(f"Kafka refused while {doing}: {reason}.")
        if kind is errors.ClusterAuthorizationFailedError:
            # What a producer is told if it may write to no topic at all.
            reason = refusal("Write", f"topic {topic}" if topic else "any topic")
        elif kind is errors.GroupAuthorizationFailedError:
            reason = refusal("Read", f"group {_subject(text)}")
        elif issubclass(kind, _MAY_HEAL):
            continue
        else:
            reason = _REASONS.get(kind, text.rstrip("."))
        return StreamartError(f"Kafka refused while {doing}: {reason}.")
    return Interrupted(f"Kafka was interrupted while {doing}: {text.rstrip('.')}.")


def _kinds(error: Exception) -> list[type]:
    """The producer reports many errors as a plain KafkaError that only quotes the real ones."""
    if type(error) is not errors.KafkaError:
        return [type(error)]
    quoted = (getattr(errors, name, None) for name in re.findall(r"\w+Error\b", str(error)))
    return [kind for kind in quoted if kind and kind not in (errors.KafkaError, errors.NoError)]


def _subject(text: str) -> str:
    """The topics or the group that a refusal quotes, bare or as a set."""
    quoted = text.rpartition("AuthorizationFailedError")[2].lstrip(": ")
    return ", ".join(sorted(re.findall(r"'([^']+)'", quoted))) or quoted or "(not named by the broker)"
