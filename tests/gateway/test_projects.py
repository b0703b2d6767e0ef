import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.drive.test_import import imported
from tests.support.checkouts import Clone
from tests.support.disks import Disks
from tests.support.mcp_tools import Tools
from tests.support.platform import move, ok, refused, remember, revert, write, zipped
from tests.support.world import running

WEB, API = "git.example/acme/web", "git.example/acme/api"


def projects_of(session):
    return {one["id"]: (one["path"], one["entries"]) for one in ok(session.get("/projects"))["projects"]}


def codes(card):
    return [warning["code"] for warning in card["warnings"]]


@pytest.fixture
def web(platform):
    session = platform.open(project="git@git.example:acme/web.git")
    session.save(remember("Installs with bun"), remember("Installs nothing globally", scope="user"))
    return session


@pytest.fixture
def api(platform):
    session = platform.open(project=API)
    session.save(remember("Installs with uv", description="Installs need uv"))
    return session


def test_a_session_starts_with_its_own_projects_note_and_no_others(platform, web, api):
    later, without = platform.open(project="https://git.example/acme/web/"), platform.open()
    assert later.project == web.project == {"id": WEB, "path": web.project["path"]}
    assert later.project["path"] in later.instructions
    assert later.context.index("nothing globally") < later.context.index("with bun")
    assert " uv" not in later.context
    assert " uv" not in without.context
    assert (without.project, without.recalled, "with bun" in without.context) == (None, [], False)
    assert later.read(later.project["path"])["content"].startswith(f"---\nproject: {WEB}\n---\n# Web\n")


def test_a_path_comes_before_the_scope_and_no_project_means_memory(platform, web):
    web.save(remember("Likes tea", path="food", scope="project"))
    assert web.texts("food.md") == ["Likes tea"]
    assert codes(platform.open().save(remember("Uses tabs", scope="project"))) == ["no_project"]
    assert web.texts() == ["Installs nothing globally", "Uses tabs"]
    refused(web.saving(remember("One", scope="team")), 422, "invalid")


def test_a_save_to_a_note_that_the_project_will_not_be_given_is_warned_of(web, api):
    for path in (api.project["path"], "projects/misc.md"):
        assert codes(web.save(remember("Lints on save", path=path))) == ["other_project"]
    assert codes(web.save(remember("Builds nightly", path=web.project["path"].replace(".md", "/ci.md")))) == []


def test_the_list_counts_the_entries_of_a_projects_note_and_folder(web, api):
    web.save(remember("Builds nightly", path=web.project["path"].replace(".md", "/ci.md")))
    assert projects_of(web) == {API: (api.project["path"], 1), WEB: (web.project["path"], 2)}


def test_each_odd_id_gets_a_safe_note_of_its_own(platform, tmp_path):
    odd = [
        "../x",
        "x",
        "aux",
        "AUX",
        "é" * 256,
        "é" * 255 + "e",
        "決済",
        "..",
        ".git",
        "*",
        " ",
        "no",
        'a: "b" #c',
        "[[a]]",
    ]
    for number, project in enumerate(odd):
        session = platform.open(project=project)
        assert codes(session.save(remember(f"Fact{number}."))) == []
    for number, project in enumerate(odd):
        context = platform.open(project=project).context
        assert (context.count("Fact"), f"Fact{number}." in context) == (1, True)
    assert set(projects_of(session)) == set(odd)
    assert len(list((platform.clone(session.drive, tmp_path) / "projects").glob("*.md"))) == len(odd)


@pytest.mark.parametrize("project", ["", "a" * 257, "a\nb", "a\0", 7, ["web"]])
def test_a_bad_id_is_refused_by_the_name_of_its_field(platform, session, project):
    answers = [
        platform.opening(project=project),
        session.changing(project=project),
        session.saving(remember("A"), project=project),
    ]
    answers += [session.get("/search", q="a", project=project)] if isinstance(project, str) else []
    for answer in answers:
        assert "project" in refused(answer, 422, "invalid")["detail"]


def test_of_projects_with_one_name_that_start_at_once_only_one_adopts_its_note(platform, session):
    session.save(remember("Uses bun", path="projects/web"))
    reader = platform.open(project=WEB, access="read")
    assert ("Uses bun" in reader.context, projects_of(session)) == (True, {})
    with ThreadPoolExecutor() as pool:
        rivals = list(pool.map(lambda owner: platform.open(project=f"git.example/{owner}/web"), "abcd"))
    (winner,) = (one for one in rivals if "Uses bun" in one.context)
    assert projects_of(session) == {winner.project["id"]: ("projects/web.md", 1)}
    assert len({one.project["path"] for one in rivals}) == 4


def test_sessions_that_make_a_projects_note_at_once_share_it(platform):
    sessions = [platform.open(project=WEB) for _ in range(6)]
    path = sessions[0].project["path"]
    changes = [remember(f"Fact {n}") if n % 2 else write(path, f"# Web\n\n- Fact {n}\n") for n in range(6)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda one, change: one.save(change, base=one.revision), sessions, changes))
    assert (projects_of(sessions[0]), sessions[0].paths()) == ({WEB: (path, 6)}, ["MEMORY.md", path])


def test_a_project_follows_its_note_when_that_moves_and_outlasts_a_rewrite(platform, web):
    web.save({"op": "move", "path": web.project["path"], "to": "projects/shop.md"})
    platform.open().save(write("projects/shop.md", "- Uses tabs\n"), base=web.tip())
    assert "tabs" not in platform.open(project="shop").context
    web.save(remember("Builds nightly"))
    assert projects_of(web) == {WEB: ("projects/shop.md", 2)}


def under_projects(session):
    return {path.removeprefix("projects/"): session.texts(path) for path in session.paths() if "/" in path}


@pytest.fixture
def two_folders(platform):
    for name in ("api", "web"):
        session = platform.open(project=name)
        session.save(remember(f"Is {name}"), remember(f"Deploys {name}", path=f"projects/{name}/ops"))
    return session


@pytest.mark.parametrize("how", ["move", "with the folder", "write and delete", "push"])
def test_a_projects_folder_follows_its_note_and_back(platform, two_folders, how, tmp_path):
    web, note = two_folders, move("projects/web.md", "projects/shop.md")
    before = under_projects(web)
    if how == "push":
        clone = Clone(web, tmp_path)
        clone.git("mv", note["path"], note["to"])
        clone.commit().push()
    elif how == "write and delete":
        web.save(write(note["to"], web.read(note["path"])["content"]), {"op": "delete", "path": note["path"]})
    else:
        folder = [move("projects/web/ops.md", "projects/shop/ops.md")] if how == "with the folder" else []
        web.save(note, *folder)

    assert projects_of(web)["web"] == ("projects/shop.md", 2)
    assert "[[projects/shop/ops]]" in web.read()["content"]
    assert platform.open().recall("Deploys web") == []
    revert(web, web.history(limit=1)[0])
    assert under_projects(web) == before


def test_a_folder_follows_with_what_came_later_and_overwrites_nothing(two_folders):
    web, base = two_folders, two_folders.tip()
    web.save(remember("Tests nightly", path="projects/web/ci"), remember("Is no one's", path="projects/shop/ops"))
    before = under_projects(web)

    card = web.save(move("projects/web.md", "projects/shop.md"), base=base)

    assert {path: texts for path, texts in under_projects(web).items() if "api" not in path} == {
        "shop.md": ["Is web"],
        "shop/ci.md": ["Tests nightly"],
        "shop/ops.md": ["Is no one's"],
        "shop/ops-2.md": ["Deploys web"],
    }
    web.save(remember("Logs little", path="projects/shop/logs"))
    revert(web, card)
    assert under_projects(web) == before | {"web/logs.md": ["Logs little"]}


@pytest.mark.parametrize(
    ("changes", "note"),
    [
        ([{"op": "delete", "path": "projects/web.md"}], "web"),
        ([move("projects/web.md", "web.md")], "web"),
        ([{"op": "delete", "path": "projects/web.md"}, move("projects/api.md", "projects/web.md")], "web-2"),
    ],
)
def test_a_folder_stays_in_its_project_when_the_note_goes(platform, two_folders, changes, note):
    web, before = two_folders, under_projects(two_folders)

    card = web.save(*changes)

    assert (projects_of(web)["web"], web.texts(f"projects/{note}/ops.md")) == (
        (f"projects/{note}.md", 1),
        ["Deploys web"],
    )
    for project in (None, "api", "git.example/other/web"):
        assert "Deploys web" not in platform.open(project=project, task="Deploys web").context
    revert(web, card)
    assert under_projects(web) == before


def test_a_folder_stays_in_its_project_when_the_save_that_made_the_note_is_reverted(platform):
    web = platform.open(project="web")
    card = web.save(remember("Is web"))
    web.save(remember("Deploys web", path="projects/web/ops"))
    revert(web, card)
    assert projects_of(web) == {"web": ("projects/web.md", 1)}
    web.save({"op": "delete", "path": "projects/web.md"}, {"op": "delete", "path": "projects/web/ops.md"})
    assert web.paths() == ["MEMORY.md"]


def test_a_zip_of_a_projects_folder_keeps_that_folder_in_any_case(platform, session):
    archive = zipped({"Projects/web.md": "---\nproject: web\n---\n- Is web\n"})
    ok(platform.call("POST", f"/drives/{session.drive}/import", content=archive))
    assert projects_of(session) == {"web": ("Projects/web.md", 1)}


@pytest.mark.parametrize("how", ["remember", "stale write", "push", "import"])
def test_a_new_note_follows_a_folder_that_has_moved_unseen(platform, two_folders, how, tmp_path):
    web, base, path, text = two_folders, two_folders.tip(), "projects/web/ci.md", "- Tests nightly\n"
    clone, note = Clone(web, tmp_path) if how == "push" else None, web.read("projects/web.md")["content"]
    platform.open().save(move("projects/web.md", "projects/shop.md"))

    if how == "push":
        clone.write(path, text).commit().push()
    elif how == "import":
        archive = zipped({"projects/web.md": note, path: text})
        ok(platform.call("POST", f"/drives/{web.drive}/import", content=archive))
    elif how == "stale write":
        web.save(write(path, text), base=base)
    else:
        assert codes(web.save(remember("Tests nightly", path=path, description="CI"))) == []
        assert "[[projects/shop/ci]]: CI" in web.read()["content"]

    assert (web.texts("projects/shop/ci.md"), path in web.paths()) == (["Tests nightly"], False)
    revert(web, web.history(limit=1)[0])
    assert projects_of(web)["web"] == ("projects/shop.md", 2)


def test_projects_that_swap_names_swap_folders_and_one_that_is_archived_keeps_its_own(two_folders):
    web = two_folders
    web.save(*(move(f"projects/{a}.md", f"projects/{b}.md") for a, b in [("web", "x"), ("api", "web"), ("x", "api")]))
    web.save(move("projects/api.md", "archive/projects/api.md"))
    assert (web.texts("projects/api/ops.md"), web.texts("projects/web/ops.md")) == (["Deploys web"], ["Deploys api"])


@pytest.mark.parametrize("link", ["[[web]]", "[[web.md|Shop]]", "[[Web]]", "[Shop](./projects/web.md)"])
def test_a_description_reaches_its_own_project_alone_however_its_link_is_written(platform, session, link):
    session.save(write("MEMORY.md", f"# Memory\n\n## Index\n- {link}: Needs bun\n"), base=session.tip())
    assert "Needs bun" in platform.open().context
    session.save(write("projects/web.md", "---\nproject: web\n---\n- Is a shop\n"))

    given = {project: "Needs bun" in platform.open(project=project).context for project in (None, "api", "web")}

    assert given == {None: False, "api": False, "web": True}


def test_a_search_finds_another_projects_notes_only_when_it_asks(platform, web, api):
    own, other = {"Installs with bun", "Installs nothing globally"}, {"Installs with uv"}

    def found(session, **params):
        return {hit["text"] for hit in ok(session.get("/search", q="installs", **params))["hits"] if hit["id"]}

    assert set(web.search("installs")) == own
    assert found(web, project="*") == found(platform.open()) == own | other
    assert found(web, project="git@git.example:acme/api.git") == {"Installs nothing globally"} | other
    assert found(web, path="projects/") == {"Installs with bun"}
    assert found(web, path=api.project["path"]) == found(web, path=api.project["path"].removesuffix(".md")) == other


def test_a_path_that_spells_one_project_does_not_open_another_that_begins_so(platform):
    web, admin = platform.open(project="web"), platform.open(project="web-admin")
    web.save(remember("Installs with bun"))
    admin.save(remember("Installs with npm"))
    assert web.search("installs", path="projects/web") == ["Installs with bun"]


def test_a_description_is_set_and_replaced_on_the_notes_one_line_of_the_index(session):
    session.save(remember("Likes tea", path="food", description="What she drinks"))
    session.save(write("food.md", "- Likes figs\n", description="What she\neats"), base=session.tip())
    session.save(write("cars.md", "- Has none\n", description="Cars [source: x]"), base=session.revision)
    assert session.read()["content"].endswith("## Index\n- [[food]]: What she eats\n- [[cars]]: Cars \\[source: x]\n")
    refused(session.saving(remember("One", description="Of memory")), 422, "invalid")
    refused(session.saving(remember("One", path="food", description="a " * 101)), 413, "too_large")
    refused(session.saving(remember("One", path="food", description="password: Xk9#mQ2vLp7z")), 422, "secret_detected")


@pytest.mark.parametrize("way", ["rest", "git"])
def test_a_context_that_is_written_back_takes_no_source_and_spreads_no_fact(platform, web, api, tmp_path, way):
    web.save(remember("Indents every stylesheet with tabs", path=web.project["path"].replace(".md", "/style.md")))
    later = platform.open(project=WEB, task="Indent the stylesheet")
    before, content = later.read()["content"], later.context.replace("\n## Index", "- New\n\n## Index")
    assert "with tabs" in content
    if way == "git":
        Clone(later, tmp_path).write("MEMORY.md", content).commit().push()
    else:
        later.save(write("MEMORY.md", content), base=later.revision)
    assert later.read()["content"] == before.replace("\n## Index", "- New\n\n## Index")


def test_a_change_of_project_answers_with_its_context_and_moves_the_saves(platform, web, api):
    changed = ok(web.changing(project="https://git.example/acme/api.git", interface="mcp"))
    assert changed["project"] == api.project == ok(platform.call("GET", f"/sessions/{web.session}"))["project"]
    assert ("with uv" in changed["context"], "with bun" in changed["context"]) == (True, False)
    assert api.project["path"] in changed["instructions"]
    assert web.save(remember("Lints with ruff"))["files"][0]["path"] == api.project["path"]
    assert ok(web.changing(access="read"))["project"] == api.project
    left = ok(web.changing(project=None))
    assert (left["project"], left["access"], "with uv" in left["context"]) == (None, "read", False)
    refused(web.changing(), 422, "invalid")


def test_a_change_of_project_shows_nothing_without_access_or_memory(platform, web):
    closed = platform.open(access="none")
    assert ok(closed.changing(project=WEB))["context"] is None
    ok(platform.switch({"personal": False}, "ada"))
    assert ok(platform.open().changing(project=WEB))["context"] is None


def test_a_child_and_a_resumed_session_keep_the_project_unless_they_name_one(platform, web, api):
    assert platform.open(parent=web.session).project == web.project
    assert platform.open(parent=web.session, project=API).project == api.project
    platform.open(external_id="chat", project=WEB)
    assert "with bun" in platform.open(external_id="chat").context
    assert "with bun" not in platform.open(external_id="chat", project=API).context


def test_a_team_shares_what_it_knows_of_a_project_with_that_project_alone(platform):
    platform.team("shop", ada="write", bob="read")
    ada = platform.open(teams=["shop"], project=WEB)
    ada.on("shop").save(remember("Installs with bun"))
    bob = platform.open(user="bob", teams=["shop"], project=API, task="Install with bun")
    assert ("bun" in bob.context + bob.on("shop").context, bob.on("shop").search("bun")) == (False, [])
    (mount,) = ok(bob.changing(project=WEB))["mounts"]
    assert ("with bun" in mount["context"], mount["project"], projects_of(ada)) == (True, ada.project, {})


def test_a_note_that_is_pushed_where_the_instructions_say_becomes_the_projects(platform, tmp_path):
    session = platform.open(project=WEB, interface="git")
    path = session.project["path"]
    assert path in session.instructions
    clone = Clone(session, tmp_path).write(path, "# Web\n\n- Uses bun\n").commit()
    clone.push()
    clone.replace("bun\n", "bun\n- Uses tabs\n", path).commit().push()
    assert clone.pull().read(path) == f"---\nproject: {WEB}\n---\n# Web\n\n- Uses bun\n- Uses tabs\n"
    assert (clone.read().count("[[projects/"), "Uses tabs" in platform.open(project=WEB).context) == (1, True)


def test_an_import_keeps_apart_two_projects_whose_notes_have_one_name(platform):
    ours = platform.open(project="web")
    ours.save(remember("Uses bun"))
    theirs = {"projects/web.md": f"---\nproject: {WEB}\n---\n- Uses npm\n", "projects/web/ci.md": "- Uses Jenkins\n"}
    for more in ({}, {"tea.md": "- Likes tea\n"}):
        ok(platform.call("POST", f"/drives/{ours.drive}/import", content=zipped(theirs | more)))
        assert ours.search("uses") == ["Uses bun"]
        assert sorted(platform.open(project=WEB).search("uses")) == ["Uses Jenkins", "Uses npm"]


def test_the_tools_save_search_and_list_by_project(web, api):
    tools = Tools(web)
    assert web.project["path"] in tools("memory_remember", text="Builds nightly", description="The shop")
    assert "MEMORY.md" in tools("memory_remember", text="Likes tea", scope="user")
    assert " uv" not in tools("memory_search", query="installs")
    assert "with uv" in tools("memory_search", query="installs", project="*")
    assert "with uv" in tools("memory_search", query="installs", path=f"[[{api.project['path'][:-3]}]]")
    assert f'"{API}": {api.project["path"]}' in tools("memory_list")


def tell_private_things(platform):
    remote = "https://ada:zorbpass@git.example/acme/web.git"
    session = platform.open(project=remote, task="zorbtask " * 100_000)
    session.save(remember("Likes zorbfact with tea", path="food"), remember("Uses bun"), project=remote)
    assert session.recall("zorbfact tea zorbquery") == ["Likes zorbfact with tea"]
    ok(session.changing(project=remote.replace("web", "api")))
    session.search("tea", project=remote)


def test_no_password_of_a_remote_and_no_task_or_query_is_logged(server, platform):
    tell_private_things(platform)
    assert not re.search("zorb(fact|pass|task|query)", server.log.read_text())


def test_no_password_of_a_remote_and_no_task_or_query_is_stored(tmp_path):
    with running(tmp_path, cache_dir=tmp_path / "cache", snapshot_records=3) as world, world.platform() as platform:
        tell_private_things(platform)
        assert list(Disks(tmp_path).giving_back(["zorbfact", "zorbpass", "zorbtask", "zorbquery"])) == ["zorbfact"]


def test_erasing_a_projects_note_keeps_the_rest_of_its_folder_in_the_project(platform, web, tmp_path):
    note, task = web.project["path"], "How do deploys reach the staging cluster?"
    folder = note.removesuffix(".md")
    web.save(remember("Deploys go through the Zorblatt staging cluster", path=f"{folder}/deploy.md"))
    old, erased = web.read(note)["content"], web.erase(path=note)
    assert (erased["note_lines"], erased["paths"]) == (["Installs with bun"], [note])
    imported(web, zipped({note: f"{old}- Is new\n- Is newer\n"}))

    assert web.read(note)["content"].strip() == f"---\nproject: {WEB}\n---\n# Web"
    assert ["Zorblatt" in platform.open(task=task, project=project).context for project in (None, WEB)] == [False, True]
    assert "with bun" not in Clone(platform.open(), tmp_path).git("log", "--patch")
    assert web.erase(path=note)["commits"] == 0
    web.erase(path=folder)
    web.erase(path=note)
    assert web.paths() == ["MEMORY.md"]
