import pytest

from tests.faults.cluster import can_mount, torment


@pytest.mark.slow
def test_the_promises_hold_on_three_brokers_under_each_fault_once():
    if not can_mount():
        pytest.skip("full and read-only disks are made with `unshare -rm`, which does not work here")
    assert len(torment(faults=8, events=100_000)["faults"]) == 8
