"""`serve` and its nats-server are killed with SIGKILL while 32 sessions save."""

import os
import shutil
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from glob import glob

import httpx
import pytest

from scripts.launch import serving
from tests.support.platform import Platform, eventually, forget, git, remember, write

SETTINGS = {"MEMREPO_SNAPSHOT_RECORDS": "2"}
SAVES = 8


def nats_pid(folder):
    return int((folder / "data" / "nats" / "pid").read_text())


def change(writer, number):
    """Half are new files, which a second application would refuse rather than hide."""
    text = f"Lesson {writer}x{number}"
    return write(f"{writer}/{number}.md", f"- {text}\n") if number % 2 else remember(text)


@pytest.mark.parametrize("cache", ["kept", "deleted"])
def test_every_acknowledged_save_is_there_exactly_once(tmp_path, cache):
    acknowledged = {}
    half_way = threading.Event()

    def save_all(writer):
        for number in range(SAVES):
            try:
                card = sessions[writer].save(change(writer, number), key=str(number))
            except httpx.TransportError:
                return
            assert acknowledged.setdefault((writer, number), card) == card
            if len(acknowledged) > 32 * SAVES // 3:
                half_way.set()

    with serving(tmp_path, SETTINGS) as server, Platform(server.url) as platform, ThreadPoolExecutor(32) as pool:
        sessions = [platform.open() for _ in range(32)]
        sessions[0].save(remember("Regret"), key="regret")
        stale = sessions[0].read()["content"]
        sessions[1].save(forget(sessions[1].id_of("Regret")))
        running = pool.map(save_all, range(32))
        assert half_way.wait(60)
        for pid in (nats_pid(tmp_path), server.child.pid):
            os.kill(pid, signal.SIGKILL)
        list(running)
        assert len(acknowledged) < 32 * SAVES
        if cache == "deleted":
            shutil.rmtree(tmp_path / "data" / "cache")

        with serving(tmp_path, SETTINGS, server.port):
            before = platform.clone(sessions[0].drive, tmp_path)
            assert {card["revision"] for card in acknowledged.values()} <= set(git(before, "rev-list", "main").split())
            list(pool.map(save_all, range(32)))
            sessions[0].save(remember("Regret"), key="regret")
            sessions[0].save(write("MEMORY.md", stale), base=sessions[0].revision)
            clone = platform.clone(sessions[0].drive, tmp_path)

    lines = [line for note in clone.rglob("*.md") for line in note.read_text().splitlines() if line.startswith("- ")]
    expected = [f"- Lesson {writer}x{number}" for writer in range(32) for number in range(SAVES)]
    assert Counter(line.partition(" [")[0] for line in lines) == Counter(expected)
    assert int(git(clone, "rev-list", "--count", "main")) == 3 + 32 * SAVES


def test_the_cache_can_be_deleted_or_damaged_at_any_time(tmp_path):
    cache = tmp_path / "data" / "cache"

    def packs():
        # Unlike `Path.glob`, this bears a folder that the server removes meanwhile.
        return glob(f"{cache}/*/*/pack/*.pack")

    with serving(tmp_path, SETTINGS) as server, Platform(server.url) as platform:
        session = platform.open()
        cards = []
        for number in range(60):
            cards.append(session.save(remember(f"Lesson {number}")))
            if number % 15 == 9:
                eventually(packs)
                shutil.rmtree(cache, ignore_errors=True)
                assert session.history() == cards[::-1]
                platform.clone(session.drive, tmp_path)
        for pack in eventually(packs):
            with suppress(FileNotFoundError), open(pack, "r+b") as file:
                file.write(bytes(os.fstat(file.fileno()).st_size))
        assert int(git(platform.clone(session.drive, tmp_path), "rev-list", "--count", "main")) == 61
        assert session.history() == cards[::-1]


def test_a_nats_server_that_dies_is_started_again_and_callers_only_wait(tmp_path):
    with serving(tmp_path) as server, Platform(server.url) as platform:
        session = platform.open()
        session.save(remember("Before"))
        os.kill(nats_pid(tmp_path), signal.SIGKILL)
        time.sleep(1)
        session.save(remember("After"))
        assert platform.open().texts() == ["Before", "After"]
