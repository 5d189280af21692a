"""Plays a real server, and keeps what it wrote and what it answered. See docs/format.md.

Usage: record_served.py PROGRAM YARD_MODULE NEW_FOLDER
"""
import array
import json
import math
import os
import secrets
import shutil
import subprocess
import sys
import time
import urllib.request
from pathlib import Path
from typing import Any

ORIGIN_X = 10**15
SAMPLES = 33
WORLD = {
    "seed": 3,
    "origin": [str(ORIGIN_X), 0, -31000],
    "materials": [{"id": 20, "name": "ice", "friction": 0.05}],
    "terrain": {"type": "heightmap", "file": "ground.r16", "material_file": "ground.r8", "spacing": 2,
                "height_scale": 4, "corner": [-32, -32]},
    "voxels": [{"min": [8, 0, 8], "max": [10, 5, 10], "material": "ice"}],
    "game": {"module": "yard.so", "settings": {"open": True}},
    "player": {"kind": "player", "character": {}, "position": [0, 6, 14], "spread": 4},
    "lag_compensation": {"kinds": ["player"]},
    "entities": [{"name": "car", "vehicle": {}, "position": [-14, 5, 0]},
                 {"name": "wall", "motion": "static", "position": [0, 4, -12],
                  "shape": {"type": "box", "half_extents": [6, 3, 0.5]}},
                 {"name": "ball", "shape": {"type": "sphere", "radius": 0.5}, "position": [14, 6, 0]}],
}
QUESTIONS = [
    "/v1/entities", "/v1/players", "/v1/sessions", "/v1/game", "/v1/chunks",
    f"/v1/voxels?min={ORIGIN_X + 6},-2,-30994&max={ORIGIN_X + 12},6,-30988",
    f"/v1/terrain/heights?from={ORIGIN_X - 32},-31032&spacing=8&count=9",
]


def write_world(folder: Path, module: Path) -> None:
    places = [(x, z) for z in range(SAMPLES) for x in range(SAMPLES)]
    heights = [round(30000 + 9000 * math.sin(0.3 * x) * math.cos(0.4 * z)) for x, z in places]
    (folder / "ground.r16").write_bytes(array.array("H", heights).tobytes())
    (folder / "ground.r8").write_bytes(bytes(20 if x < 8 else 0 for x, _ in places))
    (folder / "world.json").write_text(json.dumps(WORLD, indent=1) + "\n")
    shutil.copy(module, folder / "yard.so")


class Server:
    def __init__(self, program: Path, data: str) -> None:
        self.process = subprocess.Popen(
            [program, "serve", "world.json", "--data", data, "--bind", "127.0.0.1:0", "--admin",
             "127.0.0.1:0", "--json"], stdout=subprocess.PIPE)
        assert self.process.stdout
        self.admin = json.loads(self.process.stdout.readline())["admin"]
        assert self.admin

    def ask(self, path: str, body: Any = None, method: str | None = None) -> Any:
        request = urllib.request.Request(
            f"http://{self.admin}{path}", None if body is None else json.dumps(body).encode(),
            {"Authorization": "Bearer " + os.environ["FARFIELD_ADMIN_TOKEN"]}, method=method)
        with urllib.request.urlopen(request, timeout=60) as reply:
            return json.load(reply)


def play(server: Server) -> None:
    lamp = server.ask("/v1/entities", {"name": "lamp", "motion": "static",
                                       "position": [str(ORIGIN_X), 20, -31000]})
    server.ask("/v1/entities/1/input", {"forward": 9000, "right": 4000, "ticks": 600})
    time.sleep(1.5)
    server.ask("/v1/save", {})
    server.ask("/v1/voxels", {"min": [str(ORIGIN_X + 9), 2, -30991], "max": [str(ORIGIN_X + 11), 3, -30989],
                              "material": 0})
    time.sleep(1)
    server.ask(f"/v1/entities/{lamp['id']}", method="DELETE")
    server.ask("/v1/entities", {"name": "lorry", "vehicle": {}, "position": [str(ORIGIN_X + 20), 5, -31010]})
    time.sleep(0.5)
    server.ask("/v1/pause", {})
    server.ask("/v1/game", {"pay": 250})


def record(program: Path, name: str) -> None:
    server = Server(program, name)
    bots = subprocess.Popen([program, "bots", "--data", name, "--count", "3", "--seconds", "30"])
    try:
        play(server)
        answers = {path: server.ask(path) for path in QUESTIONS}
        answers["/v1/status"] = {"tick": server.ask("/v1/status")["tick"]}
        Path(f"{name}.answers.json").write_text(json.dumps(answers) + "\n")
        if name == "clean":
            server.ask("/v1/shutdown", {})
            server.process.wait(60)
    finally:
        for process in server.process, bots:
            process.kill()
            process.wait()
    subprocess.run([program, "replay", name, "--events", f"{name}.events.jsonl"], check=True)


def main() -> None:
    program, module, folder = (Path(argument).resolve() for argument in sys.argv[1:])
    folder.mkdir(parents=True)
    write_world(folder, module)
    os.chdir(folder)
    # Secrets from the environment are never written.
    for name in "ADMIN_TOKEN", "READ_TOKEN", "MINT_TOKEN", "METRICS_TOKEN", "PRIVATE_KEY":
        os.environ[f"FARFIELD_{name}"] = secrets.token_hex(32)
    record(program, "clean")
    record(program, "crashed")
    os.mkdir("save")
    tick = str(json.loads(Path("clean.answers.json").read_text())["/v1/status"]["tick"])
    subprocess.run([program, "trace", "cut", "clean", "--from", tick, "--to", tick, "--out",
                    "save/save.trace"], check=True)


if __name__ == "__main__":
    main()
