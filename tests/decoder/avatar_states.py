"""The avatar state and bodies, with the layouts of docs/state-format.md and the admin API's names."""
import math
import struct
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from wire import Bytes, require

CHARACTER = ("radius height walk_speed run_speed jump_speed acceleration air_acceleration step_height "
             "max_slope mass push_force").split()
VEHICLE = ("top_speed reverse_speed acceleration braking rolling hold_speed grip slip_angle steer_angle "
           "steer_rate stability lean suspension_travel suspension_hertz suspension_damping anti_roll drag "
           "downforce air_damping").split()
PROPERTIES: dict[int, tuple[str, object]] = {
    1: ("motion", 0), 8: ("density", 1000.0), 9: ("friction", Bytes(struct.pack("<f", 0.6)).f32()),
    10: ("restitution", 0.0), 11: ("gravity_scale", 1.0), 12: ("linear_damping", 0.0),
    13: ("angular_damping", 0.0), 14: ("layer", 1), 15: ("mask", 2**32 - 1), 16: ("sensor", 0),
    18: ("rolling_resistance", Bytes(struct.pack("<f", 0.02)).f32())}
WHEEL_STATE = "suspension_length steering rotation spin slip".split()
Fields = dict[str, Any]


def floats(data: Bytes, count: int) -> list[float]:
    return [data.f32() for _ in range(count)]


def named(data: Bytes, names: list[str]) -> Fields:
    return {name: data.f32() for name in names}


def exact_position(data: Bytes) -> list[Fraction]:
    return [32 * data.svarint() + Fraction(data.unsigned(3), 2**19) for _ in range(3)]


def body(data: Bytes) -> Fields:
    bounds = floats(data, 3)
    form, sizes = data.varint(), Bytes(data.counted())
    shape: Fields = {"type": "box", "half_extents": bounds}  # which also stands in for a later shape
    if form in (1, 2):
        shape = {"type": ["sphere", "capsule"][form - 1], **named(sizes, ["radius", "half_height"][:form])}
        radius, half_height = shape["radius"], shape.get("half_height", 0)
        require(math.dist(bounds, [radius, radius + half_height, radius]) < 1e-3, "the bounds hold the shape")
    elif form == 3:
        require(floats(sizes, 3) == bounds, "a box is its own bounds")
    properties, values = Bytes(data.counted()), {}
    while properties.rest:
        tag = properties.varint()
        values[tag] = Bytes(properties.counted().ljust(4, b"\0"))
    found: Fields = {"shape": shape}
    for tag, (name, default) in PROPERTIES.items():
        value = values.get(tag)
        found[name] = value.f32() if value and isinstance(default, float) else (
            value.unsigned(4) if value else default)
    found["motion"] = ["dynamic", "static", "kinematic"][min(found["motion"], 2)]
    return found


def wheel(data: Bytes) -> Fields:
    found = {"position": floats(data, 3), **named(data, ["radius", "steer", "grip"])}
    flags = data.varint()
    return {**found, "driven": bool(flags & 1), "handbrake": bool(flags & 2)}


def wheel_state(data: Bytes) -> Fields:
    head = data.varint()
    return {"contact": bool(head & 1), "material": head >> 1, **named(data, WHEEL_STATE),
            "push": floats(data, 3)}


@dataclass
class AvatarState:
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
        self.settings = body(data)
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
            flags, ground = data.varint(), data.varint()
            if flags & 2:
                floats(data, 3)  # its place on a dynamic ground
            if flags & 4:
                floats(data, 2)  # the velocity that blows gave it
            self.state = {"grounded": bool(flags & 1), "ground": str(ground) if ground else None}
        elif "vehicle" in self.settings:
            data.f32()  # steering
            flags = data.varint()
            if flags & 4:
                exact_position(data)
                floats(data, 4)
            if flags & 8:
                floats(data, 7)  # the load
            self.state = {"wheels": [wheel_state(data) for _ in range(data.varint())]}
        require(len(data.rest) == 64 * self.is_custom, "only a custom step's bytes follow a mover's state")

    def read_contact(self, other: int, data: Bytes) -> None:
        data.unsigned(1)  # flags
        points = data.unsigned(1)
        data.varint()  # sub-shape
        data.varint()  # material
        self.contacts[other] = floats(data, 13 + 5 * points)[1:4]
        require(not data.rest, "a contact ends with its points")
