"""Plans for drives that are written out in a test."""

from datetime import UTC, datetime

from memrepo_contracts.activity import Said, Transcript
from memrepo_dreaming.planning import cautious
from memrepo_dreaming.planning.material import Material
from memrepo_notes.files import MEMORY, NEW_MEMORY
from memrepo_runtime.credentials import Finder
from tests.notes.drives import tree

NOW = datetime(2030, 3, 14, 12, tzinfo=UTC)


def transcript(*texts, session="s", at=NOW):
    messages = [Said(number=n, role="user", text=text, at=at, not_before=at) for n, text in enumerate(texts)]
    return Transcript(session=session, source=f"s://{session}", messages=messages)


def plan_for(files, *transcripts, **more):
    return dream(tree({MEMORY: NEW_MEMORY} | files), *transcripts, **more)


def dream(files, *transcripts, **more):
    return cautious.dream(Material(files, NOW.timestamp(), transcripts, **more), Finder())


def read(plan, path=MEMORY):
    return plan.files[path].data.decode()
