"""How instances share out the partitions."""

import time

from hypothesis import given
from hypothesis import strategies as st

from memrepo_contracts import ids
from memrepo_drive.partitions.leases import Leases
from memrepo_notes.markdown.blocks import key_of
from tests.support.platform import write
from tests.support.world import running


@given(st.lists(st.tuples(st.sampled_from("abcde"), st.booleans())))
def test_no_instance_takes_from_another_and_the_shares_even_out(events):
    leases = Leases()
    for instance, dies in events:
        before, leases = leases, leases.without({instance}) if dies else leases.renewed(instance, 1)
        assert all(leases.held_by(other) == before.held_by(other) for other in set("abcde") - {instance})
    instances = sorted({*leases.beats, "a"})
    for instance in instances * 3:
        leases = leases.renewed(instance, 2)
    shares = [len(leases.held_by(instance)) for instance in instances]
    assert sum(shares) == ids.PARTITIONS
    assert max(shares) - min(shares) <= 1


def test_the_hashes_that_stored_data_is_filed_under_never_change():
    drive = ids.drive_of("acme", "ada")
    assert (drive, ids.partition_of(drive)) == ("zplyggxwp3nccpozexy4kkeydqnjwjjncyml", 37)
    assert key_of("Prefers bun") == "e12aabf55730b76c"


def test_a_large_write_is_saved_though_collecting_garbage_outlasts_the_lease(tmp_path, monkeypatch):
    monkeypatch.setattr("gc.collect", lambda: time.sleep(1))
    with running(tmp_path, lease_seconds=1) as world, world.platform() as platform:
        assert platform.open().save(write("large.md", "Text\n" * 40_000))["changed"]
