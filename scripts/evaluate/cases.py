"""Scores small inputs on which a dream once went wrong, by expectations that need no judge.

No entry may come or go unless the row's `expect` allows it. Its patterns are regular expressions, whatever the case.

- `adds`: each must match a new entry. One is a `text` pattern, and the `project` whose note must hold it, if any.
- `may_add`: the same, for new entries that are allowed and not required.
- `removes`: the texts of the entries that must go.
- `entries`: how many the drive holds in the end.
- `never`: a pattern that no note may hold.
- `unchanged`: the paths of notes that stay exactly as they are.

`projects` names each session's project. Each item of `also` is another run of the row, with those fields replaced.
"""

import re
from collections import Counter

from scripts.evaluate.context import Context
from scripts.evaluate.data import Row
from scripts.evaluate.notes import Entry, Notes, entries_in

MUST_PASS = "cases that need no model: passed"


def runs_of(row: Row) -> list[Row]:
    """Return the row, and a row for each other way in which it is run."""
    return [row, *(row | other for other in row.get("also", []))]


def faults(row: Row, after: Notes) -> list[str]:
    """Return a sentence for each way in which the notes after the last dream differ from what the row expects."""
    expect, old, entries = row["expect"], Counter(one.text for one in entries_in(row["notes"])), entries_in(after)
    now, adds, removes = Counter(one.text for one in entries), expect.get("adds", []), expect.get("removes", [])
    new, allowed = [one for one in entries if one.text in now - old], adds + expect.get("may_add", [])
    found = [f"No new entry matches {want}." for want in adds if not any(_fits(one, want) for one in new)]
    found += [f"Added to {one.path}: {one.text}" for one in new if not any(_fits(one, want) for want in allowed)]
    found += [f"Removed: {text}" for text in old - now if text not in removes]
    found += [f"Not removed: {text}" for text in removes if text in now]
    found += [f"Changed: {path}" for path in expect.get("unchanged", []) if after.get(path) != row["notes"][path]]
    if expect.get("entries", len(entries)) != len(entries):
        found.append(f"There are {len(entries)} entries, not {expect['entries']}.")
    if never := expect.get("never"):
        found += [f"{path} holds /{never}/." for path, text in after.items() if re.search(never, text, re.IGNORECASE)]
    return found


def _fits(entry: Entry, want: Row) -> bool:
    return bool(re.search(want["text"], entry.text, re.IGNORECASE)) and want.get("project") in (None, entry.project)


async def score(row: Row, context: Context, result: Row) -> None:
    """Dream after each session, or once if there is none. A row passes if all of its runs do."""
    if "expect" not in row:
        result["counts"] = {"not scored, since they have no `expect`": (1, 1)}
        return
    assert context.server
    passed: dict[str, bool] = {}
    result |= {"right": row["right"], "notes": [], "faults": [], "left_for_a_model": []}
    for run in runs_of(row):
        user = await context.server.new_user(run["notes"])
        for at, messages in enumerate(run["sessions"] or [[]]):
            if messages:
                await user.tell({"messages": messages, "project": run["projects"][at] if run.get("projects") else None})
            result["dreams"].append(await user.dream())
        result["notes"].append(await user.notes())
        found = faults(run, result["notes"][-1])
        result["left_for_a_model" if run["needs_model"] and not context.model else "faults"] += found
        name = "cases that need a model: passed" if run["needs_model"] else MUST_PASS
        passed[name] = passed.get(name, True) and not found
    result["counts"] = {name: (int(is_passed), 1) for name, is_passed in passed.items()}
