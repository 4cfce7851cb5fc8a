"""What released versions have stored. These samples are never rewritten: a new format adds a folder."""

import json
from base64 import b64decode
from pathlib import Path

import numpy as np
import pytest

from streamart.engine.arrays import NO_LABEL
from streamart.log.memory import MemoryModelTopic
from streamart.model.snapshot import fingerprint, load_model
from streamart.store.follower import follow
from streamart.store.offset_metadata import parse_metadata
from streamart.store.recovery import Store
from streamart.store.snapshots import Snapshots
from streamart.worker.observer import Observer

SAMPLES = sorted(Path(__file__).with_name("stored").glob("*/*.json"))


def model_topic(records):
    filled = MemoryModelTopic("a sample")
    for record in records:
        filled.append(b64decode(record))
    return filled


def folded(journal, snapshots):
    return follow(Store(journal, Snapshots(snapshots, Observer())), Observer()).model


def test_every_rule_has_a_sample():
    assert {path.stem for path in SAMPLES} == {"stable", "classic", "damped"}


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_the_journal_a_snapshot_and_a_checkpoint_all_give_the_model_that_was_stored(path):
    sample = json.loads(path.read_text())
    trimmed = model_topic(sample["journal"])
    trimmed.trim(2)  # so that only a snapshot can lead up to it
    models = [
        folded(model_topic(sample["journal"]), model_topic([])),
        folded(trimmed, model_topic(sample["snapshots"])),
        load_model(path.with_suffix(".checkpoint").read_bytes()),
    ]
    probes = np.frombuffer(bytearray.fromhex("".join(sample["probes"])), np.uint64).reshape(-1, 1)
    for model in models:
        assert sample["expected"] == {
            "ids": model.categories.ids.tolist(),
            "counts": model.categories.events.tolist(),
            "answers": model.curation.resolve(model.rule.match(probes).category).tolist(),
            "scores": model.gate.run(probes, np.full(len(probes), NO_LABEL, np.int8))[0].tolist(),
            "names": {tag.name: category for category, tag in model.curation.tags.items() if tag.name},
            "kept": sum(len(progress.kept()) for progress in model.progress.values()),
        }
        assert parse_metadata(sample["stamp"]).model == model.id
    assert len({fingerprint(model) for model in models}) == 1
