"""Runs the real program, whose path is in $FARFIELD, on loopback."""
import http.client
import json
import os
import re
import subprocess
import tempfile
import time
import unittest
from pathlib import Path
from typing import Any, Callable, NamedTuple, Optional

import jsonschema

FARFIELD = os.environ.get("FARFIELD", "build/farfield")
BUILD = Path(FARFIELD).resolve().parent
PATIENCE_SECONDS = 120
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("FARFIELD_")}


def run(*words: str, text: str = "") -> "subprocess.CompletedProcess[str]":
    return subprocess.run(words, input=text, capture_output=True, text=True, env=ENVIRONMENT,
                          timeout=PATIENCE_SECONDS)


def wait_until(condition: Callable[[], Any]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


def read_lenient_json(text: str) -> Any:
    """Without the comments and trailing commas that a world file may have."""
    for unwanted in (r"//[^\n]*|/\*.*?\*/", r",(?=\s*[\]}])"):
        text = re.sub(r'("(?:\\.|[^"\\])*")|' + unwanted, r"\1", text, flags=re.S)
    return json.loads(text)


def complaints(validator: Any, value: Any) -> list[str]:
    worst = jsonschema.exceptions.best_match(validator.iter_errors(value))
    return [f"{list(worst.absolute_path)}: {worst.message[:300]}"] if worst else []


class Reply(NamedTuple):
    status: int
    type: str
    text: str

    @property
    def json(self) -> Any:
        return json.loads(self.text)


class Case(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def start(self, *words: str, variables: Any = None, **streams: Any) -> "subprocess.Popen[Any]":
        child = subprocess.Popen([FARFIELD, *words], env={**ENVIRONMENT, **(variables or {})}, **streams)
        self.addCleanup(child.wait)
        self.addCleanup(child.kill)
        return child


class Server:
    def __init__(self, case: Case, world: Any, *options: str, name: str = "data", **variables: str) -> None:
        self.case = case
        self.data = case.folder / name
        self.log = case.folder / f"{name}.log"
        path = case.folder / f"{name}.json"
        path.write_text(json.dumps(world))
        with self.log.open("w") as log:
            self.child = case.start("serve", str(path), "--data", str(self.data), "--bind", "127.0.0.1:0",
                                    "--admin", "127.0.0.1:0", *options, stdout=subprocess.DEVNULL, stderr=log,
                                    variables=variables)
        wait_until(self.is_ready)
        self.address = json.loads((self.data / "server.json").read_text())["admin"]
        self.tokens = {path.stem: path.read_text().strip() for path in self.data.glob("*.token")}

    def is_ready(self) -> bool:
        assert self.child.poll() is None, self.log.read_text()
        return (self.data / "server.json").exists()

    def open(self, method: str, path: str, body: Any, role: Optional[str]) -> http.client.HTTPConnection:
        connection = http.client.HTTPConnection(self.address, timeout=PATIENCE_SECONDS)
        connection.request(method, path, None if body is None else json.dumps(body),
                           {"Authorization": f"Bearer {self.tokens[role]}"} if role else {})
        return connection

    def ask(self, method: str, path: str, body: Any = None, role: Optional[str] = "admin") -> Reply:
        connection = self.open(method, path, body, role)
        with connection.getresponse() as response:
            kind = response.headers["Content-Type"]
            text = first_event(response) if kind == "text/event-stream" else response.read().decode()
        connection.close()
        return Reply(response.status, kind, text)

    def add_bots(self, count: int) -> None:
        self.case.start("bots", "--data", str(self.data), "--count", str(count), "--seconds", "300",
                        stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        wait_until(lambda: len(self.ask("GET", "/v1/sessions").json["items"]) == count)

    def inspect_recording(self) -> None:
        """Requests then go to `replay --inspect`."""
        output = self.case.folder / "link"
        with output.open("w") as file:
            self.case.start("replay", str(self.data), "--inspect", stdout=file, stderr=subprocess.DEVNULL)
        wait_until(lambda: output.read_text().endswith("\n"))
        [(self.address, self.tokens["admin"])] = re.findall(r"//([^/]*)/#token=(\w+)", output.read_text())

    def stop(self) -> None:
        self.child.terminate()
        assert self.child.wait(PATIENCE_SECONDS) == 0, self.log.read_text()


def first_event(stream: http.client.HTTPResponse) -> str:
    return next(line[len("data: "):].decode() for line in stream if line.startswith(b"data: "))


def tally_game(**settings: int) -> Any:
    return {"module": str(BUILD / "tests/modules/tally.so"), "settings": settings}
