"""Tokens and session records that release 0.1.0 made are still accepted."""

import json

from memrepo_gateway.auth.tokens import VIEWER, Tokens
from memrepo_gateway.auth.viewers import Grant
from memrepo_gateway.session_store.records import StoredSession

# Both were signed with the secret "secret" at time 0.
SESSION_TOKEN = (
    "mrs_eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.eyJhdWQiOiJtZW1yZXBvOnNlc3Npb24iLCJzdWIiOiJzZXNzaW9uIiwiZXhwIjo2MCwia"
    "nRpIjoiNGIzZTQxZmIifQ._MjcRd8YvU1Ag2ylO3_z9kLptSl_hETKgw_l-btWyMY"
)
VIEWER_TOKEN = (
    "mrv_eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.eyJhdWQiOiJtZW1yZXBvOnZpZXdlciIsImZvcm1hdCI6MSwic3ViIjoiZHJpdmUiLCJqd"
    "GkiOiJqIiwiZXhwIjo2MCwibGlmZSI6ImZpcnN0Iiwicm9sZSI6Im1lbWJlciJ9.c6ra2yDHie8Vqe_QpMzk_SE4zWsmrxymxaSvI3QARVE"
)
SESSION = {
    "format": 1,
    "id": "session",
    "org": "acme",
    "user": "ada",
    "drive": "drive",
    "origin": "user",
    "external_id": None,
    "source": "https://agents.example/s/1",
    "access": "write",
    "ancestors": [],
    "backfill": False,
    "started_at": "2030-01-01T00:00:00Z",
    "is_tentative": True,
    "mounts": [{"name": "support", "kind": "team", "drive": "team", "life": "first"}],
}


def test_its_tokens_verify():
    tokens = Tokens({}, ["secret"], 60, lambda: 0)
    assert tokens.session_of(SESSION_TOKEN) == "session"
    assert Grant.model_validate(tokens.claims(VIEWER, VIEWER_TOKEN)).generation == "first"


def test_its_sessions_are_read_and_keep_their_field_names():
    session = StoredSession.model_validate_json(json.dumps(SESSION))
    assert session.mounts[0].generation == "first"
    assert json.loads(session.model_dump_json())["mounts"][0]["life"] == "first"
