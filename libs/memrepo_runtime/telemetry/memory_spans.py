"""Names the spans of those requests that are memory operations in OpenTelemetry's GenAI conventions.

No request is `delete_memory`: without an entry's id that reads as "delete all", and the id is a hash of the text.
"""

from memrepo_contracts import drive

# A save may add, revise, merge and forget at once, which is what the conventions call an upsert.
OPERATIONS: dict[type, str] = {
    drive.SaveChanges: "upsert_memory",
    drive.Push: "upsert_memory",
    drive.Import: "upsert_memory",
    drive.ApplyPlan: "upsert_memory",
    drive.RevertCommit: "update_memory",
    drive.RestoreNote: "update_memory",
    drive.Search: "search_memory",
    drive.DeleteDrive: "delete_memory_store",
}


def attributes(request: object) -> dict[str, str]:
    """Return the `gen_ai.*` attributes of a request's span, or none if it is not a memory operation."""
    if type(request) not in OPERATIONS or not isinstance(request, drive.DriveRequest):
        return {}
    session = {"gen_ai.conversation.id": request.actor.session} if request.actor.session else {}
    return {"gen_ai.operation.name": OPERATIONS[type(request)], "gen_ai.memory.store.id": request.drive, **session}
