import pytest

from memrepo_notes.files.files import MEMORY, NEW_MEMORY, File
from memrepo_notes.projects.projects import Projects, Scope
from memrepo_notes.save.changes import RememberChange
from tests.notes.drives import Drive, codes, texts, tree

WEB = "git.example/acme/web"


def named(project, body=""):
    return f"---\nproject: {project}\n---\n{body}"


def scope_of(files, project):
    return Scope(Projects(tree({MEMORY: NEW_MEMORY} | files)), project)


def test_a_project_has_its_note_and_the_folder_of_that_name_even_in_the_archive():
    projects = scope_of({"projects/a.md": named("one"), "projects/a/b.md": named("two")}, None).projects
    owners = {
        "projects/a.md": "one",
        "projects/a/deep/x.txt": "one",
        "archive/projects/a/x.md": "one",
        "projects/a/b.md": "two",
        "projects/a/b/x.md": "two",
        "projects/ab.md": None,
        "a/x.md": None,
    }
    assert {path: projects.owner(path) for path in owners} == owners


@pytest.mark.parametrize(
    "path",
    ["projects/web.md", "Projects/Web.md", "projects/acme_web.md", "projects/acme/web.md", "projects/web.markdown"],
)
def test_a_note_that_has_the_projects_name_and_names_none_is_adopted(path):
    scope = scope_of({path: "- Uses bun\n", "projects/website.md": ""}, WEB)
    assert (scope.path, scope.notes, scope.projects.awaits_adoption(WEB)) == (path, [path], True)
    assert scope.claim(scope.projects.files, {path})[path].data.decode() == named(WEB, "- Uses bun\n")


def test_a_folder_without_a_note_is_adopted_with_a_new_note_beside_it():
    scope = scope_of({"projects/web/build.md": "- Uses bun\n"}, WEB)
    claimed = scope.claim(scope.projects.files, {scope.path})
    assert Projects({**scope.projects.files, **claimed}).owner("projects/web/build.md") == WEB
    assert b"[[projects/web]]" in claimed[MEMORY].data


@pytest.mark.parametrize("project", ["web", "Web", "git.example/other/web"])
def test_a_note_that_names_another_project_is_never_shared(project):
    scope = scope_of({"projects/web.md": named(WEB), "projects/web/build.md": ""}, project)
    assert scope.path.startswith("projects/web--")
    assert (scope.notes, scope.is_foreign("projects/web.md"), scope.is_foreign("projects/web/build.md")) == (
        [],
        True,
        True,
    )


def test_a_note_under_the_name_that_a_session_was_told_is_its_own_although_another_has_come_since():
    told = scope_of({}, WEB).path
    scope = scope_of({"projects/web.md": "- Came since\n"}, WEB)
    claimed = scope.claim({**scope.projects.files, told: File(b"- Uses bun\n")}, {told})
    assert claimed[told].data.decode() == named(WEB, "- Uses bun\n")


def test_a_conflicts_copy_is_not_taken_for_the_projects_note():
    scope = scope_of({"projects/web.md": named("web"), "projects/web.conflict-0123abcd.md": named("web")}, "web")
    assert (scope.path, scope.notes) == ("projects/web.md", ["projects/web.md"])


@pytest.mark.parametrize(
    ("encoding", "eol"),
    [
        ("utf-8-sig", "\n"),
        ("utf-8", "\r\n"),
        ("utf-8", "\r"),
        ("utf-16", "\r\n"),
        ("cp1252", "\n"),
    ],
)
def test_a_note_is_read_and_adopted_in_any_encoding(encoding, eol):
    for text in (named("café", "- Café first\n"), "- Café first\n", "---\ntags: a\n---\n- Café first"):
        scope = scope_of({"projects/café.md": text.replace("\n", eol).encode(encoding)}, "café")
        files = {**scope.projects.files, **scope.claim(scope.projects.files, {scope.path})}
        files = tree({path: file.data for path, file in files.items()})
        assert (Projects(files).notes, texts(files)) == ({"café": ["projects/café.md"]}, ["Café first"])


def test_a_writer_is_not_told_to_replace_another_projects_entry():
    drive = Drive({"projects/a.md": named("a", "- Install all packages here with uv\n"), "projects/b.md": named("b")})
    assert codes(drive.save(RememberChange("Install all packages here with pip", "projects/b.md"))) == []
    assert codes(drive.save(RememberChange("Install all packages here with bun"))) == []
    assert codes(drive.save(RememberChange("Install all packages here with uv too", "projects/a.md"))) == [
        "similar_entry"
    ]
