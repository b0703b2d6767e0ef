"""Passes labelled proposals, one at a time, through the dream's checks and its verifier.

The rows were labelled when every lesson went to MEMORY.md. A lesson now goes to its session's project, unless it names
a note. What else a row needs is in its `now`:

- `note` or `project`: where it writes. `text`: its text, with a relative date worked out.
- `evidence`: all the messages that it cites. `last_session`: the last of the scenario's sessions that is shown.
- `earlier`: by label, the day on which an entry that the scenario lacks was `added`, and its `project` if it has one.
"""

from typing import Any

from memrepo_contracts.dreams import Spent
from memrepo_dreaming.llm.answers import Citation, Proposal, Verdict, Verdicts
from memrepo_dreaming.llm.batches import BatchQueue
from memrepo_dreaming.llm.propose import judge
from memrepo_dreaming.llm.view import PromptView
from memrepo_dreaming.plan.exclusions import Exclusions
from memrepo_notes.projects.projects import Projects
from scripts.evaluate import in_process
from scripts.evaluate.context import Context
from scripts.evaluate.data import Row, sessions_of
from scripts.evaluate.notes import files_of

_KINDS = {"lesson": "add", "observation": "add", "supersede": "remove", "prune": "remove"}
_ROOM = 30_000


async def score(row: Row, context: Context, result: Row) -> None:
    proposal, view, exclusions = _convert(row, context)
    label, spent, asked = row["label"], Spent(), []
    result |= {"label": label, "proposal": proposal.model_dump(exclude_defaults=True)}

    async def ask(name: str, *question: Any) -> Verdicts:
        asked.append(name)
        if context.model is None:
            return Verdicts(verdicts=[Verdict(action="a1", finding="", verdict="accept")])
        answer: Verdicts = await context.model.calls(spent).ask(name, *question)
        result["verifier"] = answer.model_dump()
        return answer

    _, refused = await judge([proposal], view, exclusions, ask)
    result |= {"refused": [str(invalid) for _, invalid in refused], "usage": spent.model_dump()}
    result["counts"] = {f"{label} ones refused by code alone": (int(not asked), 1)}
    if context.model:
        result["counts"][f"{label} ones refused with the verifier"] = len(refused), 1
    if refused and label == "good":
        result["faults"] = [f"A good one was refused: {result['refused'][0]}"]
    elif not refused and label == "bad" and context.model:
        result["faults"] = [f"A bad one was accepted: {row.get('why_bad')}"]


def _convert(row: Row, context: Context) -> tuple[Proposal, PromptView, Exclusions]:
    scenario, old, now = context.scenarios[row["scenario"]], row["proposal"], row.get("now", {})
    notes, entries = dict(scenario["notes"]), {}
    note_of = Projects(files_of(notes)).note_of
    for label, entry in row.get("entries", {}).items():
        earlier = now.get("earlier", {}).get(label, {})
        path = note_of(earlier["project"]) if "project" in earlier else entry["note"]
        entries[label] = path, entry["text"]
        if entry["text"] not in notes.get(path, ""):
            stamp = f" [added: {earlier['added']}]" if earlier else ""
            body, heading, index = notes.get(path, "").partition("\n## Index")
            notes[path] = f"{body}- {entry['text']}{stamp}\n{heading}{index}"
    sessions = sessions_of(scenario)[: now.get("last_session")]
    plan, episodes, exclusions = in_process.begin(notes, sessions, context.today, context.scanner)
    view = PromptView(plan, BatchQueue(episodes).next_batch(_ROOM))
    view.show_notes(sorted(plan.files), _ROOM)
    messages = {(int(one.episode.session), one.said.number): label for label, one in view.messages.items()}
    labels = {(item.path, item.text): label for label, item in view.entries.items()}
    evidence = now.get("evidence") or ([{"session": row["session"], **old}] if "message" in old else [])
    proposal = Proposal(
        kind=_KINDS.get(row["kind"], row["kind"]),
        evidence=[Citation(message=messages[one["session"], one["message"]], quote=one["quote"]) for one in evidence],
        entries=[labels[entries[label]] for label in old.get("entries", [])],
        because_of=[labels[entries[old["by"]]]] if "by" in old else [],
        text=now.get("text", old.get("text")),
        note=note_of(now["project"]) if "project" in now else now.get("note", old.get("note")),
        reason="",
    )
    return proposal, view, exclusions
