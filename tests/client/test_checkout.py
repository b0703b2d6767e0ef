"""The client's git checkout of a drive."""

import json
import os
import shutil

import httpx
import pytest

from memrepo_client import AsyncMemrepo, Memrepo, MemrepoError
from memrepo_gateway.auth.tokens import Tokens
from scripts.launch import KEY
from tests.support.platform import eventually, forget, git, ok, remember, write


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Set up a user with no git identity, and with every git setting that could get in the way."""
    home = tmp_path / "home"
    (home / "hooks").mkdir(parents=True)
    for name in ("pre-commit", "pre-push", "post-checkout"):
        (home / "hooks" / name).write_text("#!/bin/sh\nexit 1\n")
        (home / "hooks" / name).chmod(0o755)
    (home / "ignore").write_text("*.md\n")
    (home / "attributes").write_text("* text eol=crlf\n")
    (home / "config").write_text(
        f"[core]\nautocrlf=true\nhooksPath={home}/hooks\nexcludesFile={home}/ignore\nattributesFile={home}/attributes\n"
        f"[credential]\nhelper=store --file={home}/stored\n[user]\nuseConfigOnly=true\n[commit]\ngpgSign=true\n"
        "[push]\ngpgSign=true\n[pull]\nrebase=true\n[merge]\nverifySignatures=true\n[clone]\ndefaultRemoteName=up\n"
    )
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(home / "config"))
    return home


@pytest.fixture
def ada(memrepo, platform):
    return memrepo.open_session(platform.org, "ada", origin="user")


def code_of(work):
    with pytest.raises(MemrepoError) as caught:
        work()
    return caught.value.code


def test_a_stale_checkout_syncs_whatever_the_users_settings_and_the_token_is_nowhere(
    ada, session, tmp_path, monkeypatch
):
    spy = tmp_path / "bin/git"
    spy.parent.mkdir()
    spy.write_text(f'#!/bin/sh\necho "$@" >>{tmp_path}/argv\nexec {shutil.which("git")} "$@"\n')
    spy.chmod(0o755)
    monkeypatch.setenv("PATH", f"{spy.parent}{os.pathsep}{os.environ['PATH']}")
    session.save(write("n.md", "- Old\n- Kept\n"))
    checkout = ada.checkout(tmp_path / "sandbox/memory")
    session.save(remember("Theirs", path="n"), forget(session.id_of("Old", "n.md")))
    with (checkout.path / "n.md").open("a") as note:
        note.write("- Mine\n")
    (checkout.path / "new.md").write_bytes(b"- Windows\r\n")
    assert checkout.sync("--Learned two things").startswith("Updated memory: --Learned two things")
    assert sorted(session.texts("n.md")) == ["Kept", "Mine", "Theirs"]
    assert (checkout.path / "n.md").read_bytes().decode() == session.read("n.md")["content"]
    assert session.read("new.md")["content"] == "- Windows\r\n"
    assert not [file for file in tmp_path.rglob("*") if file.is_file() and ada.token.encode() in file.read_bytes()]

    monkeypatch.setenv("MEMREPO_TOKEN", ada.token)
    (checkout.path / "new.md").write_text("- By the agent's own git\n")
    git(checkout.path, "commit", "-am", "More")
    git(checkout.path, "push")
    git(checkout.path, "pull")
    assert session.texts("new.md") == ["By the agent's own git"]


async def test_a_sandbox_takes_up_its_checkout_again_but_not_anothers(server, platform, session, tmp_path):
    async with AsyncMemrepo(server.url, session.token) as sandbox:
        checkout = await sandbox.drive(session.drive).checkout(tmp_path / "memory")
        session.save(remember("Meanwhile"))
        assert await (await sandbox.drive(session.drive).checkout(checkout.path)).sync() == ""
        assert "Meanwhile" in (checkout.path / "MEMORY.md").read_text()
        with pytest.raises(MemrepoError, match="checkout of something else"):
            await sandbox.drive(platform.open(user="bob").drive).checkout(checkout.path)


def test_a_refused_change_stays_in_the_folder_and_syncs_once_it_is_mended(ada, session, tmp_path):
    checkout = ada.checkout(tmp_path / "memory")
    (checkout.path / "n.md").write_text("- Fine\n")
    (checkout.path / "link").symlink_to("n.md")
    assert code_of(checkout.sync) == "invalid"
    (checkout.path / "link").unlink()
    checkout.sync()
    assert session.texts("n.md") == ["Fine"]


def test_an_expired_token_is_renewed_for_git(platform, server, tmp_path):
    secret = (server.log.parent / "data/token-secret").read_text().strip()
    expired = []

    class ExpiresFirstToken(httpx.HTTPTransport):
        def handle_request(self, request):
            response = super().handle_request(request)
            if expired:
                return response
            opened = json.loads(response.read())
            expired.append(Tokens({}, [secret], 1, lambda: 0).issue(opened["session"])[0])
            return httpx.Response(response.status_code, json=opened | {"token": expired[0]})

    with httpx.Client(transport=ExpiresFirstToken()) as http:
        ada = Memrepo(server.url, KEY, http=http).open_session(platform.org, "ada", origin="user")
        assert ada.token == expired[0]
        assert (ada.checkout(tmp_path / "memory").path / "MEMORY.md").exists()


def test_a_read_only_an_ended_and_a_switched_off_session_cannot_push(memrepo, platform, session, ada, tmp_path):
    checkout = ada.checkout(tmp_path / "memory")
    (checkout.path / "n.md").write_text("- One\n")
    ada.set_access("read")
    assert code_of(checkout.sync) == "forbidden"
    ada.set_access("write")
    ok(platform.switch({"personal": False}, "ada"))
    eventually(lambda: session.get("/files").status_code == 403)
    assert code_of(checkout.sync) == code_of(lambda: ada.checkout(tmp_path / "second")) == "memory_off"
    ok(platform.switch({"personal": True}, "ada"))
    ada.end()
    assert code_of(checkout.sync) == "unauthenticated"
    assert session.paths() == ["MEMORY.md"]
