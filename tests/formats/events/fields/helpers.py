import json

import numpy as np

from streamart.engine.rules.registry import make_rule
from streamart.formats.events.fields.decoder import FieldsDecoder
from streamart.model.spec import Spec
from streamart.records.columns import Records, Spans


def as_bytes(event):
    return json.dumps(event).encode() if isinstance(event, dict) else event


def decoder(**settings):
    return FieldsDecoder(Spec(format="json", **settings))


def decode(events, **settings):
    return decoder(**settings).decode(Records.of(Spans.of([as_bytes(event) for event in events])))


def bit_sets(words):
    return [set(np.flatnonzero(row).tolist()) for row in np.unpackbits(words.view(np.uint8), axis=1)]


def bits(event, **settings):
    events = decode([event], **settings)
    assert not events.rejected
    return bit_sets(events.bits)[0]


def categories(events, **settings):
    spec = Spec(format="json", **settings)
    decoded = decode(events, **settings)
    assert not decoded.rejected
    return make_rule(spec.learning, spec.width, spec.vigilance).learn(decoded.bits).category.tolist()
