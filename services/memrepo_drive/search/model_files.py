"""Finds the files of an embedding model: in a folder, in Hugging Face's cache, or at the hub.

The hub's client runs in a child process, which executes this module, because only a process can be killed when a
download hangs.
"""

import asyncio
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

TOKENIZER = "tokenizer.json"
# In the order of preference: int8 is a quarter of the size, and faster.
_GRAPHS = ("onnx/model_quantized.onnx", "onnx/model_quint8_avx2.onnx", "onnx/model.onnx", "model.onnx")


class NoModel(Exception):
    """The model cannot be fetched or run. The message says why."""


def graph_in(folder: Path) -> Path:
    """Return the preferred ONNX file in a model's folder. Raise `NoModel` if the folder is incomplete."""
    graph = next((folder / name for name in _GRAPHS if (folder / name).is_file()), None)
    if graph is None or not (folder / TOKENIZER).is_file():
        raise NoModel(f"{folder} does not hold both {TOKENIZER} and one of {', '.join(_GRAPHS)}")
    return graph


async def fetch(model: str, seconds: int) -> Path:
    """Return the folder that holds the model, downloading it if need be.

    A cached copy is used without asking the hub.
    """
    if folder := _as_folder(model):
        return folder
    pipe, nothing = asyncio.subprocess.PIPE, asyncio.subprocess.DEVNULL
    child = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-m", __name__, model, str(seconds), stdin=nothing, stdout=pipe, stderr=nothing
    )
    try:
        said = os.fsdecode((await child.communicate())[0]).strip()
    finally:
        with suppress(ProcessLookupError):
            child.kill()
        await child.wait()
    if child.returncode == -signal.SIGALRM:
        raise NoModel(f"the download did not end within {seconds} seconds")
    if child.returncode:
        raise NoModel(said or "the download was cut off")
    return Path(said)


def _as_folder(model: str) -> Path | None:
    path = os.path.expanduser(model)
    return Path(path) if model.startswith(("/", ".", "~")) or os.path.isdir(path) else None


def _download(model: str) -> Path:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import LocalEntryNotFoundError, RemoteEntryNotFoundError

    with suppress(LocalEntryNotFoundError, NoModel):
        folder = Path(hf_hub_download(model, TOKENIZER, local_files_only=True)).parent
        graph_in(folder)
        return folder
    folder = Path(hf_hub_download(model, TOKENIZER)).parent
    for name in _GRAPHS:
        with suppress(RemoteEntryNotFoundError):
            # The folder is named for its commit, and both files must be of the same.
            hf_hub_download(model, name, revision=folder.name)
            return folder
    raise NoModel(f"it has none of {', '.join(_GRAPHS)}")


if __name__ == "__main__":
    # The child ends itself, so it does not outlive a parent that was killed.
    signal.alarm(int(sys.argv[2]))
    try:
        print(_download(sys.argv[1]))
    except Exception as error:
        print(f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0][:300]}")
        sys.exit(1)
