"""A stand-in for the Agones sidecar, written from its sdk.swagger.json, beta.swagger.json and REST guide.

It takes only the published methods, paths and bodies, and a test that sends it anything else fails.
"""
import json
import re
import socket
import threading
import unittest
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Callable, Optional

ROUTES = {("GET", "/gameserver"), ("POST", "/ready"), ("POST", "/health"), ("POST", "/shutdown")}
COUNTERS = "/v1beta1/counters/"


def game_server(address: str = "127.0.0.2", ports: Any = None, addresses: Any = ()) -> Any:
    """As the sidecar writes one: the proto's names, unset fields too, and 64-bit integers as strings."""
    return {
        "object_meta": {"name": "farfield-abcde", "namespace": "default", "uid": "1", "resource_version": "7",
                        "generation": "3", "creation_timestamp": "1790000000", "deletion_timestamp": "0",
                        "annotations": {"agones.dev/sdk-version": "1.56.0"}, "labels": {}},
        "spec": {"health": {"disabled": False, "period_seconds": 5, "failure_threshold": 3,
                            "initial_delay_seconds": 60}},
        "status": {"state": "Scheduled" if address else "Starting", "address": address,
                   "addresses": [{"type": kind, "address": value} for kind, value in addresses],
                   "ports": [{"name": name, "port": port}
                             for name, port in ([("default", 7042)] if ports is None else ports)],
                   "players": None, "counters": {"rooms": {"count": "0", "capacity": "9223372036854775807"}},
                   "lists": {}}}


class Sidecar:
    """It holds its port from the start, and refuses connections until `start`."""

    def __init__(self, case: unittest.TestCase) -> None:
        self.answer: Any = game_server()  # bytes go out as they are
        self.calls: list[str] = []  # those that were answered with 200
        self.faults: list[str] = []
        self.labels: dict[str, str] = {}
        self.counters = {"players": (0, 1000)}  # the count and capacity of each that is declared
        self.updates = 0  # of those two, whether accepted or not
        self.failures: dict[str, int] = {}  # how many more calls of a path get 503
        self.on_call: Callable[[str], Any] = lambda path: None
        self.server: Optional[ThreadingHTTPServer] = None
        self.holder = socket.socket()
        self.holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.holder.bind(("127.0.0.1", 0))
        self.port: int = self.holder.getsockname()[1]
        self.variables = {"AGONES_SDK_HTTP_PORT": str(self.port)}
        case.addCleanup(lambda: case.assertEqual(self.faults, []))
        case.addCleanup(self.holder.close)
        case.addCleanup(self.stop)

    def start(self) -> "Sidecar":
        sidecar = self

        class Handler(BaseHTTPRequestHandler):
            def answer(self) -> None:
                body = self.rfile.read(int(self.headers["Content-Length"] or 0))
                status, reply = sidecar.handle(self.command, self.path, self.headers["Content-Type"], body)
                try:
                    self.send_response(status)
                    self.send_header("Content-Type", "application/json")
                    self.send_header("Content-Length", str(len(reply)))
                    self.end_headers()
                    self.wfile.write(reply)
                except ConnectionError:
                    pass  # the server may give up on a call

            do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

            def log_message(self, format: str, *args: Any) -> None:
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def set_label(self, pair: Any) -> tuple[int, bytes]:
        if set(pair) != {"key", "value"} or not all(re.fullmatch("[a-z0-9]{1,63}", pair[k]) for k in pair):
            self.faults.append(f"the label {pair}")
        self.labels[f"agones.dev/sdk-{pair['key']}"] = pair["value"]
        return 200, b"{}"

    def update_counter(self, name: str, update: Any) -> tuple[int, bytes]:
        if name not in self.counters:
            return 500, b'{"code": 2, "message": "counter not found", "details": []}'
        count, capacity = int(update["count"]), int(update["capacity"])
        if not all(isinstance(value, str) for value in update.values()) or not 0 <= count <= capacity:
            self.faults.append(f"the counter {update}")
        self.counters[name] = count, capacity
        return 200, json.dumps({"name": name, **update}).encode()

    def handle(self, method: str, path: str, kind: str, body: bytes) -> tuple[int, bytes]:
        if (method, path, kind) == ("PUT", "/metadata/label", "application/json"):
            self.updates += 1
            return self.set_label(json.loads(body))
        if (method, kind) == ("PATCH", "application/json") and path.startswith(COUNTERS):
            self.updates += 1
            return self.update_counter(path.removeprefix(COUNTERS), json.loads(body))
        wanted = b"{}" if method == "POST" else b""
        if (method, path) not in ROUTES or kind != "application/json" or body != wanted:
            self.faults.append(f"{method} {path} {kind} {body!r}")
            return 404, b'{"code": 5, "message": "Not Found", "details": []}'
        if self.failures.get(path):
            self.failures[path] -= 1
            return 503, b'{"code": 14, "message": "unavailable", "details": []}'
        answer = self.answer if path == "/gameserver" else {}
        self.on_call(path)
        self.calls.append(path)
        return 200, answer if isinstance(answer, bytes) else json.dumps(answer).encode()

    def stop(self) -> None:
        if self.server:
            self.server.shutdown()
            self.server.server_close()
            self.server = None
