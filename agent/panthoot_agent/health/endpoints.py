"""`/health` and `/metrics` for whatever watches a station on its own machine."""

import json
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, HTTPServer

from panthoot_core.errors import PanthootError
from panthoot_core.runtime.metrics import CONTENT_TYPE, Figures, exposition


def serve(port: int, problems: Callable[[], list[str]], figures: Callable[[], Figures], stop: threading.Event) -> None:
    class Handler(BaseHTTPRequestHandler):
        timeout = 5

        def do_GET(self) -> None:
            if self.path == "/metrics":
                self._answer(200, CONTENT_TYPE, exposition("station", figures()))
            elif self.path == "/health":
                found = problems()
                self._answer(
                    503 if found else 200, "application/json", json.dumps({"ok": not found, "problems": found}).encode()
                )
            else:
                self.send_error(404)

        def log_message(self, *_: object) -> None:
            pass

        def _answer(self, status: int, kind: str, body: bytes) -> None:
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.end_headers()
            self.wfile.write(body)

    try:
        server = HTTPServer(("127.0.0.1", port), Handler)
    except OSError as error:
        raise PanthootError(f"monitor_port: cannot listen on {port}: {error.strerror}.") from error
    with server:
        server.timeout = 0.5
        while not stop.is_set():
            server.handle_request()
