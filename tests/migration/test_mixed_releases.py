"""What keeps workers of different releases, and on different Pythons, from disagreeing."""

import sys
import unicodedata

import msgspec
import pytest

from streamart.errors import NewerFormatError
from streamart.migration.plan import plan
from streamart.model.curation import name_problem
from streamart.model.fold import Model, genesis_of
from streamart.model.journal import FOLD_VERSION, Migration, Tally, decode_record, encode_record
from streamart.model.snapshot import dump_model, load_model
from streamart.model.spec import Spec
from streamart.store.observer import StoreObserver
from streamart.store.snapshots import PREVIOUS_MODEL, Snapshots
from streamart.worker.job import Pace
from tests.worker.rig import Rig

ID = "ab" * 16


def test_a_name_is_judged_the_same_on_every_python():
    assert name_problem("disk \U0001fae8", FOLD_VERSION) is None  # new in Unicode 15, which 3.11 lacks
    for each in map(chr, range(sys.maxunicode + 1)):
        if unicodedata.category(each) in ("Cc", "Cs", "Co", "Zl", "Zp"):
            assert name_problem(f"a{each}", FOLD_VERSION)
        elif each.isprintable():
            assert name_problem(f"a{each}", FOLD_VERSION) is None


def test_a_setting_that_is_new_and_unused_is_not_stored():
    assert "keep" not in Spec(format="text").stored() and "mask" in Spec(format="text").stored()
    assert Spec.from_stored(Spec(format="text", keep=("a",)).stored()).keep == ("a",)


def test_a_model_remembers_its_fold():
    genesis = msgspec.structs.replace(genesis_of(Spec()), fold_version=1)
    assert load_model(dump_model(Model.begin(ID, genesis))).fold_version == 1


@pytest.mark.parametrize("body", [{"type": "prophecy"}, {"type": "tally", "sources": []}])
def test_an_unknown_record_or_field_is_from_a_later_release(body):
    with pytest.raises(NewerFormatError, match="upgrade streamart"):
        decode_record(encode_record(ID, body))
    assert decode_record(encode_record(ID, Tally(accepted=1))) == (ID, Tally(accepted=1))


@pytest.mark.parametrize(
    ("settings", "fold", "encoder"),
    [({"colour": 1}, 2, 1), ({"format": "morse"}, 2, 1), ({}, 99, 1), ({}, 2, 99)],
)
def test_a_migration_by_a_later_release_stops_a_worker_in_one_sentence(settings, fold, encoder):
    rig = Rig()
    rig.drain(worker := rig.worker())
    rig.append(worker, Migration(0, rig.spec.stored() | settings, fold, encoder, 0))
    with pytest.raises(NewerFormatError, match="upgrade streamart"):
        rig.drain(worker)


def test_the_model_from_before_a_migration_outlasts_trims_for_thirty_days(monkeypatch):
    rig, pace = Rig(format="text", width=1024), Pace(snapshot_seconds=0, snapshot_records=1)
    rig.send([b"Disk 1 is full"])
    rig.drain(worker := rig.worker(pace=pace))
    before, snapshots = dump_model(worker.follower.model), Snapshots(rig.snapshots, StoreObserver())
    worker.follower.migrate(plan(worker.follower.model, rig.spec))
    for days, kept in ((30, before), (0, None)):
        monkeypatch.setattr("streamart.store.snapshots.PREVIOUS_MODEL_DAYS", days)
        end = snapshots.end()
        for _ in range(5):
            rig.send([b"Disk 2 is full"])
            rig.drain(worker)
        assert rig.snapshots.bounds()[0] >= end and snapshots.aside(PREVIOUS_MODEL) == kept
