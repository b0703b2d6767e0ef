"""A platform's own site, and a check of the page that is open."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from scripts.browser import AXE


class Host(BaseHTTPRequestHandler):
    """A platform's own site, which frames the address after the question mark."""

    def do_GET(self):
        framed = unquote(self.path.partition("?")[2])
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        script = "<script>onmessage = (event) => { window.told = event.data }</script>"
        self.wfile.write(f'<h1>The platform</h1>{script}<iframe width=900 height=600 src="{framed}"></iframe>'.encode())

    def log_message(self, *_):
        pass


@contextmanager
def hosting():
    with ThreadingHTTPServer(("127.0.0.1", 0), Host) as host:
        threading.Thread(target=host.serve_forever, args=(0.01,)).start()
        try:
            # To a browser, this is another site than 127.0.0.1.
            yield f"http://localhost:{host.server_port}"
        finally:
            host.shutdown()


def faults_of(page):
    """Return what axe-core finds serious, narrow in the dark and wide in the light, and any sideways scrolling."""
    found = []
    page.evaluate(AXE.read_text())
    for scheme, width in (("dark", 320), ("light", 1200)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 800})
        violations = page.evaluate("axe.run({resultTypes: ['violations'], preload: false})")["violations"]
        found += [
            (scheme, fault["id"], fault["nodes"][0]["html"])
            for fault in violations
            if fault["impact"] in ("serious", "critical")
        ]
        if page.evaluate("document.documentElement.scrollWidth") > width:
            found.append((scheme, "too wide"))
    return found
