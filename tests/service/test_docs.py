import re
import subprocess
import sys
from pathlib import Path

import memrepo_dreaming.settings
import memrepo_drive.settings
import memrepo_gateway.settings
from scripts.launch import KEY, environment

ROOT = Path(__file__).parents[2]


def test_the_readmes_example_runs(server, tmp_path):
    example = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    (tmp_path / ".memrepo").mkdir()
    (tmp_path / ".memrepo" / "api-key").write_text(KEY)
    command = [sys.executable, "-c", example.replace("http://127.0.0.1:8080", server.url)]
    printed = subprocess.run(
        command, cwd=tmp_path, env=environment({"MEMREPO_API_KEY": ""}), capture_output=True, text=True, check=True
    ).stdout
    assert printed.startswith("Remembered 1 entry in MEMORY.md\n# Memory\n\n- Prefers bun over npm [source: ")


def test_the_manual_has_every_setting_and_route(platform):
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    services = (memrepo_drive, memrepo_gateway, memrepo_dreaming)
    settings = {name for service in services for name in service.settings.Settings.model_fields}
    assert [name for name in settings if f"`{name.upper()}`" not in manual] == []
    routes = platform.http.get("/openapi.json").json()["paths"]
    assert [route for route in routes if route not in manual] == []
