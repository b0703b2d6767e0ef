"""Plays the conversations of `paraphrases.txt`, and counts what the preview of each erasure takes of the user's."""

import re
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

from tests.support.platform import remember, said

ROLES = {"U": "user", "A": "assistant", "T": "tool"}
CONVERSATIONS = [one.splitlines() for one in Path(__file__).with_suffix(".txt").read_text().split("\n\n")[1:]]


def play(world, platform, conversation, *, dated):
    """Return the sentences that taught the entry, and those that go. The transcript is sent whole, at the end."""
    session, messages = platform.open(user=uuid4().hex), []
    for kind, text in (line.split(" ", 1) for line in conversation):
        world.now += 20
        if kind in ROLES:
            at = {"at": datetime.fromtimestamp(world.now, UTC).isoformat()} if dated else {}
            messages.append(said(ROLES[kind], re.sub("[{}]", "", text), **at))
        else:
            session.save(remember(text))
    session.tell(*messages)
    (entry,) = (line[2:] for line in conversation if line[0] == "=")
    going = session.erase(entry=session.id_of(entry), dry_run=True)["sentences"]
    return set(re.findall("{(.*?)}", "".join(conversation))), {one["text"] for one in going if one["role"] == "user"}


def score(world, platform, conversations, *, dated):
    counts = Counter()
    for conversation in conversations:
        taught, taken = play(world, platform, conversation, dated=dated)
        counts.update(taught=len(taught), found=len(taught & taken), wrong=len(taken - taught))
    return counts


def with_unrelated_entries(conversations):
    """Return each conversation with the entry of the one half-way round, which nothing in it has taught."""
    entries = [next(line for line in one if line[0] == "=") for one in conversations]
    others = entries[len(entries) // 2 :] + entries[: len(entries) // 2]
    return [
        [other if line == own else re.sub("[{}]", "", line) for line in one]
        for one, own, other in zip(conversations, entries, others, strict=True)
    ]
