"""What tracing costs: two servers that take turns, one of which sends a tenth of its traces over OTLP."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import uvloop

from scripts.bench import over_http
from scripts.bench.figures import Figure
from scripts.bench.workload import WORKLOADS
from scripts.launch import serving

_TURNS = 20


def measure(folder: Path, seconds: float) -> Figure:
    received: list[int] = []

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            received.append(len(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_: object) -> None:
            pass

    for name in ("off", "on"):
        (folder / name).mkdir(parents=True)
    with ThreadingHTTPServer(("127.0.0.1", 0), Collector) as collector:
        threading.Thread(target=collector.serve_forever, daemon=True).start()
        settings = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{collector.server_port}",
            "OTEL_TRACES_SAMPLER": "parentbased_traceidratio",
            "OTEL_TRACES_SAMPLER_ARG": "0.1",
            # So that the export falls into the turn that it belongs to.
            "OTEL_BSP_SCHEDULE_DELAY": "200",
        }
        with serving(folder / "off") as off, serving(folder / "on", settings) as on:
            turns = [
                [uvloop.run(over_http.measure(one.port, WORKLOADS[1], seconds / _TURNS)) for one in (off, on)]
                for _ in range(_TURNS)
            ]
        collector.shutdown()
    if not received:
        raise RuntimeError("No trace arrived, so nothing was measured.")
    without, traced = (
        1000 * sum(one.seconds for one in results) / sum(one.saves for one in results)
        for results in zip(*turns, strict=True)
    )
    return Figure("a save, 10% of them traced", "ms", traced, "none traced", without, 1.2, is_own=True)
