"""Mutated values, through the decoder and through a reference on the json module."""

import json
import os
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest

from streamart.engine.arrays import NO_LABEL
from streamart.engine.bits import set_bits
from streamart.formats.decoder import Rejection
from streamart.formats.encoding import Encoding
from streamart.formats.labels import read_label
from streamart.formats.vectors.vector import VectorDecoder
from streamart.records.columns import Records, Spans

SPLINTERS = [
    *(bytes([byte]) for byte in b'[]{}",:\\ \n\t\r\0\xff0019-.e'),
    *(b"[]", b"[ ]", b"[1]", b"null", b"true", b"NaN", b"9" * 19, b"9" * 25, "é".encode()),
    *(b'"indices":', b'"bits":', b'"indices":[],', b'"bits":null,', b'"id":{},', b'"x":{"indices":[0]},'),
]


def reference(value, width):
    """The set bits, id and label, or None."""
    try:
        text = value.decode().strip(" \t\r\n")
        parsed = text if re.fullmatch("[01]+", text) else json.loads(text, parse_constant=int)
    except ValueError:
        return None
    fields = parsed if isinstance(parsed, dict) else {"bits": parsed}
    bits, indices, name = fields.get("bits"), fields.get("indices"), fields.get("id")
    label = read_label(fields.get("label"), Encoding())
    if (bits is None) == (indices is None) or isinstance(name, bool | list | dict):
        return None
    if bits is not None:
        allowed = ["0", "1"] if isinstance(bits, str) else [0, 1]
        if not isinstance(bits, str | list) or len(bits) != width or any(bit not in allowed for bit in bits):
            return None
        indices = [position for position, bit in enumerate(bits) if int(bit)]
    if not isinstance(indices, list) or any(
        type(one) not in (int, float) or one not in range(width) for one in indices
    ):
        return None
    return None if isinstance(label, Rejection) else (sorted(set(indices)), name, label)


def random_value(rng, width):
    bits = [int(rng.random() < 0.3) for _ in range(width)]
    dense = rng.choice([bits, "".join(map(str, bits)), list(map(float, bits))])
    members = [
        rng.choice([("bits", dense), ("indices", [position for position in range(width) if bits[position]])]),
        *rng.sample(
            [("id", rng.choice(["a1", 'é"]', 17, 1.5, None])), ("x", [1, {"y": "["}])], rng.randrange(3)
        ),
        *rng.sample([("label", rng.choice([0, 1, True, "False", None, ""]))], rng.randrange(2)),
    ]
    rng.shuffle(members)
    content = dense if rng.random() < 0.2 else dict(members)
    separators = rng.choice([(",", ":"), (", ", ": ")])
    value = json.dumps(content, separators=separators, ensure_ascii=False).encode()
    if rng.random() < 0.5:
        value = value.strip(b'"')
    for _ in range(rng.choice([0, 1, 1, 2, 3])):
        at = rng.randrange(len(value) + 1)
        tail = b"" if rng.random() < 0.05 else value[at + rng.randrange(3) :]
        value = value[:at] + rng.choice([b"", rng.choice(SPLINTERS)]) + tail
    return value


def compare(seed, width, count):
    rng = random.Random(seed)
    values = [random_value(rng, width) for _ in range(count)]
    decoder = VectorDecoder(Encoding(width=width))
    together = decoder.decode(Records.of(Spans.of(values)))
    for row, value in enumerate(values):
        # Alone in its buffer, a value shows any read past its end.
        alone = [(decoder.decode(Records.of(Spans.of([value]))), 0)] if row % 4 == 0 else []
        expected = reference(value, width)
        for events, place in [(together, row), *alone]:
            bits, label = set_bits(events.bits[place]).tolist(), events.labels[place]
            if expected is None:
                assert place in events.rejected and (bits, label) == ([], NO_LABEL), value
            else:
                assert place not in events.rejected, value
                assert (bits, json.loads(events.ids[place] or "null"), label) == expected, value
    assert count / 5 < len(together.rejected) < count * 4 / 5


@pytest.mark.parametrize("width", [1, 3, 8, 67, 200])
def test_the_decoder_agrees_with_the_json_module(width):
    compare(width, width, 2000)


@pytest.mark.slow
def test_no_kernel_leaves_its_arrays(tmp_path):
    tests = Path(__file__).parents[2]
    files = [f"{__file__}::{test_the_decoder_agrees_with_the_json_module.__name__}"]
    files += [
        tests / name
        for name in ("records/test_headers.py", "formats/test_header_fields.py", "output/test_assignments.py")
    ]
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "pytest", "-qx", "-p", "no:cacheprovider", *files]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
