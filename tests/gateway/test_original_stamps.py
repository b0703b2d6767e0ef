"""A platform that moves memory in can give an entry the date and the source that it had elsewhere."""

from datetime import UTC, date, datetime, timedelta

import pytest

from tests.support.platform import ok, refused, remember


def saving(session, **stamp):
    changes = [remember("Likes tea", **stamp), remember("Uses vim")]
    return session.platform.call("POST", f"/drives/{session.drive}/changes", {"changes": changes})


def test_the_entry_has_them_and_the_next_one_has_not(session):
    ok(saving(session, added="2024-07-20T23:30:00-07:00", source="https://old.example/m?a=[1];b"))
    old, new = session.read()["entries"]
    assert (old["added"], old["sources"]) == ("2024-07-20", ["https://old.example/m?a=[1];b"])
    assert (new["added"] > "2025", new["sources"]) == (True, [])


def test_an_entry_that_is_there_keeps_its_date_and_gains_the_source(session, memrepo):
    drive = memrepo.drive(session.drive)
    drive.remember("Likes tea", added=date(2023, 1, 2), source="crm:7")
    drive.remember("Likes tea", added=datetime(2024, 3, 4, tzinfo=UTC), source="crm:9")
    (entry,) = drive.read().entries
    assert (entry.added, entry.sources) == ("2023-01-02", ["crm:7", "crm:9"])


@pytest.mark.parametrize("stamp", [{"added": "2024-07-20"}, {"source": "https://agents.example/s/2"}])
def test_a_session_cannot_claim_them(session, stamp):
    refused(session.saving(remember("Likes tea", **stamp)), 403, "forbidden")


def test_bad_ones_are_refused(session):
    later = str(datetime.now(UTC).date() + timedelta(days=3))
    for stamp in ({"added": "01/02/2024"}, {"added": later}, {"source": "a\n- b"}, {"source": " "}):
        refused(saving(session, **stamp), 422, "invalid")
    refused(saving(session, source="https://old.example/?t=ghp_" + "a1B2" * 9), 422, "secret_detected")
    assert session.texts() == []
