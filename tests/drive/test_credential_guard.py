"""Saves that contain a credential are refused, and the refusal never repeats it."""

import base64

import pytest

from scripts.launch import KEY
from tests.support.platform import ok, refused, remember, write
from tests.support.world import running

TOKEN = "ghp_" + "a1B2" * 9


@pytest.mark.parametrize(
    ("change", "more", "told"),
    [
        (remember(f"The key is {TOKEN}."), {}, "text of change 2 holds a credential (GitHub token, line 1)"),
        (remember("The staging password is\nhunter2!x"), {}, "password"),
        (remember("My card number is 4111 1111 1111 1111"), {}, "(card number, line 1)"),
        (remember("Fine", section=TOKEN), {}, "section"),
        (remember("Fine", path=f"../{TOKEN}"), {}, "path"),
        (remember("Fine"), {"message": f"Rotate\n{TOKEN}"}, "message holds a credential (GitHub token, line 2)"),
        ({"op": "revise", "entry": "none", "text": f"({TOKEN})"}, {}, "text"),
        ({"op": "move", "path": "a.md", "to": f"{TOKEN}.md"}, {}, "path"),
        (write("b.md", f"a\n\n{TOKEN}\n"), {}, "line 3"),
        (write("b.md", f"a\r\r{TOKEN}\r"), {}, "line 3"),
        (write("b.md", base64.b64encode(f"- {TOKEN}".encode("utf-16")).decode(), encoding="base64"), {}, "content"),
        (write("b.md", base64.b64encode(f"- {TOKEN}".encode("utf-16-be")).decode(), encoding="base64"), {}, "content"),
        (write("b.bin", base64.b64encode(b"\0\xff%s\0" % TOKEN.encode()).decode(), encoding="base64"), {}, "content"),
    ],
)
def test_a_credential_is_refused_by_its_kind_and_line_with_all_of_its_save(session, change, more, told):
    detail = refused(session.saving(write("a.md", ""), change, **more), 422, "secret_detected")["detail"]
    assert (told in detail, TOKEN in detail, "hunter2" in detail, session.history()) == (True, False, False, [])


def test_our_own_tokens_are_refused_and_what_only_looks_like_one_is_not(session):
    refused(session.saving(remember(f"Use {session.token}, it works")), 422, "secret_detected")
    harmless = [f"Fixed in {session.revision}", "The password is in the vault", "Send $GITHUB_TOKEN as the token"]
    session.save(*map(remember, harmless))
    assert session.texts() == harmless


def test_a_sessions_link_is_stamped_without_its_credential(platform):
    session = platform.open(url=f"https://agents.example/s/1?token={TOKEN}")
    session.save(remember("Fine"))
    assert TOKEN not in session.read()["content"] + session.source


def test_an_external_id_is_stored_without_its_credential_and_still_resumes(platform):
    session = platform.open(external_id=f"run {TOKEN}")
    assert ok(platform.call("GET", f"/sessions/{session.session}"))["external_id"] == "run [redacted GitHub token]"
    assert platform.open(external_id=f"run {TOKEN}").session == session.session
    assert platform.open(external_id=f"run {TOKEN.replace('a', 'b')}").session != session.session


def test_an_operators_patterns_and_keys_are_refused_unless_the_guard_is_off(tmp_path):
    key = "our (own) form+of.key"
    with running(
        tmp_path / "more", credential_patterns="acme-[0-9]{6}\n\nother-[a-z]+", api_key=f"{KEY}, {key}"
    ) as world:
        session = world.platform().open()
        refused(session.saving(remember("It is acme-123456")), 422, "secret_detected")
        assert "platform key" in refused(session.saving(remember(f"Use {key}.")), 422, "secret_detected")["detail"]
        session.save(remember(f"Short enough to be guessed: {KEY}"))
    with running(tmp_path / "off", credential_guard=False) as world:
        ok(world.platform().open().saving(remember(TOKEN)))
