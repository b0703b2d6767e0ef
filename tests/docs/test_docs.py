import re
import subprocess
import sys
from pathlib import Path

from markdown_it import MarkdownIt

from memrepo_dreaming.settings import DreamingSettings
from memrepo_drive.settings import DriveSettings
from memrepo_gateway.settings import GatewaySettings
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


def test_the_manual_has_every_setting_and_route(platform):
    manual = "".join(page.read_text() for page in PAGES)
    settings = {name for model in (DriveSettings, GatewaySettings, DreamingSettings) for name in model.model_fields}
    assert [name for name in settings if f"`{name.upper()}`" not in manual] == []
    routes = platform.http.get("/openapi.json").json()["paths"]
    assert [route for route in routes if route not in manual] == []
