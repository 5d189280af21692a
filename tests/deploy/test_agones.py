"""The server against the stand-in for the Agones sidecar."""
import base64
import json
import re
import resource
import socket
import struct
import subprocess
import threading
from typing import Any, Callable

from rig import BUILD, FARFIELD, PATIENCE_SECONDS, Case, Server, run, tally_game, wait_until
from sidecar import Sidecar, game_server


class AgonesCase(Case):  # no tests of its own
    def setUp(self) -> None:
        super().setUp()
        self.sidecar = Sidecar(self)
        self.data = self.folder / "data"
        self.log = self.folder / "log"

    def launch(self, *options: str, **variables: str) -> "subprocess.Popen[Any]":
        """Does not wait for it to be ready."""
        world = self.folder / "world.json"
        world.write_text("{}")
        with self.log.open("w") as log:
            return self.start("serve", str(world), "--data", str(self.data), *options, stderr=log, variables={
                "FARFIELD_BIND": "127.0.0.1:0", "FARFIELD_ADMIN": "127.0.0.1:0", **self.sidecar.variables,
                **variables})

    def serve(self, world: Any, *options: str, **variables: str) -> Server:
        """Where the port is 0, the server would bind the assigned one, which may not be free."""
        return Server(self, world, "--public", "127.0.0.9:9", *options, name="data", **self.sidecar.variables,
                      **variables)

    def free_port(self) -> int:
        with socket.socket(type=socket.SOCK_DGRAM) as probe:
            probe.bind(("127.0.0.1", 0))
            port: int = probe.getsockname()[1]
        return port

    def wait_for_log(self, words: str) -> None:
        wait_until(lambda: words in self.log.read_text())

    def wait_for_health(self, more: int = 1) -> None:
        wanted = self.sidecar.calls.count("/health") + more
        wait_until(lambda: self.sidecar.calls.count("/health") >= wanted)

    def described(self) -> Any:
        wait_until((self.data / "server.json").exists)
        return json.loads((self.data / "server.json").read_text())

    def assert_ends(self, child: "subprocess.Popen[Any]", status: int, words: str) -> None:
        self.assertEqual(child.wait(PATIENCE_SECONDS), status, self.log.read_text())
        self.assertIn(words, self.log.read_text())


class Life(AgonesCase):
    def test_it_waits_for_a_late_sidecar_and_an_address_and_reports_each_step_when_it_is_true(self) -> None:
        proxy = Sidecar(self).start()
        through = f"http://127.0.0.1:{proxy.port}"
        child = self.launch(http_proxy=through, all_proxy=through, no_proxy="", NO_PROXY="")
        self.wait_for_log("no answer to /gameserver")
        self.sidecar.answer = game_server("", [])
        self.sidecar.failures = {"/gameserver": 1, "/ready": 1, "/shutdown": 1}
        self.sidecar.start()
        self.wait_for_log("has no port yet")
        port = self.free_port()
        self.sidecar.answer = game_server("", [("game", port)])
        self.wait_for_log("has no address yet")
        self.assertFalse(self.data.exists())

        seen: dict[str, Any] = {}
        checks: dict[str, Callable[[], Any]] = {
            "/ready": lambda: (self.data / "server.json").exists(),
            "/shutdown": lambda: json.loads(run(FARFIELD, "replay", str(self.data), "--json").stdout)}
        self.sidecar.on_call = lambda path: path in checks and seen.setdefault(path, checks[path]())
        self.sidecar.answer = game_server("127.0.0.2", [("voice", 1), ("game", port)])
        self.wait_for_health()
        about = self.described()
        self.assertEqual((about["public"], about["game"]), ([f"127.0.0.2:{port}"], f"127.0.0.1:{port}"))
        minted = json.loads(run(FARFIELD, "ctl", "--data", str(self.data), "token", "7", "--json").stdout)
        # A netcode token lists its addresses after 1,089 bytes: a count, a type, four bytes and a port.
        self.assertEqual(struct.unpack_from("<IB4BH", base64.b64decode(minted["token"]), 1089),
                         (1, 1, 127, 0, 0, 2, port))

        child.terminate()
        self.assert_ends(child, 0, "saved at tick")
        wait_until(lambda: "/shutdown" in self.sidecar.calls)
        self.assertTrue(seen["/ready"] and seen["/shutdown"]["closed"])
        self.assertRegex("".join(self.sidecar.calls), "^(/gameserver)+(/ready)+(/health|/shutdown)+$")
        self.assertEqual(proxy.calls, [])

    def test_a_sidecar_that_comes_back_gets_health_again_and_no_second_ready(self) -> None:
        self.sidecar.start()
        server = self.serve({})
        self.log = server.log
        self.wait_for_health()
        readies = self.sidecar.calls.count("/ready")
        self.sidecar.stop()
        self.wait_for_log("no health reports: no answer to /health")
        self.sidecar.start()
        self.wait_for_log("health reports again")
        self.assertEqual(server.ask("POST", "/v1/shutdown").status, 200)
        self.assert_ends(server.child, 0, "told Agones of the shutdown")
        self.assertEqual(self.sidecar.calls.count("/ready"), readies)


class Addresses(AgonesCase):
    def test_the_address_that_players_can_reach_is_chosen(self) -> None:
        self.sidecar.start()
        node = [("InternalIP", "127.0.0.3"), ("ExternalIP", "127.0.0.4"), ("PodIP", "127.0.0.5")]
        cases: list[tuple[Any, list[str], str]] = [
            (game_server("::1"), [], "[::1]:7042"),
            (game_server("127.0.0.2", [("a", 7001), ("b", 7002)], node), [], "127.0.0.2:7001"),
            (game_server("localhost.", None, node), [], "127.0.0.4:7042"),
            (game_server("localhost"), [], "127.0.0.1:7042"),
            (game_server(), ["--public", "127.0.0.9:9"], "127.0.0.9:9"),
            (game_server("", []), ["--public", "127.0.0.9:9"], "127.0.0.9:9"),
            (game_server(), ["--public", "127.0.0.9:0"], "127.0.0.9:7042"),
            (game_server(""), ["--public", "127.0.0.9:0"], "127.0.0.9:7042"),
        ]
        for answer, options, expected in cases:
            self.sidecar.answer = answer
            bound = f"127.0.0.1:{self.free_port()}"
            child = self.launch("--bind", bound, *options)
            about = self.described()
            self.assertEqual((about["public"], about["game"]), ([expected], bound))
            child.terminate()
            self.assert_ends(child, 0, "saved at tick")

    def test_a_public_port_of_zero_waits_for_the_assigned_one_and_passes_it_through(self) -> None:
        self.sidecar.answer = game_server("", [])
        self.sidecar.start()
        self.launch("--public", "127.0.0.9:9,[::1]:0")
        self.wait_for_log("has no port yet")
        port = self.free_port()
        self.sidecar.answer = game_server("", [("game", port)])
        about = self.described()
        self.assertEqual((about["public"], about["game"]),
                         (["127.0.0.9:9", f"[::1]:{port}"], f"127.0.0.1:{port}"))

    def test_a_malformed_answer_is_an_error_that_says_where(self) -> None:
        self.sidecar.start()
        for answer, words in [
            (b"<html>", "/gameserver:1:1"),
            (b"", "/gameserver:1:1"),
            ([], "expected an object"),
            ({"status": 3}, "status: expected an object"),
            ({"status": {"address": 5}}, "status.address: expected a string"),
            ({"status": {"ports": {}}}, "status.ports: expected an array"),
            (game_server(ports=[("game", 65536)]), "status.ports: "),
            (game_server("0.0.0.0"), "no client can connect"),
            (game_server("not an address"), "status.address: "),
            (b" " * (2**20 + 1), "more than 1048576 bytes"),
        ]:
            self.sidecar.answer = answer
            self.assert_ends(self.launch(), 1, words)
            self.assertFalse(self.data.exists())
        self.assertEqual(set(self.sidecar.calls), {"/gameserver"})


class Names(AgonesCase):
    def setUp(self) -> None:
        super().setUp()
        self.outage = self.folder / "outage"
        self.outage.touch()
        self.resolver = {"LD_PRELOAD": str(BUILD / "tests/deploy/failing_dns.so"),
                         "DNS_DOWN_WHILE": str(self.outage)}

    def test_only_a_name_that_does_not_exist_gives_the_status_that_is_never_restarted(self) -> None:
        alone = {**self.resolver, "AGONES_SDK_HTTP_PORT": ""}
        for option in "--public", "--bind", "--admin":
            self.assert_ends(self.launch(option, "play.test:0", **alone), 1, "cannot look up play.test")
        self.outage.unlink()
        self.assert_ends(self.launch("--public", "typo.test:0", **alone), 2, "cannot look up typo.test")
        self.assertFalse(self.data.exists())

    def test_the_name_of_a_node_is_looked_up_again_until_the_resolver_is_back(self) -> None:
        port = self.free_port()
        self.sidecar.answer = game_server("play.test", [("game", port)])
        self.sidecar.start()
        self.launch(**self.resolver)
        self.wait_for_log("cannot look up play.test")
        self.outage.unlink()
        self.assertEqual(self.described()["public"], [f"127.0.0.8:{port}"])


class Players(AgonesCase):
    def test_the_counter_follows_them_and_is_sent_only_when_it_changes(self) -> None:
        self.sidecar.start()
        server = self.serve({}, FARFIELD_MAX_CLIENTS="5")
        wait_until(lambda: self.sidecar.counters["players"] == (0, 5))
        server.add_bots(3)
        wait_until(lambda: self.sidecar.counters["players"] == (3, 5))
        server.ask("DELETE", "/v1/clients/" + server.ask("GET", "/v1/clients").json["items"][0]["id"])
        wait_until(lambda: self.sidecar.counters["players"] == (2, 5))
        updates = self.sidecar.updates
        self.wait_for_health(3)
        self.assertEqual(self.sidecar.updates, updates)

    def test_a_game_server_without_the_counter_is_healthy_all_the_same(self) -> None:
        self.sidecar.counters = {}
        self.sidecar.start()
        self.log = self.serve({}).log
        self.wait_for_health(4)
        self.assertEqual(self.log.read_text().count('did not take the counter "players"'), 1)


class Disk(AgonesCase):
    def fill_disk(self, server: Server) -> None:
        wait_until(lambda: self.sidecar.labels == {"agones.dev/sdk-disk": "ok"})
        resource.prlimit(server.child.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
        server.ask("POST", "/v1/entities", {})
        wait_until(lambda: self.sidecar.labels == {"agones.dev/sdk-disk": "failing"})
        self.assertEqual(server.ask("GET", "/healthz").status, 503)

    def test_an_empty_server_is_unhealthy_until_its_disk_works_again(self) -> None:
        self.sidecar.start()
        server = self.serve({})
        self.fill_disk(server)
        reports, tick = len(self.sidecar.calls), server.ask("GET", "/v1/status").json["tick"]
        wait_until(lambda: server.ask("GET", "/v1/status").json["tick"] > tick + 90)  # time for two reports
        self.assertEqual(len(self.sidecar.calls), reports)
        resource.prlimit(server.child.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        self.wait_for_health()
        wait_until(lambda: self.sidecar.labels == {"agones.dev/sdk-disk": "ok"})

    def test_a_match_is_not_ended_nor_its_unrecorded_play_given_up(self) -> None:
        self.sidecar.start()
        server = self.serve({})
        server.add_bots(1)
        self.fill_disk(server)
        self.wait_for_health(2)
        server.ask("DELETE", "/v1/clients/" + server.ask("GET", "/v1/clients").json["items"][0]["id"])
        wait_until(lambda: self.sidecar.counters["players"][0] == 0)
        self.wait_for_health(2)


class Absence(AgonesCase):
    def test_it_gives_up_at_the_limit(self) -> None:
        self.assert_ends(self.launch(FARFIELD_AGONES_WAIT="1"), 1, "after 1 s: no answer to /gameserver")
        self.assertFalse(self.data.exists())

    def test_a_signal_ends_the_wait(self) -> None:
        child = self.launch("--agones-wait", "3600")
        self.wait_for_log("waiting for Agones")
        child.terminate()
        self.assert_ends(child, 0, "stopped while waiting")

        asked, released = threading.Event(), threading.Event()
        self.addCleanup(released.set)

        def never_answer(path: str) -> None:
            if path == "/gameserver":
                asked.set()
                released.wait()

        self.sidecar.on_call = never_answer
        self.sidecar.start()
        child = self.launch("--agones-wait", "3600")
        wait_until(asked.is_set)
        child.terminate()
        self.assert_ends(child, 0, "stopped while waiting")
        wait_until(lambda: self.sidecar.calls == ["/shutdown"])
        self.assertFalse(self.data.exists())


class Trouble(AgonesCase):
    def test_a_pause_is_healthy_but_a_failed_save_is_no_shutdown(self) -> None:
        self.sidecar.start()
        server = self.serve({"entities": [{}]}, "--paused")
        self.wait_for_health(2)
        resource.prlimit(server.child.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
        server.ask("POST", "/v1/resume")
        wait_until(lambda: "not recording" in server.ask("GET", "/healthz").text)
        server.child.terminate()
        self.assertEqual(server.child.wait(PATIENCE_SECONDS), 1)
        self.assertNotIn("/shutdown", self.sidecar.calls)

    def test_a_server_whose_game_has_failed_is_never_ready(self) -> None:
        world = {"game": tally_game(crash_at=3), "entities": [{"kind": "dial"}]}
        first = Server(self, world, "--paused")
        resource.prlimit(first.child.pid, resource.RLIMIT_CORE, (0, 0))
        self.addCleanup(first.open("POST", "/v1/resume", None, "admin").close)
        self.assertNotEqual(first.child.wait(PATIENCE_SECONDS), 0)
        (self.data / "server.json").unlink()
        self.sidecar.start()
        server = self.serve(world)
        self.log = server.log
        self.wait_for_log("no health reports: paused, because the game module crashes")
        server.stop()
        self.assertEqual(set(self.sidecar.calls), {"/gameserver", "/shutdown"})


class Stall(AgonesCase):
    def test_health_stops_while_a_tick_is_stuck(self) -> None:
        self.sidecar.start()
        world = {"game": tally_game(hang_at=3), "entities": [{"kind": "dial"}]}
        server = self.serve(world, "--paused", FARFIELD_HANG_SECONDS="3600")
        self.log = server.log
        self.wait_for_health()
        self.addCleanup(server.open("POST", "/v1/resume", None, "admin").close)

        def stuck_seconds() -> int:
            found = re.search("running for ([0-9]+) s", server.ask("GET", "/healthz").text)
            return int(found[1]) if found else 0

        wait_until(stuck_seconds)
        self.wait_for_log("no health reports: one tick has been running")
        before, began = len(self.sidecar.calls), stuck_seconds()
        wait_until(lambda: stuck_seconds() >= began + 2)  # time for two reports at the least
        self.assertEqual(len(self.sidecar.calls), before)
