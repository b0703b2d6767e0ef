"""The manual's recipe for billing prices what an organization used."""

import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

from scripts.launch import KEY
from tests.support.platform import eventually

PAGE = (Path(__file__).parents[2] / "docs/organizations.md").read_text()


def test_the_recipe_prices_last_month_and_any_other_range(server, platform, monkeypatch, capsys):
    monkeypatch.delenv("MEMREPO_TOKEN", raising=False)
    for name, value in {"MEMREPO_URL": server.url, "MEMREPO_API_KEY": KEY, "no_proxy": "127.0.0.1"}.items():
        monkeypatch.setenv(name, value)
    for number in range(10):
        platform.open(user=f"user {number % 2}")
    recipe = re.search(r"\n## Usage\n.*?```python\n(.*?)```", PAGE, re.DOTALL)[1]
    exec(recipe.replace('"acme"', f'"{platform.org}"'), defined := {})
    assert capsys.readouterr().out == "0\n"
    today = datetime.now(UTC).date()
    eventually(lambda: defined["cents_for"](platform.org, today - timedelta(days=1), today) == 2 * 1 + 10 * 0.2)
