"""What operators and players are told when the disk fails under a running server."""
import json
import resource

from rig import BUILD, FARFIELD, Case, Server, run, wait_until


class DiskTrouble(Case):
    def serve(self, **variables: str) -> Server:
        return Server(self, {}, "--paused", LD_PRELOAD=str(BUILD / "tests/api/stalled_disk.so"), **variables)

    def spawn(self, server: Server, *options: str) -> tuple[int, str]:
        result = run(FARFIELD, "ctl", "--data", str(server.data), "--json", *options, "spawn", "{}")
        return result.returncode, json.loads(result.stdout)["error"]["code"]

    def test_a_change_that_cannot_be_taken_back_is_in_doubt_and_a_later_one_is_refused(self) -> None:
        failure = self.folder / "failure"
        server = self.serve(FAIL_WHILE=str(failure))
        self.assertEqual(server.ask("POST", "/v1/entities", {}).status, 200)
        # Or the sync that fails might be a late one for that change, and the next would be refused outright.
        wait_until(lambda: server.ask("GET", "/v1/status").json["journal"]["unsynced_bytes"] == 0)
        failure.touch()
        self.assertEqual(self.spawn(server), (4, "in_doubt"))
        self.assertEqual(server.ask("GET", "/healthz").status, 503)
        reply = server.ask("POST", "/v1/entities", {})
        self.assertEqual((reply.status, reply.json["error"]["code"]), (503, "system"))

    def test_a_change_that_finds_no_room_is_refused(self) -> None:
        server = self.serve()
        self.assertEqual(server.ask("POST", "/v1/entities", {}).status, 200)
        resource.prlimit(server.child.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
        self.assertEqual(self.spawn(server), (1, "system"))

    def test_a_change_that_ctl_gave_up_on_is_in_doubt_unless_it_was_never_sent(self) -> None:
        stall = self.folder / "stall"
        server = self.serve(STALL_WHILE=str(stall))
        stall.touch()
        self.assertEqual(self.spawn(server, "--timeout", "2"), (4, "in_doubt"))
        stall.unlink()
        wait_until(lambda: server.ask("GET", "/v1/status").json["entities"] == 1)
        server.child.kill()
        server.child.wait()
        self.assertEqual(self.spawn(server), (1, "system"))

    def test_nobody_joins_while_spent_tokens_cannot_be_written_and_the_operator_is_told(self) -> None:
        server = Server(self, {})
        (server.data / "spent-tokens").mkdir()
        bots = run(FARFIELD, "bots", "--data", str(server.data), "--count", "1", "--seconds", "60", "--json")
        self.assertEqual(json.loads(bots.stdout)["disconnections"], {"denied": 1})
        self.assertGreater(server.ask("GET", "/v1/status").json["network"]["drops"]["token_not_stored"], 0)
        self.assertIn("spent-tokens", server.ask("GET", "/healthz").json["error"]["message"])
        wait_until(lambda: "no client can join" in server.log.read_text())
        (server.data / "spent-tokens").rmdir()
        wait_until(lambda: server.ask("GET", "/healthz").status == 200)
        server.add_bots(1)
