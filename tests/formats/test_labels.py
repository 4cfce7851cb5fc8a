import random

import pytest

from streamart.engine.arrays import NO_LABEL
from streamart.formats.encoding import Encoding
from streamart.formats.labels import read_label, read_labels
from streamart.records.columns import Spans


@pytest.mark.parametrize(
    ("label", "values"),
    [
        (1, [1, 1.0, True, "1", "1.0", "True", " TRUE ", b"true"]),
        (0, [0, 0.0, False, "0", "false", b"0"]),
        (NO_LABEL, [None, "", " ", b""]),
    ],
)
def test_the_usual_spellings(label, values):
    assert [read_label(value, Encoding()) for value in values] == [label] * len(values)


@pytest.mark.parametrize("value", [2, -1, 0.5, "yes", b"\xff", [1], {}, "\x1b[2J" * 1000])
def test_anything_else_points_to_positive(value):
    cause, message = read_label(value, Encoding())
    assert cause == "label"
    assert "--positive" in message
    assert message.isprintable() and len(message) < 150


def test_named_values():
    values = ["Spam", "ham", "-", 3.0, ""]
    positive, negative = Encoding(positive=("spam", "3")), Encoding(negative=("-",))
    assert [read_label(value, positive) for value in values] == [1, 0, 0, 1, NO_LABEL]
    assert [read_label(value, negative) for value in values] == [1, 1, 0, 1, NO_LABEL]


def test_with_both_named_a_third_value_is_refused():
    both = Encoding(positive=("spam",), negative=("ham",))
    assert (read_label("spam", both), read_label("ham", both)) == (1, 0)
    assert read_label("eggs", both).cause == "label"


@pytest.mark.parametrize("encoding", [Encoding(), Encoding(positive=("17", "true"))])
def test_a_column_reads_as_its_values_do(encoding):
    rng = random.Random(1)
    values = [rng.choice([None, b"", b"0", b"TRUE", b"%d" % rng.randrange(5000)]) for _ in range(20_000)]
    labels, rejected = read_labels(Spans.of(values), encoding)
    assert [rejected.get(row, label) for row, label in enumerate(labels)] == [
        read_label(value, encoding) for value in values
    ]
    assert (labels[list(rejected)] == NO_LABEL).all()
