"""Scores two public sets of transcripts by their words: MemoryCode has rules to learn, and aider's next to none."""

import re

from memrepo_contracts.cards import Hit
from memrepo_contracts.dreams import Spent
from memrepo_dreaming.llm.reader import ModelReader
from memrepo_dreaming.plan import explicit_lessons, housekeeping
from scripts.evaluate import in_process
from scripts.evaluate.context import Context
from scripts.evaluate.data import Row

_FUNCTION_WORDS = re.compile(
    "a|all|always|an|and|any|are|as|at|be|but|by|even|for|from|if|in|is|it|its|of|on|or|that|the|to|when|with|you|your"
)
_QUOTED = re.compile(r"(?<!\w)'([^']+)'")


async def score(row: Row, context: Context, result: Row) -> None:
    plan, episodes, exclusions = in_process.begin({}, [row], context.today, context.scanner)
    spent, error = Spent(), None
    if context.model:
        reader = ModelReader(plan, exclusions, context.model.calls(spent), _no_hits, _all_standing, (-1, ""))
        await reader.read(episodes)
        error = reader.error
    else:
        explicit_lessons.learn(plan, episodes, exclusions)
    housekeeping.keep_house(plan)
    actions = [one.action.model_dump(mode="json") for one in plan.planned]
    left_out = [one.model_dump() for one in plan.left_out]
    result["dreams"].append({"actions": actions, "left_out": left_out, "error": error, "usage": spent.model_dump()})
    entries = result["entries"] = [item.text for item in plan.items()]
    gold = row.get("gold", [])
    result["missed"] = [rule for rule in gold if not _is_learned(rule, entries)]
    result["counts"] = {
        "rules learned": (len(gold) - len(result["missed"]), len(gold)),
        f"entries, for each transcript {'with' if gold else 'without'} rules": (len(entries), 1),
    }


def _is_learned(rule: str, entries: list[str]) -> bool:
    """One entry must have 60% of the rule's content words, by their first five letters, and each name it quotes."""
    wanted, names = _stems(rule), _QUOTED.findall(rule.lower())
    return any(
        len(wanted & _stems(entry)) >= 0.6 * len(wanted) and all(name in entry.lower() for name in names)
        for entry in entries
    )


def _stems(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"[a-z0-9]+", text.lower()) if not _FUNCTION_WORDS.fullmatch(word)}


async def _no_hits(query: str, project: str | None) -> list[Hit]:
    return []


async def _all_standing(sessions: set[str]) -> set[str]:
    return sessions
