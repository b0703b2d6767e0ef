"""Splits a unified diff into the lines that a card shows."""

_KINDS = {"+": "added", "-": "removed", "@": "hunk", "\\": "hunk"}
_MAX_CHARS = 4_000


def diff_lines(diff: str, most: int) -> tuple[list[tuple[str, str]], int]:
    """Return (CSS class, text) for up to `most` lines after the diff's header, and how many more lines there are."""
    lines = diff.removesuffix("\n").split("\n")
    lines = lines[next((at for at, line in enumerate(lines) if line.startswith("@@")), 0) :]
    shown = [
        (_KINDS.get(line[:1], "same"), line[:_MAX_CHARS] + "…" * (len(line) > _MAX_CHARS)) for line in lines[:most]
    ]
    return shown, len(lines) - len(shown)
