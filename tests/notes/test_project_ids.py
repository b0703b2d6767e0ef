import pytest
import yaml
from hypothesis import assume, example, given
from hypothesis import strategies as st

from memrepo_notes.files import paths
from memrepo_notes.limits import Limits
from memrepo_notes.markdown.parser import parse
from memrepo_notes.projects.ids import canonical, named_in, new_names, with_name

PIECES = [
    "https://",
    "ssh://",
    "git@",
    "u:p@",
    "a.b",
    "A",
    "/",
    ":",
    "@",
    ".git",
    ".",
    "22",
    "[::1]",
    " ",
    "-",
    "#",
    '"',
]
IDS = st.one_of(
    st.text(st.characters(exclude_categories=["Cc", "Cs"]), min_size=1, max_size=256),
    st.lists(st.sampled_from(PIECES), min_size=1, max_size=8).map("".join),
)


@pytest.mark.parametrize("ending", ["", ".git", "/", ".git/"])
@pytest.mark.parametrize(
    "start",
    [
        "git.example/", "https://git.example/", "HTTP://Git.Example:8080/", "https://ada@git.example/",
        "https://ada:hunter2@git.example/", "https://ada:hun@t/er2@git.example/", "https://:hunter2@git.example:1/",
        "ssh://git@git.example/", "ssh://git@git.example:2222/", "git+ssh://git@git.example:", "git://git.example/",
        "git@git.example:", "git@git.example:/", "git.example:", "ada:hunter2@git.example:", "ada:hunter2@git.example/",
    ],
)  # fmt: skip
def test_every_spelling_of_a_remote_is_its_host_and_path(start, ending):
    assert canonical(f"{start}Acme/web{ending}") == "git.example/Acme/web"


@pytest.mark.parametrize(
    "project",
    ["web", "Web", "web/", "web.git", "team:web", "../x", "/home/ada/web", "C:\\web", "ada@acme.example", " ", "決済"],
)
def test_an_id_that_is_no_remote_is_left_as_it_is(project):
    assert canonical(project) == project


def test_an_at_sign_in_a_path_is_no_login():
    assert canonical("https://ada:hunter2@git.example/@acme/web@v1.2") == "git.example/@acme/web@v1.2"


def test_an_address_that_is_not_gits_loses_its_password_too():
    assert canonical("svn://ada:hunter2@svn.example/web") == "svn://svn.example/web"


@given(IDS)
@example("a://@::/@")
def test_an_id_is_reduced_once_and_for_all(project):
    assert canonical(canonical(project)) == canonical(project) != ""


@given(IDS, st.sampled_from(["", "---\ntags: [a]\n---\n", "---\r\nproject:\r\ntags: [a]\r\n---\r\n"]))
def test_front_matter_gives_any_id_back_and_keeps_its_other_keys(project, front):
    project = canonical(project)
    written = with_name(front, project, "\n")
    assert named_in(parse(written + "# Note\n").front) == project
    assert ("tags: [a]" in written) == bool(front)


@pytest.mark.parametrize(
    "project", ["no", "Null", "1e3", "007", "2026-01-02", "a: b", "a #b", "- a", "[a]", "*a", "'", '"', "---", "\u2028"]
)
def test_a_yaml_reader_finds_the_same_id(project):
    assert next(yaml.safe_load_all(with_name("", project, "\n"))) == {"project": project}


@pytest.mark.parametrize("value", ["web", "'web'", '"web" # ours', "web   # ours", "web\t"])
def test_an_id_is_read_as_people_write_yaml(value):
    assert named_in(f"---\ntitle: A\nproject: {value}\n---\n") == "web"


@given(IDS, IDS)
def test_any_id_has_safe_names_that_no_other_has(one, other):
    assume(one != other)
    for name in new_names(one):
        assert paths.clean(f"projects/{name}.md", Limits()) == f"projects/{name}.md"
        assert not set(name) & set('/\\.:*?"<>|[]# ')
    assert {name.casefold() for name in new_names(one)}.isdisjoint(name.casefold() for name in new_names(other))
