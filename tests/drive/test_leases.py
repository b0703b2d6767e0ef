"""How instances share out the partitions."""

from hypothesis import given
from hypothesis import strategies as st

from memrepo_contracts import ids
from memrepo_drive.partitions.leases import Leases
from memrepo_notes.markdown.blocks import key_of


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
