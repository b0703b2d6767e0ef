"""Takes a screenshot of every page, wide and narrow, light and dark. `--readme` also updates the one in docs/."""

import argparse
import tempfile
from itertools import product
from pathlib import Path

import httpx

from scripts.browser import chromium
from scripts.launch import serving
from scripts.sample import Caller
from scripts.tour import tour

_SIZES = {"wide": (1180, 760), "narrow": (390, 760)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--readme", action="store_true")
    parser.add_argument("--language", default="en")
    asked = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as data,
        serving(Path(data)) as server,
        httpx.Client(base_url=server.url, trust_env=False, timeout=60) as http,
        chromium() as browser,
    ):
        page = browser.new_page()
        for name in tour(page, Caller(http), asked.language):
            page.mouse.move(0, 0)
            for scheme, (size, (width, height)) in product(("dark", "light"), reversed(_SIZES.items())):
                page.set_viewport_size({"width": width, "height": height})
                page.emulate_media(color_scheme=scheme)
                page.screenshot(path=asked.folder / f"{name}-{size}-{scheme}.png", full_page=True)
            if asked.readme and name == "files":
                page.screenshot(path=Path(__file__).parents[1] / "docs" / "memory-page.png", full_page=True)


if __name__ == "__main__":
    main()
