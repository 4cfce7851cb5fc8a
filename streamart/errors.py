"""Failures that a user can act on. The command line prints them as one sentence."""


class StreamartError(Exception):
    """The message names the cause and, where there is one, the way out."""

    exit_status = 1


class SettingsError(StreamartError, ValueError):
    """A setting is invalid, or contradicts the model it is used with."""

    exit_status = 2


class DamagedError(StreamartError, ValueError):
    """Stored bytes are cut short or fail their checksum."""


class NewerFormatError(StreamartError, ValueError):
    """Stored bytes were written by a later release."""


class Interrupted(Exception):
    """A call to Kafka failed in a way that may heal. Whether a write took effect is unknown."""
