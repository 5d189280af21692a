"""A connection: netcode's handshake and packets, acknowledgements, and the reliable messages."""
import socket
import time
from typing import Callable, Optional

from nacl import bindings
from nacl.exceptions import CryptoError

from snapshots import View
from wire import Bytes, require, text, varint

CHALLENGE, RESPONSE, KEEP_ALIVE, PAYLOAD, DISCONNECT = 2, 3, 4, 5, 6
SEGMENT, FAREWELL, INPUTS, STATE = 1, 2, 3, 4
HELLO, WELCOME = 1, 2
RESEND_SECONDS = 0.05
PATIENCE_SECONDS = 100


class Session:
    def __init__(self, token: bytes, address: tuple[str, int], version: int = 2, game: str = "") -> None:
        fields = Bytes(token)
        self.identity = fields.take(13 + 8)  # netcode's version and the protocol id
        fields.take(8)  # when it was minted
        self.request = b"\0" + self.identity + fields.take(8 + 24 + 1024)
        fields.take(4)  # the time-out
        for _ in range(fields.unsigned(4)):
            fields.take(6 if fields.unsigned(1) == 1 else 18)
        self.send_key, self.receive_key = fields.take(32), fields.take(32)
        self.socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self.socket.connect(address)
        self.socket.settimeout(RESEND_SECONDS)

        hello = varint(version) + text(game) + text("")
        self.hello = bytes([HELLO]) + len(hello).to_bytes(4, "little") + hello
        self.challenge = b""
        self.connected = False
        self.sequence = 0
        self.sent_at = 0.0
        self.first_packet = 0  # the server's, once the welcome has named it
        self.accepted: set[int] = set()
        self.segments: dict[int, bytes] = {}
        self.next_segment = 0
        self.stream = b""
        self.client_id: Optional[int] = None
        self.farewell: Optional[tuple[int, str]] = None
        self.view = View()
        self.lose_every = 0  # above 0, that share of state packets is lost on purpose

    def run_until(self, condition: Callable[[], object], what: str) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            require(self.farewell is None, f"the server said {self.farewell} before {what}")
            require(time.monotonic() < deadline, f"gave up waiting for {what}")
            if time.monotonic() - self.sent_at >= RESEND_SECONDS:
                self.speak()
            try:
                self.receive(self.socket.recv(2048))
            except TimeoutError:
                pass

    def leave(self) -> None:
        for _ in range(3):
            self.send(DISCONNECT, b"")
        self.socket.close()

    def send(self, kind: int, plain: bytes) -> None:
        size = max(1, (self.sequence.bit_length() + 7) // 8)
        prefix = bytes([kind | size << 4])
        nonce = bytes(4) + self.sequence.to_bytes(8, "little")
        sealed = bindings.crypto_aead_chacha20poly1305_ietf_encrypt(
            plain, self.identity + prefix, nonce, self.send_key)
        self.socket.send(prefix + self.sequence.to_bytes(size, "little") + sealed)
        self.sequence += 1

    def speak(self) -> None:
        self.sent_at = time.monotonic()
        end = max(self.accepted, default=-1) + 1
        missing = sum(1 << i for i in range(64) if end - 2 - i not in self.accepted)
        acknowledgements = varint(end - self.first_packet) + varint(missing) + varint(0)
        if not self.challenge:
            self.socket.send(self.request)
        elif not self.connected:
            self.send(RESPONSE, self.challenge)
        elif self.client_id is None:
            self.send(PAYLOAD, bytes([SEGMENT]) + acknowledgements + varint(0) + self.hello)
        else:
            self.send(PAYLOAD, bytes([INPUTS]) + acknowledgements + varint(0) + varint(0))

    def receive(self, datagram: bytes) -> None:
        require(len(datagram) <= 1200, "a datagram has at most 1,200 bytes")
        fields = Bytes(datagram)
        prefix = fields.unsigned(1)
        sequence = fields.unsigned(prefix >> 4)
        try:
            plain = bindings.crypto_aead_chacha20poly1305_ietf_decrypt(
                fields.rest, self.identity + datagram[:1], bytes(4) + sequence.to_bytes(8, "little"),
                self.receive_key)
        except CryptoError:
            return
        if prefix & 15 == CHALLENGE:
            self.challenge = plain
        elif prefix & 15 == KEEP_ALIVE:
            self.connected = True
        elif prefix & 15 == PAYLOAD and self.read_payload(sequence, Bytes(plain)):
            self.accepted.add(sequence)

    def read_payload(self, sequence: int, fields: Bytes) -> bool:
        """Whether to acknowledge it."""
        kind = fields.unsigned(1)
        if kind == FAREWELL:
            self.farewell = fields.unsigned(1), fields.text()
        if kind not in (SEGMENT, STATE):
            return False
        require(fields.varint() <= self.sequence, "only what was sent is acknowledged")
        fields.varint()  # missing
        fields.varint()  # held
        if fields.varint() & 2:  # the tick and its flags
            fields.svarint()  # arrival
        fields.unsigned(1)  # missed
        if kind == STATE:
            is_lost = self.lose_every > 0 and sequence % self.lose_every == 0
            return not is_lost and (not fields.rest or self.view.apply(fields.rest))
        number = fields.varint()
        self.segments[number] = fields.rest
        while self.next_segment in self.segments:
            self.stream += self.segments[self.next_segment]
            self.next_segment += 1
        self.read_messages()
        return True

    def read_messages(self) -> None:
        while len(self.stream) >= 5:
            fields = Bytes(self.stream)
            kind, size = fields.unsigned(1), fields.unsigned(4)
            if size > len(fields.rest):
                return
            message, self.stream = Bytes(fields.take(size)), fields.rest
            if kind == WELCOME:
                self.client_id, self.first_packet = message.unsigned(8), message.varint()
