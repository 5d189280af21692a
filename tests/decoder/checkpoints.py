"""The avatar's checkpoint, with the layouts of docs/state-format.md and the admin API's names."""
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from wire import Bytes, require

CHARACTER = ("radius height walk_speed run_speed jump_speed acceleration air_acceleration step_height "
             "max_slope mass push_force").split()
VEHICLE = ("top_speed reverse_speed acceleration braking rolling hold_speed grip slip_angle steer_angle "
           "steer_rate stability lean suspension_travel suspension_hertz suspension_damping anti_roll drag "
           "downforce air_damping").split()
BODY = "density friction restitution gravity_scale linear_damping angular_damping".split()
WHEEL_STATE = "suspension_length steering rotation spin slip".split()
Fields = dict[str, Any]


def floats(data: Bytes, count: int) -> list[float]:
    return [data.f32() for _ in range(count)]


def named(data: Bytes, names: list[str]) -> Fields:
    return {name: data.f32() for name in names}


def exact_position(data: Bytes) -> list[Fraction]:
    return [32 * data.svarint() + Fraction(data.unsigned(3), 2**19) for _ in range(3)]


def body(data: Bytes) -> tuple[Fields, int]:
    """With its flags."""
    form, sizes = data.varint(), Bytes(data.counted())
    shape = ({"half_extents": floats(sizes, 3)} if form == 3
             else named(sizes, ["radius", "half_height"][:form]))
    found = {"shape": {"type": ["sphere", "capsule", "box"][form - 1], **shape},
             "motion": ["dynamic", "static", "kinematic"][data.unsigned(1)], **named(data, BODY),
             "layer": data.unsigned(4), "mask": data.unsigned(4)}
    return found, data.varint()


def wheel(data: Bytes) -> Fields:
    found = {"position": floats(data, 3), **named(data, ["radius", "steer", "grip"])}
    flags = data.varint()
    return {**found, "driven": bool(flags & 1), "handbrake": bool(flags & 2)}


def wheel_state(data: Bytes) -> Fields:
    head = data.varint()
    return {"contact": bool(head & 1), "material": head >> 1, **named(data, WHEEL_STATE),
            "push": floats(data, 3)}


@dataclass
class Checkpoint:
    settings: Fields = field(default_factory=dict)
    is_custom: bool = False
    state: Fields = field(default_factory=dict)
    platforms: dict[int, tuple[list[Fraction], list[float]]] = field(default_factory=dict)
    contacts: dict[int, list[float]] = field(default_factory=dict)  # the normal, by the other body's id

    def read(self, data: Bytes) -> None:
        data.unsigned(1)  # teleports
        data.varint()  # the last input
        if settings := data.counted():
            self.read_settings(Bytes(settings))
        self.platforms = {data.varint(): (exact_position(data), floats(data, 10))
                          for _ in range(data.unsigned(1))}
        self.read_state(Bytes(data.counted()))
        data.varint()  # the sleep timer
        self.contacts = {}
        while data.rest:
            self.read_contact(data.varint(), Bytes(data.counted()))

    def read_settings(self, data: Bytes) -> None:
        self.settings, _ = body(data)
        mover, is_custom = divmod(data.varint(), 2)
        self.is_custom = bool(is_custom)
        if mover == 1:
            self.settings["character"] = {**named(data, CHARACTER),
                                          "collide_with_characters": bool(data.varint() & 1)}
        elif mover == 2:
            self.settings["vehicle"] = {**named(data, VEHICLE),
                                        "wheels": [wheel(data) for _ in range(data.varint())]}
        require(not data.rest, "settings end with the mover")

    def read_state(self, data: Bytes) -> None:
        self.state = {}
        if "character" in self.settings:
            floats(data, 10)  # velocities, and the ground's normal and depth
            grounded, ground = data.unsigned(1), data.varint()
            self.state = {"grounded": bool(grounded), "ground": str(ground) if ground else None}
        elif "vehicle" in self.settings:
            data.f32()  # steering
            if data.varint() & 4:
                exact_position(data)
                floats(data, 4)
            self.state = {"wheels": [wheel_state(data) for _ in range(data.varint())]}
        require(len(data.rest) == 64 * self.is_custom, "only a custom step's bytes follow a mover's state")

    def read_contact(self, other: int, data: Bytes) -> None:
        data.unsigned(1)  # flags
        points = data.unsigned(1)
        data.varint()  # sub-shape
        data.varint()  # material
        self.contacts[other] = floats(data, 13 + 5 * points)[1:4]
        require(not data.rest, "a contact ends with its points")
