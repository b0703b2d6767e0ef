"""What is stored is filed under these, so a release that computed one differently would lose it."""

from memrepo_contracts import ids
from memrepo_contracts.messages import Actor
from memrepo_gateway.auth.caller import Caller
from memrepo_notes.markdown.blocks import key_of


def test_drives_and_entries_keep_their_names():
    assert ids.enterprise_key("globex") == "fr6ujydgijdn77in"
    assert ids.drive_of("acme", "ada") == "zplyggxwp3nccpozexy4kkeydqnjwjjncyml"
    assert ids.team_drive_of("acme", "support") == "zplyggxwp3nccpoz0phbrf4pswmte3mmljd2"
    assert ids.partition_of(ids.drive_of("acme", "ada")) == 37
    assert key_of("Likes tea") == "b849afb3bcc0231f"


def test_an_idempotency_key_finds_the_receipt_that_an_earlier_release_left():
    assert Caller(Actor(kind="platform")).operation("first") == "h7hpihuir2r23of64sqlhcco"
