"""Search with the real model."""

import json
import socket
import subprocess

import pytest

from memrepo_drive.search.index import Index
from memrepo_drive.search.model_files import NoModel, fetch
from memrepo_notes.files.files import File
from scripts.launch import COMMAND, environment, serving
from tests.support.cluster import metric
from tests.support.platform import Platform, eventually, forget, ok, refused, remember, write

PEANUTS, FERRET = "Is allergic to peanuts", "Keeps a ferret named Biscuit"
FACTS = [PEANUTS, FERRET, "Never deploy on Fridays", "Plays the cello", "Любит чай без сахара", "我喜欢喝茶"]
PET = "what pet do they have"


def install(folder, *options, **settings):
    command = [*COMMAND, "install-model", str(folder), *options]
    return subprocess.run(command, env=environment(settings), capture_output=True, text=True)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Its model comes only after it has started."""
    folder = tmp_path_factory.mktemp("search")
    installed = install(folder / "staged", MEMREPO_SEARCH_MODEL="")
    assert installed.returncode == 0, installed.stderr
    with serving(folder, {"MEMREPO_SEARCH_MODEL": str(folder / "model")}) as server, Platform(server.url) as platform:
        session = platform.open()
        session.save(remember(FERRET))
        server.before = [ok(session.get("/search", q=query)) for query in ("ferret", PET)]
        (folder / "staged").rename(folder / "model")
        eventually(lambda: session.search(PET), 90)
        yield server
    assert '"level": "error"' not in server.log.read_text()


@pytest.fixture
def known(session):
    session.save(*map(remember, FACTS))
    return session


def test_until_the_model_comes_search_is_by_words_with_one_warning(server):
    assert [(len(answer["hits"]), answer["indexing"]) for answer in server.before] == [(1, False), (0, False)]
    (warning,) = [line for line in server.log.read_text().splitlines() if "words alone" in line]
    assert "tokenizer.json" in json.loads(warning)["cause"]


def test_the_first_search_of_a_small_drive_is_by_meaning(known):
    answer = ok(known.get("/search", q="which foods are dangerous for them"))
    assert (answer["hits"][0]["text"], answer["indexing"]) == (PEANUTS, False)
    assert known.search("musical instrument")[0] == "Plays the cello"


def test_a_query_that_matches_nothing_returns_nothing(known):
    queries = ["quantum chromodynamics", "Byzantine emperors", "xqjvkw plmzt", "发票", "горнолыжный курорт", "", '"?!']
    assert [query for query in queries if known.search(query)] == []


def test_an_exact_word_comes_first_even_if_the_model_knows_nothing_of_it(known):
    lines = {
        "发布": "发布前先跑pytest",
        "pytest": "发布前先跑pytest",
        "会議": "会議は火曜日です",
        "배포": "금요일에는 배포하지 않는다",
        "lodz": "Was born in Łódź",
        "ERR_CONN_42": "After a long night of looking we saw that the proxy is what logs ERR_CONN_42",
        "ERR_CONN_43": "ERR_CONN_43",
        "conn_err_42": "conn_err_42",
        "fetchUserById": "Call fetch_user_by_id only once",
        "oauth": "Signs in with OAuth2",
        'C++"': "Builds as C++17",
        "C#": "Dislikes C#",
    }
    known.save(*map(remember, {*lines.values(), "Writes C by hand", "Connection error", "Fetch the user"}))
    assert {query: known.search(query)[0] for query in lines} == lines


def test_a_heading_or_a_path_tells_whom_an_entry_is_about(known):
    known.save(
        write("people/omar.md", "- Drinks only tea\n"),
        write("people/priya.md", "- Drinks only coffee\n"),
        write("team.md", "## Wei\n- Drinks only water\n"),
    )
    for name, drink in (("Omar", "tea"), ("Priya", "coffee"), ("Wei", "water")):
        assert next(text for text in known.search(f"what does {name} drink") if text != name).endswith(drink)


def test_a_forgotten_entry_is_found_only_in_the_past_and_an_erased_one_nowhere(known):
    assert known.search(PET) == [FERRET]
    old = known.tip()
    known.save(forget(known.id_of(FERRET)))
    assert known.search(PET) == known.search("ferret") == []
    assert known.search(PET, revision=old) == [FERRET]
    assert known.search(PET) == []
    known.erase(text="ferret")
    refused(known.get("/search", q=PET, revision=old), 404, "not_found")
    assert known.search(PET, revision=known.history()[-1]["revision"]) == []


def test_a_large_drive_catches_up_by_itself_while_saves_and_other_drives_go_on(server, platform, known):
    large = platform.open(user="bob")
    large.save(write("numbers.md", "".join(f"- {number}\n" for number in range(500)) + f"- {FERRET}\n"))
    before = metric(server, "memrepo_drive_memory_bytes")
    assert ok(large.get("/search", q=PET))["indexing"]
    assert metric(server, "memrepo_drive_memory_bytes") > before + 500 * 384
    large.save(remember("Owns a zither"))
    assert large.search("zither stand")[0] == "Owns a zither"
    assert known.search(PET) == [FERRET]
    eventually(lambda: not metric(server, "memrepo_drive_search_backlog_lines"), 90)
    eventually(lambda: not ok(large.get("/search", q=PET))["indexing"])
    assert large.search(PET)[0] == FERRET

    # The rows of what is gone are dropped, and those that stay keep their vectors.
    large.save(write("numbers.md", f"- {FERRET}\n"), base=large.tip())
    assert (large.search(PET)[0], large.search("zither")[0], large.search("499")) == (FERRET, "Owns a zither", [])


def test_an_index_does_not_grow_with_what_has_left_its_drive():
    index, sizes = Index(), []
    for version in range(20):
        file = File("".join(f"- Build {version}x{number}\n" for number in range(300)).encode())
        view = index.view(file.id, {"MEMORY.md": file}, is_tip=True)
        index.ask_for_vectors(view)
        assert index.search(view, f"{version}x7", None, view.is_entry, 1)[0][1].number == 8
        sizes.append(index.memory_bytes)
    assert max(sizes) < 2 * sizes[0]


def test_a_score_does_not_depend_on_what_was_indexed_with_the_line_or_before_it(platform, known):
    other = platform.open(user="bob")
    for text in ["Has a dog", *FACTS]:
        other.save(remember(text))
        other.search(PET)
    other.save(forget(other.id_of("Has a dog")))
    one, two = ([hit["score"] for hit in ok(drive.get("/search", q="a pet"))["hits"]] for drive in (known, other))
    assert one == pytest.approx(two, abs=1e-5)
    assert one


async def test_a_download_that_hangs_is_ended(tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{silent.getsockname()[1]}")
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        with pytest.raises(NoModel, match="did not end"):
            await fetch("some/model", 1)


def test_an_optional_install_only_warns(tmp_path):
    done = install(tmp_path / "to", "--optional", MEMREPO_SEARCH_MODEL=str(tmp_path))
    assert (done.returncode, done.stdout, "words alone" in done.stderr) == (0, "", True)
