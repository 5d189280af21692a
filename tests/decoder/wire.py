"""Bytes and bits, as docs/protocol.md and docs/snapshots.md code them."""
import struct


class Malformed(Exception):
    pass


def require(condition: object, rule: str) -> None:
    if not condition:
        raise Malformed(rule)


def signed(value: int) -> int:
    return -(value + 1) // 2 if value & 1 else value // 2


def varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def text(value: str) -> bytes:
    return varint(len(value.encode())) + value.encode()


class Bytes:
    def __init__(self, data: bytes) -> None:
        self.rest = data

    def take(self, count: int) -> bytes:
        require(count <= len(self.rest), "the bytes end early")
        taken, self.rest = self.rest[:count], self.rest[count:]
        return taken

    def unsigned(self, size: int) -> int:
        return int.from_bytes(self.take(size), "little")

    def f32(self) -> float:
        return float(struct.unpack("<f", self.take(4))[0])

    def varint(self) -> int:
        byte = self.unsigned(1)
        return byte if byte < 128 else byte & 127 | self.varint() << 7

    def svarint(self) -> int:
        return signed(self.varint())

    def counted(self) -> bytes:
        return self.take(self.varint())

    def text(self) -> str:
        return self.counted().decode()


class Bits:
    def __init__(self, data: bytes) -> None:
        self.value = int.from_bytes(data, "little")
        self.left = 8 * len(data)

    def bits(self, count: int) -> int:
        require(count <= self.left, "the bits end early")
        taken = self.value & ((1 << count) - 1)
        self.value >>= count
        self.left -= count
        return taken

    def f32(self) -> float:
        return Bytes(self.bits(32).to_bytes(4, "little")).f32()

    def unary(self) -> int:
        zeros = 0
        while not self.bits(1):
            zeros += 1
        return zeros

    def rice(self, k: int) -> int:
        return (self.unary() << k) + self.bits(k)

    def golomb(self, k: int) -> int:
        n = self.unary() + k
        return (1 << n) + self.bits(n) - (1 << k)

    def triple(self, guess: int, k: int) -> tuple[list[int], int]:
        """The three numbers, and their level."""
        guess = max(guess, 0)
        place = self.rice(k)
        if place > 2 * guess:
            level = place
        else:
            level = guess + (place + 1) // 2 if place & 1 else guess - place // 2
        require(level <= 30, "a level is at most 30")
        return [signed(self.rice(level - 1)) if level else 0 for _ in range(3)], level
