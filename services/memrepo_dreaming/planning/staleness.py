"""Which notes nobody has needed, for both the set days and the set sessions."""

from math import inf

from memrepo_contracts.activity import note_key
from memrepo_dreaming.planning.material import Material
from memrepo_notes.files import MEMORY, is_markdown

_DAY = 86_400
# Time away says nothing of a note, so a longer pause between two sessions counts as this long.
_LONGEST_PAUSE = 14 * _DAY


def unused_notes(material: Material) -> set[str]:
    """Writing to a note is a use of it."""
    before = min(_by_sessions(material), _by_days(material))
    written = {path: commit.at for path, commit in material.last_commits.items()}
    # The history that a dream reads is bounded. A note that is not in it is no younger than its oldest commit.
    oldest = material.commits[-1].at if material.commits else inf
    usage = material.usage
    return {
        path
        for path in material.files
        if path != MEMORY
        and is_markdown(path)
        and max(written.get(path, oldest), usage.notes.get(note_key(path), usage.others), usage.fetched) < before
    }


def _by_sessions(material: Material) -> float:
    usage = material.usage
    starts = [inf, *sorted((at for name, at in usage.sessions.items() if not usage.unseen.get(name)), reverse=True)]
    return starts[material.stale_sessions] if material.stale_sessions < len(starts) else -inf


def _by_days(material: Material) -> float:
    left, at = material.stale_days * _DAY, material.now
    for earlier in [*(day * _DAY for day in reversed(material.usage.days) if day * _DAY < at), -inf]:
        counted = min(at - earlier, _LONGEST_PAUSE)
        if left <= counted:
            return at - left
        left, at = left - counted, earlier
    return -inf
