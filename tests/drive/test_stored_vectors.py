"""A drive's search vectors are stored with it, so each line is embedded once, and they go with an erasure."""

import asyncio
import shutil
import threading

import pytest

from memrepo_drive.search import vector_format
from memrepo_drive.search.encoder import Encoder
from memrepo_drive.search.model_files import fetch
from memrepo_drive.settings import SEARCH_MODEL
from memrepo_runtime.storage import BlobStore
from tests.support.platform import eventually, ok, remember, write
from tests.support.world import running

FERRET, PET = "Keeps a ferret named Biscuit", "what pet do they have"
FACTS = [FERRET, "Never deploys on Fridays", "Любит чай без сахара"]


def with_model(folder, model):
    return running(folder, search_model=str(model), max_open_drives=1, snapshot_records=2)


@pytest.fixture(scope="module")
def model():
    return asyncio.run(fetch(SEARCH_MODEL, 600))


@pytest.fixture(scope="module")
def world(tmp_path_factory, model):
    with with_model(tmp_path_factory.mktemp("vectors"), model) as world:
        eventually(lambda: world.drive_metric("search_model_loaded"), 90)
        yield world


@pytest.fixture
def session(world):
    with world.platform() as platform:
        session = platform.open()
        session.save(*map(remember, FACTS))
        yield session


@pytest.fixture
def embedded(monkeypatch):
    """The lines that the model is given, without the query."""
    texts, encode = [], Encoder.encode

    def recording(encoder, text):
        texts.extend([text] * (text != PET))
        return encode(encoder, text)

    monkeypatch.setattr(Encoder, "encode", recording)
    return texts


def in_blobs(world, work):
    return world.inspect(lambda js: work(BlobStore.named(js, "drives")))


def blobs_of(world, session):
    return [name for name in in_blobs(world, lambda blobs: blobs.names(session.drive)) if ".vectors" in name]


def is_stored(world, session, text):
    async def read(blobs):
        names = [name for name in await blobs.names(session.drive) if ".vectors" in name]
        found = await asyncio.gather(*map(blobs.get, names), return_exceptions=True)
        return [vector_format.decode(data, 384) for data in found if isinstance(data, bytes)]

    return any(vector_format.hash_of(text) in rows["hash"].tolist() for rows in in_blobs(world, read))


def evict(world, session):
    def is_alone():
        session.platform.open(user="bob")
        return world.drive_metric("open_drives") == 1

    eventually(is_alone)


def answer(session):
    found = ok(session.get("/search", q=PET))
    return [(hit["text"], round(hit["score"], 4)) for hit in found["hits"]], found["indexing"]


def test_a_drive_that_is_loaded_again_embeds_only_its_new_lines(world, session, embedded):
    first = answer(session)
    assert (sorted(embedded), first[0][0][0], first[1]) == (sorted(FACTS), FERRET, False)
    embedded.clear()
    evict(world, session)
    assert (answer(session), embedded) == (first, [])

    # These bring about snapshots, which delete the drive's older blobs.
    for number in range(8):
        session.save(remember(f"Runs build {number}"))
    evict(world, session)
    assert session.search(PET)[0] == FERRET
    assert embedded == [f"Runs build {number}" for number in range(8)]


def test_vectors_that_are_made_in_the_background_are_stored_without_another_search(
    world, session, embedded, monkeypatch
):
    monkeypatch.setattr("memrepo_drive.handlers.search._OWN_LINES", 0)
    assert answer(session)[1]
    eventually(lambda: all(is_stored(world, session, text) for text in FACTS))
    evict(world, session)
    hits, indexing = answer(session)
    assert (hits[0][0], indexing, sorted(embedded)) == (FERRET, False, sorted(FACTS))


def test_a_drive_that_is_searched_after_every_save_keeps_few_blobs(world, session):
    for number in range(6):
        session.save(remember(f"Runs build {number}"))
        session.search(PET)
    eventually(lambda: is_stored(world, session, "Runs build 5") and len(blobs_of(world, session)) == 1)
    assert is_stored(world, session, FERRET)


@pytest.mark.parametrize("content", [b"\2 of a later format", b"\1\0\0\1\x80 cut short"])
def test_vectors_that_cannot_be_read_are_made_again_and_replaced(world, session, embedded, content):
    first = answer(session)
    (name,) = eventually(lambda: blobs_of(world, session))
    evict(world, session)
    in_blobs(world, lambda blobs: blobs.delete(name))
    in_blobs(world, lambda blobs: blobs.put(name, content))
    assert (answer(session), sorted(embedded)) == (first, sorted(FACTS * 2))
    eventually(lambda: name not in blobs_of(world, session))
    assert is_stored(world, session, FERRET)


def test_an_erasure_leaves_no_vector_of_the_text_even_if_one_is_on_its_way(world, session, monkeypatch):
    put, begun, go_on = BlobStore.put, threading.Event(), threading.Event()
    written = []

    async def held_up(blobs, name, data):
        if ".vectors" in name and not begun.is_set():
            begun.set()
            # An erasure that did not wait for this would be over by then.
            await asyncio.to_thread(go_on.wait, 1.5)
        await put(blobs, name, data)
        written.append(name)

    monkeypatch.setattr(BlobStore, "put", held_up)
    session.search(PET)
    assert begun.wait(30)
    session.erase(text="ferret")
    go_on.set()
    eventually(lambda: any(".vectors" in name for name in written))
    assert blobs_of(world, session) == []
    assert session.search(PET) == []
    eventually(lambda: is_stored(world, session, FACTS[1]))
    assert not is_stored(world, session, FERRET)


def test_a_deleted_user_has_no_vectors(world, session):
    session.search(PET)
    eventually(lambda: blobs_of(world, session))
    assert session.platform.call("DELETE", f"/orgs/{session.platform.org}/users/ada").is_success
    eventually(lambda: not blobs_of(world, session))


@pytest.mark.processes
def test_another_model_in_the_same_folder_does_not_get_the_first_ones_vectors(tmp_path, model, embedded):
    folder = shutil.copytree(model, tmp_path / "model")
    original, counts = (folder / "tokenizer.json").read_text(), []
    for turn, tokenizer in enumerate([original, f"{original}\n", original]):
        (folder / "tokenizer.json").write_text(tokenizer)
        with with_model(tmp_path / "data", folder) as world, world.platform() as platform:
            eventually(lambda: world.drive_metric("search_model_loaded"), 90)
            platform.org = "acme"
            session = platform.open()
            if not turn:
                session.save(write("facts.md", "".join(f"- {fact}\n" for fact in FACTS)))
            assert session.search(PET)[0] == FERRET
            eventually(lambda: len(blobs_of(world, session)) == min(turn + 1, 2))  # noqa: B023
        counts.append(embedded.count(FERRET))
    assert counts == [1, 2, 2]
