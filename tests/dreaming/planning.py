"""Plans dreams in this process, with or without a scripted model."""

import asyncio
import re
from datetime import UTC, datetime

from memrepo_contracts.activity import SessionMessage, Transcript
from memrepo_dreaming.llm.reader import ModelReader
from memrepo_dreaming.plan import explicit_lessons, housekeeping
from memrepo_dreaming.plan.episodes import episodes_of
from memrepo_dreaming.plan.exclusions import Exclusions
from memrepo_dreaming.plan.inputs import DreamInputs
from memrepo_dreaming.plan.off_the_record import on_the_record
from memrepo_dreaming.plan.plan import Plan
from memrepo_dreaming.provider.errors import Overflow
from memrepo_dreaming.provider.tokens import estimate_tokens
from memrepo_notes.files.files import MEMORY, NEW_MEMORY, File
from memrepo_runtime.settings import RuntimeSettings

NOW = datetime(2026, 12, 31, 12, tzinfo=UTC)
FINDER = RuntimeSettings(nats_url="nats://127.0.0.1").secret_scanner


def session(*messages, name="s1", project=None, day=30, shared=False):
    """Text stands for a message of the user, and a pair for a role and its text."""
    at = NOW.replace(day=day)
    pairs = [("user", message) if isinstance(message, str) else message for message in messages]
    said = [
        SessionMessage(number=number, role=role, text=text, at=at, not_before=at, project=project)
        for number, (role, text) in enumerate(pairs)
    ]
    return Transcript(session=name, source=f"https://agents.example/{name}", messages=said, shared=shared)


def _begin(notes, sessions, inputs):
    files = {MEMORY: File(NEW_MEMORY)} | {path: File(text.encode()) for path, text in notes.items()}
    plan = Plan(DreamInputs(files=files, now=NOW.timestamp(), transcripts=sessions, **inputs), FINDER)
    episodes = on_the_record(plan, episodes_of(sessions))
    return plan, episodes, Exclusions(plan, episodes)


def without_model(notes, *sessions, **inputs):
    plan, episodes, exclusions = _begin(notes, sessions, inputs)
    explicit_lessons.learn(plan, episodes, exclusions)
    housekeeping.keep_house(plan)
    return plan


def with_model(model, notes, *sessions, hits=(), unanswered=(), tidied=(-1, ""), **inputs):
    async def search(query, project):
        return list(hits)

    async def standing(asked):
        return asked - model.deleted

    plan, episodes, exclusions = _begin(notes, sessions, inputs)
    reader = model.reader = ModelReader(plan, exclusions, model, search, standing, tidied, unanswered)
    asyncio.run(reader.read(episodes))
    housekeeping.keep_house(plan)
    return plan


def texts(plan, path=MEMORY):
    return [item.text for item in plan.items(path)]


def content(plan, path=MEMORY):
    return plan.files[path].data.decode()


def label(prompt, words):
    """The label of the first entry or message of a prompt that holds these words."""
    return next(found[1] for line in prompt.splitlines() if words in line and (found := re.match(r"([em]\d+) ", line)))


def action(kind, prompt, *, cites=(), entries=(), because_of=(), **more):
    """A proposal that names messages and entries by some of their words."""
    return {
        "kind": kind,
        "evidence": [{"message": label(prompt, quote), "quote": quote} for quote in cites],
        "entries": [label(prompt, words) for words in entries],
        "because_of": [label(prompt, words) for words in because_of],
        "reason": "The proposer's own reason.",
        **more,
    }


def verdicts(prompt, verdict="accept"):
    labels = re.findall(r"^(a\d+): ", prompt.rpartition("<actions>")[2], re.MULTILINE)
    return {"verdicts": [{"action": one, "finding": "The verifier's finding.", "verdict": verdict} for one in labels]}


class Model:
    """Stands for one dream's calls. `propose` and `repair` give a prompt's actions, and by default all is accepted."""

    def __init__(self, propose=lambda _: [], *, verify=verdicts, repair=lambda _: [], window=80_000, tokens=400_000):
        self._scripts = {"propose": propose, "verify": verify, "repair": repair}
        self.prompt_tokens, self.tokens_left, self.true_window = window, tokens, window
        self.asked, self.deleted = [], set()

    @property
    def names(self):
        return [name for name, _ in self.asked]

    async def ask(self, name, instructions, prompt, answer):
        size = estimate_tokens(instructions + prompt)
        if size > self.true_window:
            raise Overflow("Too long.")
        self.asked.append((name, prompt))
        self.tokens_left -= size
        result = self._scripts[name](prompt)
        return answer.model_validate({"actions": result} if isinstance(result, list) else result)
