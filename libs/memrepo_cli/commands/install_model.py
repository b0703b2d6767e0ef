"""The `install-model` command, which downloads the embedding model for search."""

import os
import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer


def install_model(
    folder: Annotated[Path | None, typer.Argument(help="Copy it here too, for MEMREPO_SEARCH_MODEL to name.")] = None,
    optional: Annotated[
        bool, typer.Option("--optional", help="Only warn if it cannot be downloaded in a minute.")
    ] = False,
) -> None:
    """Download the model for search by meaning (MEMREPO_SEARCH_MODEL), unless it is there. Prints its folder."""
    import asyncio

    from memrepo_drive.search.model_files import TOKENIZER, NoModel, fetch, graph_in
    from memrepo_drive.settings import NO_SEARCH_MODEL, SEARCH_MODEL

    model = os.environ.get("MEMREPO_SEARCH_MODEL") or SEARCH_MODEL
    try:
        if model == NO_SEARCH_MODEL:
            raise NoModel("MEMREPO_SEARCH_MODEL switches it off")
        source = asyncio.run(fetch(model, 60 if optional else 900))
        graph = graph_in(source)
        if folder and folder.resolve() != source.resolve():
            for name in (TOKENIZER, graph.relative_to(source)):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source / name, folder / name)
    except (NoModel, OSError) as error:
        print(
            f"memrepo: Cannot install the search model '{model}' ({error}). Search is by words alone without it. "
            "Try again later, or name another model or a folder in MEMREPO_SEARCH_MODEL.",
            file=sys.stderr,
        )
        raise typer.Exit(0 if optional else 1) from None
    print(folder or source)
