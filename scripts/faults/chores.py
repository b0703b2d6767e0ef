"""Pushes, dreams and erases beside the callers' saves, and checks that each keeps its promise.

An erasure gives every commit a new id, so this works on drives of its own, one step at a time. Each step leaves a
random word in the drive. An acknowledged word must stay in the notes, and an erased one must leave the history.
"""

import asyncio
import os
import random
import shutil
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import PIPE, CalledProcessError
from typing import Any

from scripts.faults import checker
from scripts.faults.callers import GIVE_UP_SECONDS, Callers
from scripts.faults.checker import Violation
from scripts.faults.hosts import Stuck
from scripts.launch import KEY

# The chores are heavy, and the run is measured in saves.
_PAUSE_SECONDS = 4
_GIT = ("git", "-c", "user.name=Agent", "-c", "user.email=agent@faults.example")


@dataclass
class Chores:
    callers: Callers
    folder: Path
    chance: random.Random
    done: Counter[str] = field(default_factory=Counter)
    violations: list[Violation] = field(default_factory=list)
    _session: dict[str, str] = field(default_factory=dict)
    _undreamt: list[str] = field(default_factory=list)  # words that only failed dreams have read
    _kept: list[str] = field(default_factory=list)
    _erased: list[str] = field(default_factory=list)

    async def work(self) -> None:
        """Do one chore after another until the run is over."""
        chores = {"pushes": self._push, "dreams": self._dream, "erasures": self._erase}
        try:
            self._session = await self._ask("/sessions", {"org": "faults", "user": self.folder.name, "origin": "user"})
            while True:
                for name, chore in self.chance.sample(list(chores.items()), len(chores)):
                    if await self.callers.go_on.wait() and self.callers.is_over:
                        return
                    await chore(f"{self.chance.getrandbits(40):010x}")
                    self.done[name] += 1
                    await asyncio.sleep(_PAUSE_SECONDS)
        except Stuck as stuck:
            self.callers.complaint = str(stuck)

    async def check(self) -> None:
        """Clone the drive afresh, and record any violation in it. With the faults over, a dream may not fail."""
        if self._undreamt:
            await self._run_dream()
        self._kept += self._undreamt
        await self._persist(self._clone)

    async def _push(self, word: str) -> None:
        async def push() -> None:
            url = await self._clone()
            with (self.folder / "pushed.md").open("a") as note:
                note.write(f"- Pushed {word}\n")
            await self._git("add", ".")
            await self._git("commit", "--message", "Push a line")
            await self._git("push", url, "HEAD:main")

        await self._persist(push)
        self._kept.append(word)

    async def _dream(self, word: str) -> None:
        message = {"role": "user", "content": f"Remember that I named a boat {word}."}
        await self._ask(f"/sessions/{self._session['session']}/messages", {"messages": [message]})
        self._undreamt.append(word)
        await self._run_dream()

    async def _run_dream(self) -> None:
        """A fault may fail a dream. The next one must then learn its lessons."""
        dreams = f"/drives/{self._session['drive']}/dreams"
        dream, deadline = await self._ask(dreams, {}), time.monotonic() + GIVE_UP_SECONDS
        while dream["status"] in ("queued", "running"):
            if not self.callers.is_over:
                deadline = time.monotonic() + GIVE_UP_SECONDS
            elif time.monotonic() > deadline:
                raise Stuck(f"A dream is still {dream['status']} {GIVE_UP_SECONDS} seconds after the last fault.")
            await asyncio.sleep(1)
            dream = await self._ask(f"{dreams}/{dream['id']}")
        if dream["status"] != "failed":
            self._kept += self._undreamt
            self._undreamt.clear()

    async def _erase(self, word: str) -> None:
        drive, changes = f"/drives/{self._session['drive']}", [{"op": "remember", "text": f"Regrets {word}"}]
        await self._ask(f"{drive}/changes", {"changes": changes}, key=word)
        await self._ask(f"{drive}/erase", {"text": word})
        self._erased.append(word)

    async def _clone(self) -> str:
        """Clone the drive, have git check it, look for every word in it, and return its URL."""
        url = f"{self.callers.gateway().url}/git/{self._session['git_url'].rpartition('/git/')[2]}"
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()
        await self._git("clone", url, ".")
        await self._git("fsck", "--strict")
        notes = await self._git("grep", "-h", "")
        history = await self._git("cat-file", "--batch-all-objects", "--batch")
        found = checker.of_words(self._session["drive"], self._kept, self._erased, notes, history)
        self.violations += [violation for violation in found if violation not in self.violations]
        return url

    async def _persist(self, attempt: Callable[[], Awaitable[object]]) -> None:
        deadline = time.monotonic() + GIVE_UP_SECONDS
        while True:
            try:
                await attempt()
                return
            except CalledProcessError as error:
                if time.monotonic() > deadline:
                    raise Stuck(f"git has failed for {GIVE_UP_SECONDS} seconds, at last with: {error.stderr}") from None
            await asyncio.sleep(1)

    async def _ask(self, path: str, body: object = None, key: str | None = None) -> Any:
        answer = await self.callers.call("GET" if body is None else "POST", path, KEY, body, key)
        if answer.status >= 300:
            raise Stuck(f"{path} was refused: {answer.json()['detail']}")
        return answer.json()

    async def _git(self, *arguments: str) -> str:
        token = ("-c", f"http.extraHeader=Authorization: Bearer {self._session['token']}")
        alone = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "GIT_TERMINAL_PROMPT": "0"}
        git = await asyncio.create_subprocess_exec(
            *_GIT, *token, *arguments, cwd=self.folder, env=alone, stdout=PIPE, stderr=PIPE
        )
        printed, errors = (output.decode(errors="replace") for output in await git.communicate())
        if git.returncode:
            raise CalledProcessError(git.returncode, arguments, printed, errors)
        return printed
