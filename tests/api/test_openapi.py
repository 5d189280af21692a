"""Real requests and answers of every route, against /openapi.json."""
import json
import re
from typing import Any, Iterator, Optional
from urllib.parse import parse_qsl

import jsonschema
from rig import FARFIELD, Case, Reply, Server, complaints, run, tally_game

WORLD = {
    "terrain": {"type": "flat"}, "game": tally_game(), "materials": [{"id": 9, "name": "brick"}],
    "voxels": [{"min": [4, 0, 4], "max": [5, 1, 5]}], "player": {"position": [0, 1, 40]},
    "entities": [{"kind": "dial", "motion": "static", "shape": {"type": "box"}, "position": [0, 1, 0]},
                 {"character": {}, "position": [9, 1, 0]}, {"vehicle": {}, "position": [20, 1, 0]}, {}],
}
DOWN = {"direction": [0, -1, 0], "distance": 50}

# The status, the method, the path and the body.
REQUESTS: list[tuple[int, str, str, Any]] = [
    (200, "POST", "/v1/game", {"add": 3}),
    (422, "POST", "/v1/game", {}),
    *((200, "GET", path, None) for path in """
        /healthz /metrics /openapi.json /v1/role /v1/status /v1/entities /v1/entities?limit=1 /v1/entities/2
        /v1/entities?near=0,0,0&radius=2.5&kind=dial /v1/chunks?limit=1 /v1/chunks/0,0,0 /v1/chunks/3,0,-1
        /v1/clients /v1/game /v1/fields /v1/players /v1/players/3 /v1/events?after=0 /v1/world /v1/view
        /v1/sessions /v1/map /v1/terrain/heights?from=0,0&count=2 /v1/terrain/edits?near=0,0,0
        /v1/voxels?min=3,0,3&max=5,1,5""".split()),
    (404, "GET", "/v1/entities/99", None),
    (400, "GET", "/v1/entities?limit=0", None),
    (200, "POST", "/v1/entities", {"position": {"chunk": ["9007199254740993", 0, -1]}, "name": "far"}),
    (200, "POST", "/v1/entities", [{"vehicle": {"wheels": [{"position": [1, 0, 1]}]}}, {"character": {}}]),
    (400, "POST", "/v1/entities", {"density": 0}),
    (413, "POST", "/v1/entities", {"grid": {"count": [3000, 1, 1], "spacing": [2, 0, 0]}}),
    (200, "PATCH", "/v1/entities/4", {"shape": {"type": "capsule"}, "position": ["1e15", 5, -0.5]}),
    (200, "POST", "/v1/entities/4/push", {"impulse": [0, 10, 0]}),
    (200, "POST", "/v1/entities/3/input", {"forward": 32767, "game": "00ff", "ticks": 5}),
    (200, "DELETE", "/v1/entities/4", None),
    (200, "POST", "/v1/entities?at=0,50,0", [{}, {}]),
    (200, "POST", "/v1/removals", {"ids": ["4", "7"]}),
    (200, "POST", "/v1/voxels", {"min": [-9, 0, "-9"], "max": [-8, 1, -8], "material": "brick"}),
    (200, "POST", "/v1/raycast", {"from": [0, 9, 0], **DOWN}),
    (200, "POST", "/v1/raycast", {"from": [0, 9, 0], "ignore_bodies": True, **DOWN}),
    (200, "POST", "/v1/raycast", {"from": [0, 99, 0], **DOWN}),
    (404, "POST", "/v1/raycast", {"from": [0, 9, 0], "client": "5", **DOWN}),
    (200, "POST", "/v1/tokens", {"client_id": "7", "expires": 60, "user_data": "AAE="}),
    (200, "DELETE", "/v1/clients/CLIENT?reason=bye", None),
    (409, "GET", "/v1/replay", None),
    (409, "POST", "/v1/replay", {"tick": 1}),
    (409, "POST", "/v1/step", None),
    (200, "POST", "/v1/pause", None),
    (200, "POST", "/v1/step", {"ticks": 2}),
    (200, "POST", "/v1/resume", None),
    (200, "POST", "/v1/save", None),
    (200, "POST", "/v1/shutdown", None),
]


def objects_in(value: Any) -> Iterator[Any]:
    if isinstance(value, dict):
        yield value
    for child in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from objects_in(child)


class Description:
    def __init__(self, document: Any) -> None:
        self.document = document
        self.unused = {(method, path) for path, item in document["paths"].items() for method in item}
        # The published objects are open to later keys. Here, no key may go undescribed.
        for schema in list(objects_in(document)):
            if schema.get("type") and "properties" in schema:
                schema["additionalProperties"] = False

    def operation(self, method: str, target: str) -> Any:
        [path] = [path for path in self.document["paths"]
                  if re.fullmatch(re.sub("{.*}", "[^/]+", path), target.split("?")[0])]
        self.unused.discard((method.lower(), path))
        return self.document["paths"][path][method.lower()]

    def judge(self, schema: Any, value: Any) -> list[str]:
        whole = {**schema, "components": self.document["components"]}
        return complaints(jsonschema.Draft202012Validator(whole), value)

    def judge_request(self, operation: Any, target: str, body: Any) -> list[str]:
        found = []
        schemas = {each["name"]: each["schema"] for each in operation["parameters"]}
        for name, text in parse_qsl(target.partition("?")[2]):
            value = text if schemas[name]["type"] == "string" else json.loads(text)
            found += self.judge(schemas[name], value)
        if body is not None:
            return found + self.judge(operation["requestBody"]["content"]["application/json"]["schema"], body)
        return found + (["no body"] if operation.get("requestBody", {}).get("required") else [])

    def judge_reply(self, operation: Any, reply: Reply) -> list[str]:
        schema = operation["responses"][str(reply.status)]["content"][reply.type]["schema"]
        return self.judge(schema, reply.text if reply.type.startswith("text/plain") else reply.json)


class OpenApi(Case):
    def test_the_document_is_whole(self) -> None:
        document = json.loads(run(FARFIELD, "schema", "api").stdout)
        schemas = document["components"]["schemas"]
        for schema in schemas.values():
            jsonschema.Draft202012Validator.check_schema(schema)
        references = {each["$ref"] for each in objects_in(document) if "$ref" in each}
        self.assertEqual(references, {f"#/components/schemas/{name}" for name in schemas})
        for path, item in document["paths"].items():
            for operation in item.values():
                self.assertEqual([each["name"] for each in operation["parameters"] if each["in"] == "path"],
                                 re.findall("{(.*?)}", path))
                [answer] = operation["responses"]["200"]["content"].values()
                self.assertTrue(answer["schema"], f"the answer of {path} is not described")
        self.assertEqual(Server(self, {}).ask("GET", "/openapi.json", role="mint").json, document)

    def check_lesser_roles(self, server: Server, description: Description, operation: Any,
                           request: tuple[str, str, Any], status: int) -> None:
        allowed = [role for option in operation["security"] for role in option]
        roles: list[Optional[str]] = [None, "read", "mint", "metrics"]
        for role in roles:
            reply = server.ask(*request, role=role)
            self.assertEqual(reply.status, status if role in allowed or not allowed else 403 if role else 401)
            self.assertEqual(description.judge_reply(operation, reply), [])
            self.assertFalse([secret for secret in self.secrets if secret in reply.text])

    def test_every_route_behaves_as_described_for_every_role(self) -> None:
        server = Server(self, WORLD)
        server.add_bots(1)
        self.secrets = [(server.data / name).read_text().strip()
                        for name in ("admin.token", "read.token", "mint.token", "metrics.token",
                                     "private.key")]
        client = server.ask("GET", "/v1/clients").json["items"][0]["id"]
        description = Description(server.ask("GET", "/openapi.json").json)
        self.assertIs(server.ask("GET", "/v1/status").json["replay"], False)
        for status, method, target, body in REQUESTS:
            target = target.replace("CLIENT", client)
            with self.subTest(f"{method} {target} {body}"):
                operation = description.operation(method, target)
                self.assertEqual(bool(description.judge_request(operation, target, body)), status == 400)
                self.check_lesser_roles(server, description, operation, (method, target, body), status)
                reply = server.ask(method, target, body)
                self.assertEqual(reply.status, status, reply.text)
                self.assertEqual(description.judge_reply(operation, reply), [])
        self.assertEqual(description.unused, set(), "add these routes to REQUESTS")
        server.child.wait()

        server.inspect_recording()
        live_only = "/metrics", "/v1/clients/CLIENT?reason=bye"
        for status, method, target, body in REQUESTS:
            with self.subTest(f"on a recording: {method} {target} {body}"):
                reply = server.ask(method, target.replace("CLIENT", client), body)
                self.assertEqual(description.judge_reply(description.operation(method, target), reply), [])
                if target in live_only:
                    self.assertEqual(reply.status, 409)
                elif method == "GET" or target == "/v1/replay":
                    self.assertEqual(reply.status, 200 if target == "/v1/replay" else status)
        described = server.ask("GET", "/v1/status").json
        self.assertEqual((described["replay"], described["phase_ms"]), (True, {}))
        self.assertGreater(described["chunks"], 0)
        last_tick = server.ask("GET", "/v1/replay").json["last_tick"]
        self.assertEqual(described["journal"]["durable_tick"], last_tick)
