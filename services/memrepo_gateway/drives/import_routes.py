from typing import Annotated, Literal

from fastapi import Query

from memrepo_contracts.cards import Imported
from memrepo_contracts.drive import Import, ListNotes
from memrepo_contracts.problems import Problem
from memrepo_gateway.http.request import ApiRequest, read_body, router

routes = router("Drives")

_PAST_ALL_PATHS = "\U0010ffff"
_ARCHIVE = {"schema": {"type": "string", "format": "binary"}}
_BODY = {"required": True, "content": dict.fromkeys(("application/zip", "application/x-git-bundle"), _ARCHIVE)}


@routes.post("/drives/{drive}/import", openapi_extra={"requestBody": _BODY})
async def import_notes(
    call: ApiRequest,
    drive: str,
    prefix: Annotated[str, Query(max_length=4_096, description="A folder for it, linked from the index.")] = "",
    dry_run: Annotated[bool, Query(description="The same card, with nothing changed.")] = False,
    on_secret: Annotated[Literal["refuse", "skip"], Query(description="For a file with a credential.")] = "refuse",
) -> Imported:
    """Merges a git bundle or a zip of a folder into the drive. It removes nothing, and twice is as good as once."""
    call.caller.on_drive(drive)
    actor, limit = call.caller.as_platform(), call.gateway.settings.max_push_bytes
    try:
        archive = await read_body(call, limit)
    except Problem as problem:
        raise Problem(problem.code, f"The import is over {limit:,} bytes. Import less at a time.") from problem
    # An erasure writes its marks before it starts an epoch, so these are all of this epoch's.
    epoch = (await call.caller.ask(ListNotes(actor=actor, drive=drive, revision=None, after=_PAST_ALL_PATHS))).epoch
    marks = (await call.gateway.usage.written(drive)).marks
    return await call.caller.ask(
        Import(
            actor=actor,
            drive=drive,
            operation=call.caller.operation(),
            archive=archive,
            prefix=prefix,
            dry_run=dry_run,
            skip_secrets=on_secret == "skip",
            epoch=epoch,
            marks=marks,
            mark_keys=call.gateway.eraser.fingerprints.mark_keys(drive) if marks else [],
        )
    )
