"""The manual's links, source paths, routes and opening examples match the code."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from scripts.launch import KEY, environment

ROOT = Path(__file__).resolve().parents[2]
README, PAGES = ROOT / "README.md", sorted((ROOT / "docs").glob("*.md"))


def rendered(page):
    return MarkdownIt().enable("table").render(page.read_text())


def links_in(page):
    """The file and the anchor of each link and picture that stays in the repository."""
    links = re.findall(r'<(?:a href|img src)="(?!https?:)([^"#]*)#?([^"]*)"', rendered(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in links]


def anchors_in(page):
    headings = re.findall(r"<h\d>(.*)</h\d>", rendered(page))
    return {re.sub(r"<.*?>|&\w+;|[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_a_heading():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in (README, *PAGES)
        for target, anchor in links_in(page)
        if not target.exists() or (anchor and anchor not in anchors_in(target))
    ]
    assert broken == []


def test_the_readme_links_every_page():
    assert set(PAGES) - {target for target, _ in links_in(README)} == set()


def test_the_readmes_example_runs(server, tmp_path):
    example = re.search(r"```python\n(.*?)```", README.read_text(), re.DOTALL)[1]
    (tmp_path / ".memrepo").mkdir()
    (tmp_path / ".memrepo" / "api-key").write_text(KEY)
    command = [sys.executable, "-c", example.replace("http://127.0.0.1:8080", server.url)]
    printed = subprocess.run(
        command, cwd=tmp_path, env=environment({"MEMREPO_API_KEY": ""}), capture_output=True, text=True, check=True
    ).stdout
    assert [words in printed for words in ("every bug fix", "with bun", "with uv")] == [True, True, False]


def test_the_example_of_projects_prints_what_it_says(server, platform):
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/projects.md").read_text(), re.DOTALL)[1]
    command = [sys.executable, "-c", example.replace('"acme"', f'"{platform.org}"')]
    printed = subprocess.check_output(command, env=environment({"MEMREPO_URL": server.url}), text=True)
    assert [printed.count(words) for words in ("short answers", "vegan dish", "bun")] == [1, 1, 0]


@pytest.mark.processes
@pytest.mark.parametrize(
    "name",
    "access api client command-line git import mcp notes observing pages people search security teams".split(),  # noqa: SIM905
)
def test_the_pages_opening_example_runs(server, platform, tmp_path, name):
    language, example = re.search(r"```(\w+)\n(.*?)```", (ROOT / f"docs/{name}.md").read_text(), re.DOTALL).groups()
    given = {"MEMREPO_URL": server.url, "no_proxy": "127.0.0.1", "HOME": str(tmp_path)}
    given["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    if name == "git":
        (tmp_path / ".gitconfig").write_text("[user]\nname = Ada\nemail = ada@acme.example\n")
        opened = platform.opening().json()
        given["GIT_URL"] = opened["git_url"].replace("://", f"://agent:{opened['token']}@")
    program = {"python": [sys.executable, "-c"], "sh": ["sh", "-euc"]}[language]
    subprocess.run([*program, example.replace("acme", platform.org)], cwd=tmp_path, env=environment(given), check=True)


def test_the_api_page_lists_exactly_the_routes(platform):
    listed = re.search(r"## Routes\n(.*?)\n## ", (ROOT / "docs/api.md").read_text(), re.DOTALL)[1]
    assert set(re.findall(r"`(/.*?)`", listed)) == set(platform.http.get("/openapi.json").json()["paths"])


def test_every_source_path_in_the_manual_exists():
    """A path from the repository's root must be exact. A shorter one must be the end of some source file's path."""
    sources = [path.as_posix() for top in ("libs", "services", "scripts") for path in (ROOT / top).rglob("*.py")]
    missing = []
    for page in PAGES:
        text = page.read_text()
        rooted = re.findall(r"(?<![\w/.-])(?:libs|services|scripts|tests|deploy|docs|\.ci)/[\w./-]*", text)
        missing += [f"{page.name}: {path}" for path in rooted if not (ROOT / path.rstrip(".")).exists()]
        short = re.findall(r"`([\w/]+\.py)`", text)
        missing += [
            f"{page.name}: {path}"
            for path in short
            if path not in rooted and not any(source.endswith(f"/{path}") for source in sources)
        ]
    assert missing == []


def test_the_architecture_page_names_each_packages_folders_and_only_what_exists():
    page = (ROOT / "docs/architecture.md").read_text()
    sections = dict(re.findall(r"^### .*?`(\S+)/`\n(.*?)(?=^##)", page, re.DOTALL | re.MULTILINE))
    packages = {path.parent for top in ("libs", "services") for path in (ROOT / top).glob("*/__init__.py")}
    assert {ROOT / package for package in sections} == packages
    for package, section in sections.items():
        folders = {f"{path.parent.name}/" for path in (ROOT / package).glob("*/__init__.py")}
        assert folders <= set(re.findall(r"`(\w+/)`", section)), package
        for item in section.split("\n- "):
            names = re.findall(r"`([\w/]+(?:/|\.py))`", item)
            places = [ROOT / package, *(ROOT / package / name for name in names[:1])]
            missing = [name for name in names if not any((place / name).exists() for place in places)]
            assert missing == [], package
