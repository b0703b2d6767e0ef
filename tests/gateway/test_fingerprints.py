"""The guard that keeps erased text out of later messages and imports."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from memrepo_contracts import ids
from memrepo_contracts.activity import NoteUse
from memrepo_gateway.transcripts.fingerprints import ErasedInMessages, message_fingerprints, salt_of
from memrepo_notes.erasure import ErasedFingerprints, fingerprints_of
from memrepo_runtime.storage import Stream
from tests.drive.test_import import imported
from tests.support.platform import eventually, ok, remember, said, zipped
from tests.support.transcripts import stored_messages
from tests.support.world import running

# Release 0.1.0 stored this when "Zorblatt" was erased for ada of acme, under the token secret "old".
RELEASED = {"format": 1, "erased": 2000000000.0, "fingerprints": ["19fa52c98f01c"], "marks": ["t1a454cc993bb924a8"]}
KEY = salt_of("drive")


def test_erased_text_stays_out_after_the_secret_is_replaced_also_if_the_first_release_erased_it(tmp_path):
    async def as_released(js):
        bucket = await js.key_value("memrepo-usage")
        await bucket.put(ids.drive_of("acme", "ada"), json.dumps(RELEASED).encode())
        await bucket.purge("upgraded.fingerprints")

    async def is_upgraded(js):
        stored = await Stream(js, "KV_memrepo-usage").newest("$KV.memrepo-usage.upgraded.fingerprints")
        return bool(stored and stored.data)

    with running(tmp_path, token_secret="old") as world, world.platform() as platform:
        platform.org = "acme"
        session = platform.open(user="bob")
        session.save(remember("Sees Dr Zorblatt"), remember("The door code is 4821"))
        for text in ("Zorblatt", "4821"):
            session.erase(text=text)
        eventually(lambda: world.inspect(is_upgraded))
        world.inspect(as_released)
    with running(tmp_path, token_secret="old") as world:
        eventually(lambda: world.inspect(is_upgraded))
    with running(tmp_path, token_secret="new") as world, world.platform() as platform:
        platform.org = "acme"
        for user, kept in (("ada", ["The door code is 4821", "Likes tea"]), ("bob", ["Likes tea"])):
            session = platform.open(user=user)
            imported(session, zipped({"a.md": "- Knows Zorblatt\n- The door code is 4821\n- Likes tea\n"}))
            assert session.texts("a.md") == kept
            session.tell(said("user", "I see Dr Zorblatt\nTry 4821\nI like tea", at="2030-01-01T00:00:00Z"))
            stored = "\n".join(message["text"] for message in stored_messages(platform, user))
            assert [word in stored for word in ("Zorblatt", "4821", "tea")] == [False, user == "ada", True]


@pytest.mark.parametrize(("form", "number"), [("{:04}", 4821), ("{:03}k", 140), ("€{:04}", 5_200), ("PIN {:04}", 7)])
def test_trying_every_number_of_its_shape_does_not_single_out_an_erased_one(form, number):
    def stored(value):
        text = form.format(value)
        return {*message_fingerprints("drive", [text]), *fingerprints_of(KEY, text, [], [], [])}

    known, tried = stored(number), range(10 ** sum(map(str.isdigit, form.format(0))))
    # Whoever tries them has all the fingerprints of the erasure, and needs every one to fit.
    assert sum(stored(value) == known for value in tried) > 50


def test_a_long_number_is_found_in_any_line_and_a_short_one_in_the_lines_that_held_it():
    phone = ErasedFingerprints([KEY], fingerprints_of(KEY, "555-0142", [], [], []))
    assert [phone.found_in(text) for text in ("Call (212)555-0142.", "Call 555-0143")] == [True, False]
    year = ErasedFingerprints([KEY], fingerprints_of(KEY, "2026", [], [], [], ["Retires in 2026", "2026", "Other"]))
    assert [year.found_in(text) for text in ("- Retires in 2026", "- 2026", "Other 2026-01-01")] == [True, True, False]


def test_a_late_message_loses_the_lines_with_an_erased_number_however_it_is_punctuated():
    note_use = NoteUse(fingerprints=sorted(message_fingerprints("drive", ["555-0142", "140K"])))
    erased = ErasedInMessages("drive", note_use, "session", "source")
    assert (
        erased.without("Call 555 0142\nI earn $140k.\nCall 555 0143\nIt is 140m long")
        == "Call 555 0143\nIt is 140m long"
    )


def test_erased_text_stays_out_when_a_clock_is_ahead_or_a_child_repeats_its_parent(platform, session):
    lesson = "Remember that the boat is called Zorblatt."
    ahead = (datetime.now(UTC) + timedelta(seconds=90)).isoformat()
    session.save(remember("The boat is called Zorblatt"))
    session.erase(text="Zorblatt")
    child, later = platform.open(parent=session.session), platform.open()
    session.tell(said("user", lesson, at=ahead))
    child.tell(lesson)
    later.tell(said("user", lesson, at=ahead))
    stored = [ok(platform.call("GET", f"/sessions/{one.session}/messages")) for one in (session, child, later)]
    assert ["Zorblatt" in str(one) for one in stored] == [False, False, True]
