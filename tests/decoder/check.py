"""Plays on a running server, and compares what it decodes with the admin API: check.py DATA bodies|movers

This folder is written from docs/protocol.md, docs/snapshots.md and the layouts that they link to, to prove
that they are enough. When it fails after a change to the wire, correct those pages first, then this code.
The server needs flat ground at 0 and a player near its origin. For `movers`, the player starts above
entity 1, a moving platform, and entities 2 and 3 are a character and a vehicle.
"""
import base64
import http.client
import json
import random
import struct
import sys
from fractions import Fraction
from pathlib import Path
from typing import Any, Optional

from session import Session
from snapshots import Entity, Stance, View, steps
from wire import Bytes, require

SHAPES: list[dict[str, object]] = [{"type": "sphere", "radius": 0.5},
                                   {"type": "capsule", "radius": 0.25, "half_height": 0.375},
                                   {"type": "box", "half_extents": [0.5, 0.25, 0.75]}]
BRANCHES = ({f"record {kind}" for kind in range(1, 6)} | {f"extent {extent}" for extent in range(4)}
            | {f"flight {flight}" for flight in range(3)} | {"at rest", "several parts"})


class Server:
    def __init__(self, directory: Path) -> None:
        self.addresses = json.loads((directory / "server.json").read_text())
        self.token = (directory / "admin.token").read_text().strip()

    def call(self, method: str, path: str, body: object = None) -> Any:
        connection = http.client.HTTPConnection(self.addresses["admin"], timeout=100)
        connection.request(method, "/v1/" + path, None if body is None else json.dumps(body),
                           {"Authorization": "Bearer " + self.token})
        reply = connection.getresponse()
        answer = json.load(reply)
        connection.close()
        require(reply.status == 200, f"{method} {path} gave {answer}")
        return answer

    def connect(self, client_id: int, version: int = 2, game: str = "") -> Session:
        token = base64.b64decode(self.call("POST", "tokens", {"client_id": str(client_id)})["token"])
        host, port = self.addresses["game"].split(":")
        return Session(token, (host, int(port)), version, game)


def gap(decoded: list[float], actual: list[float]) -> float:
    return max(abs(a - Bytes(struct.pack("<f", b)).f32()) for a, b in zip(decoded, actual))


def position_of(actual: Any) -> list[Fraction]:
    return [32 * int(chunk) + Fraction(round(local * 2**19), 2**19)
            for chunk, local in zip(actual["chunk"], actual["local"])]


def agrees(decoded: Any, actual: Any) -> bool:
    """Whether all that was decoded is in the admin API's answer, to the bit."""
    if isinstance(decoded, dict):
        return all(agrees(value, actual[key]) for key, value in decoded.items())
    if isinstance(decoded, list):
        return len(decoded) == len(actual) and all(map(agrees, decoded, actual))
    return gap([decoded], [actual]) == 0 if isinstance(decoded, float) else bool(decoded == actual)


def stance_agrees(stance: Optional[Stance], actual: Any) -> bool:
    if not stance:
        return not actual.get("character") and not actual.get("vehicle")
    if stance.form <= 2:
        return bool(stance.form == 1 + actual["grounded"])
    travel = actual["vehicle"]["suspension_travel"]
    levels = [1 + 6 * (1 - wheel["suspension_length"] / travel) if wheel["contact"] else 0
              for wheel in actual["wheels"]]
    return (len(levels) == len(stance.wheels) and stance.steering * actual["wheels"][0]["steering"] <= 0
            and all(abs(level - wheel[0]) <= 0.51 for level, wheel in zip(levels, stance.wheels)))


def compare(view: View, entity: Entity, actual: Any) -> None:
    pose, about = entity.pose, f"decoded {entity.pose} for {actual}"
    assert pose
    limits = [0.0] * 4
    if pose.flight is not None:
        v, w = steps(pose.flight)
        is_exact = view.position_bits == 19
        limits = [0 if is_exact else 2**-view.position_bits, 4 * 2**-view.rotation_bits, v / 256, w / 128]
    gaps = [float(max(abs(a - b) for a, b in zip(pose.position, position_of(actual)))),
            min(gap([sign * part for part in pose.rotation], actual["rotation"]) for sign in (1, -1)),
            gap(pose.velocity, actual["velocity"]), gap(pose.spin, actual["angular_velocity"])]
    require(all(size <= limit for size, limit in zip(gaps, limits)), about)
    if entity is view.avatar:
        point = view.avatar_state
        require(point.settings and agrees(point.settings | point.state, actual), f"{point} for {actual}")
    else:
        require(agrees(entity.definition, actual), f"{entity.definition} for {actual}")
        require(stance_agrees(pose.stance, actual), about)


def compare_paused(server: Server, session: Session, hidden: set[int]) -> int:
    """Returns how many entities were compared."""
    view, tick = session.view, server.call("POST", "pause")["tick"]
    session.run_until(lambda: view.tick == tick and view.is_complete(), f"a complete snapshot of tick {tick}")
    actual = {int(item["id"]): item for item in server.call("GET", "entities")["items"]}
    assert view.avatar
    decoded = {entity.id: entity for entity in view.entities.values()}
    require(decoded.keys() == actual.keys() - hidden, f"the view differs in {decoded.keys() ^ actual.keys()}")
    for entity in *decoded.values(), view.avatar:
        compare(view, entity, actual[entity.id])
    for entity_id, (place, motion) in view.avatar_state.platforms.items():
        real = actual[entity_id]
        require(place == position_of(real)
                and agrees(motion, real["rotation"] + real["velocity"] + real["angular_velocity"]),
                f"the platform {place} {motion} for {real}")
    return len(decoded)


def scene(centre: list[int]) -> list[object]:
    """Bodies that fall and tumble, coast, or stand still, on both sides of chunk borders."""
    draw = random.Random(1)
    bodies: list[object] = []
    for i in range(120):
        offset = i % 10 * 3 - 15, 1 + i % 7, i // 10 * 3 + 4
        body = {"kind": SHAPES[i % 3]["type"], "shape": SHAPES[i % 3],
                "position": [str(a + b) for a, b in zip(centre, offset)]}
        if i % 13 == 0:
            body |= {"density": 250, "friction": 0.25, "restitution": 0.5, "linear_damping": 0.125,
                     "angular_damping": 0.75, "layer": 0x101, "mask": 0xff, "sensor": i == 0,
                     "rolling_resistance": 0.25}
        if i % 11 == 0:
            body["motion"] = "static"
        else:
            body["gravity_scale"] = 1 if i % 4 else 0
            body["velocity"] = [draw.uniform(-4, 4) for _ in range(3)]
            body["angular_velocity"] = [draw.uniform(-9, 9) if i % 8 else 0 for _ in range(3)]
        bodies.append(body)
    # It moves a whole number of lattice steps a tick, so it is predicted even at exact precision.
    bodies.append({"position": [str(centre[0]), str(centre[1] + 30), str(centre[2] - 30)],
                   "gravity_scale": 0, "velocity": [60 / 64, 0, 0]})
    return bodies


def check_snapshots(server: Server) -> None:
    session = server.connect(7)
    view = session.view
    session.run_until(lambda: view.avatar, "an avatar")
    require(session.client_id == 7, "the welcome names the token's client id")
    centre = [32 * chunk for chunk in view.centre]
    ids = [int(item["id"]) for item in server.call("POST", "entities", scene(centre))["items"]]
    hidden: set[int] = set()
    compared = 0
    # Which ticks the snapshots catch depends on the clock, so a rare branch may take some more turns.
    for turn in range(20):
        if turn >= 5 and BRANCHES <= view.seen:
            break
        session.lose_every = 4 if turn == 3 else 0
        if turn == 2:
            server.call("DELETE", f"entities/{ids[1]}")
            for entity_id, metres in (ids[2], 9000), (ids[3], 40):
                place = [str(centre[0] + metres), str(centre[1] + 3), str(centre[2])]
                server.call("PATCH", f"entities/{entity_id}", {"position": place})
            hidden.add(ids[2])
        goal = view.number + 6
        server.call("POST", "resume")
        session.run_until(lambda: view.number >= goal, "more snapshots")
        compared += compare_paused(server, session, hidden)
    require(BRANCHES <= view.seen, f"the scene never showed {BRANCHES - view.seen}")
    session.leave()
    print(f"{compared} states match, with {view.position_bits} and {view.rotation_bits} bits")


def check_movers(server: Server) -> None:
    session = server.connect(7)
    view, point = session.view, session.view.avatar_state
    session.run_until(lambda: view.avatar, "an avatar")
    server.call("POST", "pause")
    server.call("POST", "step", {"ticks": 150})
    compare_paused(server, session, set())
    for right in 32767, -32767:
        for entity_id in 2, 3:
            server.call("POST", f"entities/{entity_id}/input",
                        {"forward": 32767, "right": right, "buttons": int(entity_id == 2), "ticks": 30})
        goal = view.number + 5
        server.call("POST", "resume")
        session.run_until(lambda: view.number >= goal, "more snapshots")
        compare_paused(server, session, set())
    require({"stance at rest", "same stance", "new stance"} <= view.seen, f"only {view.seen} were shown")
    require(list(point.platforms) == [1], f"the platform is missing from {point}")
    if "character" in point.settings:
        require(point.state["ground"] == "1", f"a character stands on the platform in {point}")
    elif "vehicle" not in point.settings:
        require(abs(point.contacts[1][1]) > 0.999, f"a ball lies on the platform in {point}")
    session.leave()
    print("stances and avatar states match")


def check_refusal(session: Session, cause: int) -> None:
    session.run_until(lambda: session.farewell, "a refusal")
    assert session.farewell
    require(session.farewell[0] == cause and session.client_id is None, f"refused with {session.farewell}")
    print(f"refused: {session.farewell[1]}")
    session.socket.close()


def main() -> None:
    server = Server(Path(sys.argv[1]))
    if sys.argv[2:] == ["movers"]:
        check_movers(server)
        return
    check_refusal(server.connect(1, version=99), 1)
    check_refusal(server.connect(2, game="chess"), 2)
    check_snapshots(server)


if __name__ == "__main__":
    main()
