"""The schema of world files, against the worlds that are shipped and against `farfield check`."""
import copy
import json
import random
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Iterator

import jsonschema
from rig import BUILD, FARFIELD, Case, complaints, read_lenient_json, run, tally_game

SCHEMA_TEXT = Path("configs/world.schema.json").read_text()
SCHEMA = json.loads(SCHEMA_TEXT)
VALIDATOR = jsonschema.Draft7Validator(SCHEMA)
MUTATIONS = 400

# What a schema cannot say: rules between keys, lengths of vectors, and what is in other files.
BEYOND_A_SCHEMA = re.compile("|".join([
    "twice the radius", "at most 64 m from its centre", "inside each other", "power of two",
    "this window has", "quaternion", "too many entities",
    "a static body cannot move", "is less than that of", "voxels along", "the box ", "no material is called",
    "out of range", "past the edge", "origin must be within", "is listed twice", r"heights\.r16|\.so\b",
    "finite and at most", "expected [23] items",
    "a character('s motion| cannot also)", "custom_step", "needs a game module", "terrain of type \"game\"",
]))
ODD_VALUES: list[Any] = [None, True, 0, 1, -1, 2.5, 3, 70000, -1e30, "", "box", "7",
                         [], [1, 2], [1, 2, 3], [1, 2, 3, 4], {}]

Trail = tuple[Any, ...]


def resolve(schema: Any) -> Any:
    return SCHEMA["definitions"][schema["$ref"].split("/")[-1]] if "$ref" in schema else schema


def sample_worlds() -> list[Any]:
    """Between them, they have every object of the format."""
    shapes = [{"shape": {"type": kind}, "motion": "kinematic"} for kind in ("sphere", "capsule", "box")]
    return [
        {"seed": "1", "origin": [31000, 0, "0"], "window": {"radius": [1, 1]}, "player": {"spread": 2},
         "lag_compensation": {"kinds": ["car"]}, "server": {"kinds": {"car": {}}, "journal": {}}},
        {"materials": [{"id": 9, "name": "brick"}], "terrain": {"type": "flat"},
         "voxels": [{"min": [0, 0, 0], "max": [1, 1, 1]}], "window": {"offsets": [[0, 0, 0]]}},
        {"entities": shapes, "terrain": {"type": "hills"}},
        {"entities": [{"character": {}, "position": {"chunk": [1, 0, 0], "local": [1, 2, 3]}}],
         "terrain": {"type": "voxel"}},
        {"entities": [{"vehicle": {"wheels": [{"position": [1, 0, 1]}]}, "position": [0, "5", 0],
                       "grid": {"count": [2, 1, 1], "spacing": [9, 0, 0]}}], "terrain": {"type": "none"}},
        {"terrain": {"type": "heightmap", "file": "heights.r16"}, "game": tally_game()},
    ]


def places(schema: Any, value: Any, trail: Trail = ()) -> Iterator[tuple[Trail, Any]]:
    """Each place that the value has or could have, with its schema."""
    schema = resolve(schema)
    for option in schema.get("oneOf", []):
        if VALIDATOR.evolve(schema={**option, "definitions": SCHEMA["definitions"]}).is_valid(value):
            yield from places(option, value, trail)
    children: dict[Any, Any] = {}
    if isinstance(value, dict):
        children = schema.get("properties") or dict.fromkeys(value, schema.get("additionalProperties", {}))
    elif isinstance(value, list) and "items" in schema:
        children = dict.fromkeys(range(len(value)), schema["items"])
    for key, child in children.items():
        yield (*trail, key), child
        if isinstance(value, list) or key in value:
            yield from places(child, value[key], (*trail, key))


def altered(world: Any, trail: Trail, value: Any) -> Any:
    """Ellipsis takes the key away."""
    parent = world = copy.deepcopy(world)
    for key in trail[:-1]:
        parent = parent[key]
    parent[trail[-1]] = value
    if value is ...:
        del parent[trail[-1]]
    return world


def edges(schema: Any) -> list[Any]:
    """Values at each limit, and just past it."""
    if schema.get("type") == "array" and "minimum" in schema.get("items", {}):
        others = schema.get("default", [1] * schema["minItems"] if "minItems" in schema else [1])[1:]
        return [[edge, *(0 if schema["items"]["minimum"] < 0 else x for x in others)]
                for edge in edges(schema["items"])]
    found = []
    for keyword, outwards in (("minimum", -1), ("maximum", 1)):
        if keyword in schema:
            limit = schema[keyword]
            step = 1 if schema["type"] == "integer" else abs(limit) / 99 or 1e-3
            found += [limit, limit + outwards * step]
    return found


class WorldSchema(Case):
    def refusal(self, numbered: tuple[int, Any]) -> str:
        path = self.folder / f"{numbered[0]}.json"
        path.write_text(json.dumps(numbered[1]))
        result = run(FARFIELD, "check", str(path))
        self.assertIn(result.returncode, (0, 2), result.stderr)
        return result.stderr if result.returncode else ""

    def assert_agreement(self, worlds: list[Any]) -> None:
        (self.folder / "heights.r16").write_bytes(bytes(8))
        with ThreadPoolExecutor(2) as pool:
            refusals = list(pool.map(self.refusal, enumerate(worlds)))
        disputes = []
        for world, refusal in zip(worlds, refusals):
            objections = complaints(VALIDATOR, world)
            if bool(objections) != bool(refusal) and not BEYOND_A_SCHEMA.search(refusal):
                disputes.append(f"{json.dumps(world)}\n    {objections or refusal}")
        self.assertFalse(disputes, "\n".join(disputes))
        self.assertGreater(refusals.count(""), len(worlds) / 8)
        self.assertLess(refusals.count(""), len(worlds) * 7 / 8)

    def test_the_committed_schema_is_the_programs(self) -> None:
        self.assertTrue(run(FARFIELD, "schema", "world").stdout == SCHEMA_TEXT, "run `make schema`")
        jsonschema.Draft7Validator.check_schema(SCHEMA)

    def test_the_shipped_worlds_name_the_schema_and_are_valid(self) -> None:
        self.assertEqual(run(FARFIELD, "new", str(self.folder / "starter")).returncode, 0)
        for folder in Path("configs"), BUILD / "games", self.folder / "starter":
            worlds = [path for path in folder.glob("*.json") if not path.name.endswith(".schema.json")]
            self.assertTrue(worlds)
            for path in worlds:
                world = read_lenient_json(path.read_text())
                self.assertEqual(complaints(VALIDATOR, world), [], path)
                self.assertTrue((folder / world["$schema"]).read_text() == SCHEMA_TEXT, path)

    def test_the_worlds_in_the_docs_are_valid(self) -> None:
        found = 0
        for page in [Path("README.md"), *Path("docs").glob("*.md")]:
            for block in re.findall(r"```jsonc?\n(.*?)```", page.read_text(), re.S):
                first_key = re.match(r'\s*{?\s*"([^"]*)"', block)
                if first_key and first_key[1] in SCHEMA["properties"]:
                    # A block is a world, or some keys of one, or several such.
                    for part in [block] if block[0] == "{" else re.split(r'(?<=[^,])\n(?=")', block):
                        world = read_lenient_json(part if part[0] == "{" else "{" + part + "}")
                        self.assertEqual(complaints(VALIDATOR, world), [], page)
                    found += 1
        self.assertGreaterEqual(found, 3)

    def test_both_put_each_limit_in_the_same_place(self) -> None:
        self.assert_agreement([
            altered(world, trail, edge)
            for world in sample_worlds() for trail, schema in places(SCHEMA, world)
            if trail[:2] not in (("entities", 1), ("entities", 2)) or "shape" in trail
            for edge in edges(schema)])

    def test_both_agree_on_mutations(self) -> None:
        chance = random.Random(1)
        choices = [(world, list(places(SCHEMA, world))) for world in sample_worlds()]
        worlds = []
        for _ in range(MUTATIONS):
            world, all_places = chance.choice(choices)
            trail, schema = chance.choice(all_places)
            if chance.random() < 0.1 and isinstance(trail[-1], str):
                trail = (*trail[:-1], str(chance.choice(all_places)[0][-1]))  # a key from elsewhere
            worlds.append(altered(world, trail, chance.choice([..., *ODD_VALUES, *schema.get("enum", [])])))
        self.assert_agreement(worlds)

    def test_writing_the_defaults_out_changes_nothing(self) -> None:
        for ground in "flat", "hills", "voxel":
            plain: Any = {
                "terrain": {"type": ground}, "materials": [{"id": 1}], "player": {}, "window": {},
                "voxels": [{"min": [0, 0, 0], "max": [1, 1, 1]}], "server": {"journal": {}},
                "entities": [{}, {"shape": {"type": "box"}}, {"shape": {"type": "capsule"}},
                             {"character": {}}, {"vehicle": {"wheels": [{"position": [1, 0, 1]}]}}]}
            full = plain
            for trail, schema in places(SCHEMA, plain):
                # A mover brings a body of its own, and a built-in material a name.
                is_own = trail[:-1] in (("entities", 3), ("entities", 4)) or trail == ("materials", 0, "name")
                if "default" in schema and not is_own and altered(plain, trail, ...) == plain:
                    full = altered(full, trail, schema["default"])
            self.assertGreater(len(json.dumps(full)), 5 * len(json.dumps(plain)))
            self.assertEqual(self.outcome(full), self.outcome(plain))

    def outcome(self, world: Any) -> tuple[str, str]:
        path, dump = self.folder / "world.json", self.folder / "dump.jsonl"
        path.write_text(json.dumps(world))
        result = run(FARFIELD, "run", str(path), "--ticks", "20", "--dump", str(dump), "--json")
        self.assertEqual(result.returncode, 0, result.stderr)
        return json.loads(result.stdout)["hash"], dump.read_text()
