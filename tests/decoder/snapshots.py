"""The snapshot payload, and the entities that it describes."""
import math
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Optional

from avatar_states import AvatarState, Fields, body, exact_position
from wire import Bits, Bytes, require, signed

END, DELTA, STATE, ENTER, LEFT, DESTROYED = range(6)
JOSTLED, COASTING, FALLING = range(3)
AXES = range(3)
U = 16384


def divide(a: int, b: int) -> int:
    return a // b if a >= 0 else -(-a // b)


def rounded(a: int, b: int) -> int:
    return divide(a + b // 2 if a >= 0 else a - b // 2, b)


def steps(flight: int) -> tuple[int, int]:
    """V and W."""
    return (256, 1024) if flight == JOSTLED else (1, 1)


@dataclass
class Stance:
    form: int
    steering: float
    wheels: list[tuple[int, int]]  # compression, and whether it skids


def stance(bits: Bits) -> Stance:
    form = bits.bits(4)
    if form > 10:
        bits.bits(bits.golomb(3))
        return Stance(form, 0, [])
    steering = signed(bits.bits(6)) / 31 if form > 2 else 0
    return Stance(form, steering, [(bits.bits(3), bits.bits(1)) for _ in range(form - 2)])


def turned(q: list[int], h: list[int]) -> list[int]:
    s = sum(part * part for part in h) // U
    if s > 4 * U:
        return q
    w = U - divide(s * (U - divide(s * (U - s // 30), 12 * U)), 2 * U)
    k = U - divide(s * (U - s // 20), 6 * U)
    x, y, z = (divide(part * k, U) for part in h)
    return [rounded(w * q[0] + x * q[3] + y * q[2] - z * q[1], U),
            rounded(w * q[1] + y * q[3] + z * q[0] - x * q[2], U),
            rounded(w * q[2] + z * q[3] + x * q[1] - y * q[0], U),
            rounded(w * q[3] - x * q[0] - y * q[1] - z * q[2], U)]


@dataclass
class Motion:
    tick: int
    flight: int
    position: list[int]
    velocity: list[int]
    spin: list[int]
    whole_rotation: list[int]
    stance: Optional[Stance]


@dataclass
class Pose:
    """In metres and seconds. `flight` is None when the pose is exact."""
    position: list[Fraction]
    rotation: list[float]
    velocity: list[float]
    spin: list[float]
    flight: Optional[int] = None
    stance: Optional[Stance] = None


@dataclass
class Entity:
    id: int
    definition: Fields
    pose: Optional[Pose] = None
    baselines: dict[int, Motion] = field(default_factory=dict)


class View:
    """A packet that breaks a rule raises Malformed, so that nothing needs to be undone."""

    def __init__(self) -> None:
        self.entities: dict[int, Entity] = {}  # by handle
        self.definitions: dict[int, bytes] = {}
        self.avatar: Optional[Entity] = None
        self.avatar_state = AvatarState()
        self.position_bits = self.rotation_bits = self.tick_rate = 0
        self.gravity: list[int] = []
        self.number = self.tick = 0
        self.centre: list[int] = []
        self.parts: set[int] = set()
        self.parts_when_complete = 0
        self.seen: set[str] = set()  # which of the format's branches were taken

    def is_complete(self) -> bool:
        return len(self.parts) == self.parts_when_complete > 0

    def apply(self, payload: bytes) -> bool:
        require(len(payload) <= 1150, "a payload has at most 1,150 bytes")
        fields = Bytes(payload)
        flags, number, tick = fields.unsigned(1), fields.varint(), fields.varint()
        part = flags & 31
        if number < self.number or (number == self.number and part in self.parts):
            return False
        require(tick >= self.tick and flags < 128, "ticks never fall, and bit 7 is 0")
        if number > self.number:
            self.number, self.tick, self.parts, self.parts_when_complete = number, tick, set(), 0
        self.parts.add(part)
        if flags & 64:
            self.parts_when_complete = part + 1
        if part > 0:
            self.seen.add("several parts")
        self.centre = [64 * fields.svarint() + fields.unsigned(1) for _ in AXES]
        while tag := fields.unsigned(1):
            section = Bytes(fields.counted())
            if tag == 1:
                self.position_bits, self.rotation_bits, self.tick_rate = (section.varint() for _ in range(3))
                self.gravity = [section.svarint() for _ in AXES]
            elif tag == 2:
                self.read_avatar(section)
        self.read_records(Bits(fields.rest))
        return True

    def read_avatar(self, section: Bytes) -> None:
        entity_id = section.varint()
        place = exact_position(section)
        mask = section.unsigned(2)
        values = [section.f32() if mask >> bit & 1 else 0.0 for bit in range(10)]
        self.avatar = Entity(entity_id, {}, Pose(place, values[:4], values[4:7], values[7:]))
        if section.rest:
            self.avatar_state.read(section)

    def read_records(self, bits: Bits) -> None:
        following, usual = 0, 0
        while True:
            is_usual = bits.bits(1)
            kind = DELTA if is_usual else bits.bits(3)
            if kind == END:
                break
            handle, more = following + bits.golomb(1), 0
            if kind == DELTA:
                age = usual if is_usual else 1 + bits.golomb(2)
                require(1 <= age <= 24, "a baseline is 1 to 24 snapshots old")
                more = bits.golomb(0)
                usual = age if more or not usual else usual
                for each in range(handle, handle + more + 1):
                    self.read_delta(bits, self.entities[each], age)
            elif kind in (STATE, ENTER):
                if kind == ENTER:
                    self.read_introduction(bits, handle)
                self.read_state(bits, self.entities[handle])
            else:
                require(kind in (LEFT, DESTROYED), "a record's type is known")
                self.entities.pop(handle, None)
            self.seen.add(f"record {kind}")
            following = handle + more + 1
        require(bits.left < 8 and bits.value == 0, "the payload stops after its END")

    def read_introduction(self, bits: Bits, handle: int) -> None:
        n = bits.bits(6)
        entity_id = 2**n + bits.bits(n)
        index, length = bits.golomb(1), bits.golomb(0)
        if length:
            self.definitions[index] = bytes(bits.bits(8) for _ in range(length))
        definition = Bytes(self.definitions[index])
        found = body(definition)
        entity = self.entities.setdefault(handle, Entity(entity_id, {}))
        require(entity.id == entity_id, "a handle keeps its id")
        entity.definition = {**found, "kind": definition.text()}

    def read_state(self, bits: Bits, entity: Entity) -> None:
        bits.golomb(0)  # teleports
        at_rest = bits.bits(1)
        chunk = [centre + signed(bits.golomb(1)) for centre in self.centre]
        if at_rest:
            exact = [32 * index + Fraction(bits.bits(24), 2**19) for index in chunk]
            rotation = [0.0, 0.0, 0.0, 1.0] if bits.bits(1) else [bits.f32() for _ in range(4)]
            entity.pose, entity.baselines = Pose(exact, rotation, [0.0] * 3, [0.0] * 3), {}
            if bits.bits(1):
                entity.pose.stance = stance(bits)
                self.seen.add("stance at rest")
            self.seen.add("at rest")
            return
        width = self.position_bits + 5
        position = [(index << width) + bits.bits(width) for index in chunk]
        flight = bits.bits(2)
        held, flight = (stance(bits), bits.bits(2)) if flight == 3 else (None, flight)
        v, w = steps(flight)
        velocity = [v * part for part in bits.triple(2 if flight == JOSTLED else 11, 1)[0]]
        spin = [w * part for part in bits.triple(0, 0)[0]]
        largest, three = 3, [0, 0, 0]
        if not bits.bits(1):
            largest, three = bits.bits(2), [signed(bits.bits(self.rotation_bits)) for _ in AXES]
        self.keep(entity,
                  Motion(self.tick, flight, position, velocity, spin, self.whole(largest, three), held))

    def read_delta(self, bits: Bits, entity: Entity, age: int) -> None:
        b = entity.baselines[self.number - age]
        entity.baselines = {n: kept for n, kept in entity.baselines.items() if n >= self.number - age}
        extent = 0
        while extent < 3 and not bits.bits(1):
            extent += 1
        flight, largest = (bits.bits(2), bits.bits(2)) if extent == 3 else (b.flight, None)
        dv = ds = dr = [0, 0, 0]
        level = 0
        if extent >= 2:
            dv, level = bits.triple(1, 0) if flight == JOSTLED else bits.triple(8, 1)
            ds, _ = bits.triple(level - 2, 0)
        if extent == 0:
            dp = [1 - 2 * bits.bits(1) if bits.bits(1) else 0 for _ in AXES]
        else:
            dp, level = bits.triple(1 if level == 0 else level + 6 if flight == JOSTLED else level - 2, 1)
            dr, _ = bits.triple(level - 1, 0)
        held = stance(bits) if b.stance and bits.bits(1) else b.stance
        if held:
            self.seen.add("same stance" if held is b.stance else "new stance")
        self.seen |= {f"extent {extent}", f"flight {flight}"}

        t, rate, scale = self.tick - b.tick, self.tick_rate, 2**self.position_bits
        v, w = steps(flight)
        fall = [rounded(part * t, rate) if flight == FALLING else 0 for part in self.gravity]
        velocity = [v * (rounded(b.velocity[i] + fall[i], v) + dv[i]) for i in AXES]
        spin = [w * (rounded(b.spin[i], w) + ds[i]) for i in AXES]
        position = [b.position[i] + dp[i] + rounded((velocity[i] + b.velocity[i]) * scale * t, 512 * rate)
                    + rounded((velocity[i] - b.velocity[i]) * scale, 512 * 240) for i in AXES]
        q = turned(b.whole_rotation, [divide((spin[i] + b.spin[i]) * t * 32, rate) for i in AXES])
        if largest is None:
            largest = max(range(4), key=lambda index: abs(q[index]))
        sign = -1 if q[largest] < 0 else 1
        three = [sign * part + change for part, change in zip(q[:largest] + q[largest + 1:], dr)]
        self.keep(entity,
                  Motion(self.tick, flight, position, velocity, spin, self.whole(largest, three), held))

    def whole(self, largest: int, three: list[int]) -> list[int]:
        size = ((1 << self.rotation_bits - 1) - 1) * 181 // 128
        missing = (math.isqrt(4 * max(0, size * size - sum(part * part for part in three))) + 1) // 2
        return three[:largest] + [missing] + three[largest:]

    def keep(self, entity: Entity, motion: Motion) -> None:
        entity.baselines[self.number] = motion
        length = math.hypot(*motion.whole_rotation)
        entity.pose = Pose([Fraction(part, 2**self.position_bits) for part in motion.position],
                           [part / length for part in motion.whole_rotation],
                           [part / 256 for part in motion.velocity], [part / 128 for part in motion.spin],
                           motion.flight, motion.stance)
