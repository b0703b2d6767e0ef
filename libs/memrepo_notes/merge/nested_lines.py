"""Merges the lines that are indented under a bullet, keeping each nested bullet or code fence whole.

Takes: the nested lines of one bullet in ours, in theirs and in the base.
Gives: our lines, followed by the pieces that only they added.

    base         ours           theirs        merged
    - Deploys    - Deploys      - Deploys     - Deploys
                   - by hand      - daily       - by hand
                                                - daily
"""

from collections.abc import Collection, Container
from textwrap import dedent

from memrepo_notes.diff import Diff
from memrepo_notes.files import File, Spot, block_at, note_of
from memrepo_notes.markdown import Block, Kind, edit, parse


def joined(ours: str, theirs: str, old: str) -> str:
    """Return our nested lines, followed by each piece of theirs that is neither in ours nor in `old`."""
    if not theirs or theirs == ours:
        return ours
    seen = {piece.strip() for details in (ours, old) for _, piece in _pieces(details)}
    return ours + "".join(piece for _, piece in _pieces(theirs) if piece.strip() not in seen)


def without_newly_nested(diff: Diff, keys: Container[str]) -> dict[str, File]:
    """Remove entries with these keys wherever the diff has newly indented them under another bullet.

    Return the notes that this changes, by path.
    """
    bullets: list[tuple[Spot, Collection[str]]] = [(spot, ()) for spot in diff.added]
    for spot, outcome in diff.outcomes.items():
        had = {key for key, _ in _pieces(block_at(diff.old, spot).details)} if outcome.successors else ()
        bullets += [(successor.spot, had) for successor in outcome.successors]
    replacements: dict[Spot, Block] = {}
    for spot, old_keys in bullets:
        block = block_at(diff.new, spot)
        kept = "".join(piece for key, piece in _pieces(block.details) if key not in keys or key in old_keys)
        if kept != block.details:
            replacements[spot] = block.with_details(kept)
    return {
        path: File(
            edit.rewrite(
                note_of(diff.new, one), {spot[1:]: [block] for spot, block in replacements.items() if spot.path == path}
            )
        )
        for path, one in {spot.path: spot for spot in replacements}.items()
    }


def keys_in(details: str) -> list[str]:
    """Return the keys of the entries among a bullet's nested lines."""
    return [key for key, _ in _pieces(details) if key]


def _pieces(details: str) -> list[tuple[str, str]]:
    """Split nested lines into blocks. Return (key, lines) for each, with an empty key unless it is an entry."""
    if not details:
        return []
    lines = [f"{line}\n" for line in details.split("\n")[:-1]]
    # The empty line keeps a rule from opening front matter.
    note = parse("\n" + dedent(details))
    pieces, at = [], -1
    for section in note.sections:
        for block in filter(None, (section.heading, *section.body)):
            start, at = max(at, 0), at + (block.gap + block.raw).count("\n")
            pieces.append((block.key if block.kind is Kind.ENTRY else "", "".join(lines[start:at])))
    return [*pieces, ("", "".join(lines[max(at, 0) :]))]
