"""The files in deploy/, as far as they can be tried with no container engine, cluster or running systemd."""
import json
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
from pathlib import Path
from typing import Any

import yaml

from rig import BUILD, ENVIRONMENT, FARFIELD, PATIENCE_SECONDS, Case, run, wait_until
from sidecar import Sidecar, game_server

UNIT = Path("deploy/farfield.service")
EXAMPLES = "/usr/local/share/farfield/examples"
EXPOSURE_MAX = "15"  # tenths, on the scale of systemd-analyze


def unit_values(key: str) -> list[str]:
    return re.findall(f"^{key}=(.*)$", UNIT.read_text(), re.M)


def image_values(instruction: str) -> list[str]:
    last_stage = Path("deploy/Dockerfile").read_text().replace("\\\n", " ").split("\nFROM ")[-1]
    return re.findall(f"^{instruction} (.*)$", last_stage, re.M)


def fleet_objects() -> dict[str, Any]:
    return {item["kind"]: item["spec"] for item in yaml.safe_load_all(Path("deploy/fleet.yaml").read_text())}


def assignments(lines: list[str]) -> dict[str, str]:
    return {word.partition("=")[0]: word.partition("=")[2] for line in lines for word in shlex.split(line)}


def allowed_system_calls() -> set[str]:
    groups = {}
    for block in run("systemd-analyze", "syscall-filter").stdout.split("\n\n"):
        names = re.findall(r"^\s*([@\w-]+)$", block, re.M)
        if names:
            groups[names[0]] = names[1:]

    def expand(name: str) -> set[str]:
        return {call for part in groups[name] for call in expand(part)} if name[0] == "@" else {name}

    allowed: set[str] = set()
    for line in unit_values("SystemCallFilter"):
        calls = {call for name in line.lstrip("~").split() for call in expand(name)}
        allowed = allowed - calls if line[0] == "~" else allowed | calls
    return allowed


class DeployedCase(Case):  # no tests of its own
    """Runs what a file says, with its paths moved into a scratch folder and its sockets onto loopback."""

    def local(self, word: str) -> str:
        if word in ("farfield", "/usr/local/bin/farfield"):
            return FARFIELD
        if word in ("/data", "/var/lib/farfield/data"):
            return str(self.folder / "data")
        if word == "/etc/farfield/world.json":
            return str(BUILD / "games/race.json")
        return re.sub(r"^0\.0\.0\.0:\d+$", "127.0.0.1:0", word.replace(EXAMPLES, "configs"))

    def launch(self, words: list[str], variables: dict[str, str]) -> Any:
        self.log = self.folder / "log"
        self.data = self.folder / "data"
        variables = {"FARFIELD_BIND": "127.0.0.1:0", "FARFIELD_ADMIN": "127.0.0.1:0", **variables}
        with self.log.open("w") as log:
            self.child = subprocess.Popen(
                [self.local(word) for word in words], stderr=log, start_new_session=True,
                env={**ENVIRONMENT, **{name: self.local(value) for name, value in variables.items()}})
        self.addCleanup(self.end)
        wait_until(lambda: (self.data / "server.json").exists() or self.child.poll() is not None)
        self.assertIsNone(self.child.poll(), self.log.read_text())
        return json.loads((self.data / "server.json").read_text())

    def end(self) -> None:
        if self.child.poll() is None:
            os.killpg(self.child.pid, signal.SIGKILL)
            self.child.wait()

    def assert_runs(self, *words: str) -> str:
        result = run(*map(self.local, words))
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        return result.stdout + result.stderr

    def assert_stops(self, pid: int) -> None:
        os.kill(pid, signal.SIGTERM)
        self.assertEqual(self.child.wait(PATIENCE_SECONDS), 0, self.log.read_text())
        self.assertIn("saved at tick", self.log.read_text())
        self.assertNotIn("is not a setting", self.log.read_text())


class Unit(DeployedCase):
    def test_systemd_finds_no_fault_and_little_exposure(self) -> None:
        copy = self.folder / UNIT.name
        copy.write_text(UNIT.read_text().replace("/usr/local/bin/farfield", os.path.abspath(FARFIELD)))
        self.assertNotIn(UNIT.name, self.assert_runs("systemd-analyze", "verify", "--man=no", str(copy)))
        self.assert_runs("systemd-analyze", "security", "--offline=true", "--threshold", EXPOSURE_MAX,
                         str(copy))

    def test_a_server_with_a_game_does_nothing_that_the_unit_forbids(self) -> None:
        if b"__sanitizer" in Path(FARFIELD).read_bytes():
            self.skipTest("a sanitizer makes calls of its own")
        record = self.folder / "calls"
        words = ["strace", "-fy", "-qq", "-o", str(record), *shlex.split(unit_values("ExecStart")[0])]
        # The unit hides the user's home.
        variables = {**assignments(unit_values("Environment")), "FARFIELD_THREADS": "2",
                     "FARFIELD_JOURNAL_KEEP_BYTES": "0", "HOME": "/nonexistent", "XDG_STATE_HOME": ""}
        calls = ""
        for ending in ("crash", "stop"):  # recovery tries the game in a child process
            about = self.launch(words, variables)
            self.assert_runs("farfield", "ctl", "--data", "/data", "save")
            self.assert_runs("farfield", "ctl", "--data", "/data", "metrics")
            wait_until(lambda: run(FARFIELD, "bots", "--data", str(self.data), "--seconds", "0.5")
                       .returncode == 0)
            if ending == "crash":
                os.kill(about["pid"], signal.SIGKILL)
                self.child.wait(PATIENCE_SECONDS)
                (self.data / "server.json").unlink()
            else:
                self.assert_stops(about["pid"])
            calls += record.read_text()

        made = set(re.findall(r"^\d+ +(\w+)\(", calls, re.M))
        self.assertLessEqual({"memfd_create", "sendmmsg", "fdatasync"}, made)
        self.assertEqual(made - allowed_system_calls(), set())
        self.assertLessEqual(set(re.findall(r" socket\((\w+)", calls)),
                             set(unit_values("RestrictAddressFamilies")[0].split()))
        forbidden = r"PROT_WRITE\|PROT_EXEC|mprotect\(.*PROT_EXEC|SCHED_(?:FIFO|RR)"
        self.assertEqual(re.findall(forbidden, calls), [])
        self.assertEqual(re.findall(r'"/proc/(?!self|\d|sys/vm/overcommit_memory)[^"]*', calls), [])
        opened = re.findall(r'openat\(\w+<([^>]*)>, "([^"]*)", O_(?:WRONLY|RDWR)', calls)
        written = {os.path.join(folder, name) for folder, name in opened}
        outside = {path for path in written if not path.startswith((str(self.data), "/proc/self/"))}
        self.assertTrue(written)
        self.assertLessEqual(outside, {"/dev/null"})


class Image(DeployedCase):
    def test_its_command_serves_passes_its_health_check_and_stops_on_a_signal(self) -> None:
        variables = assignments(image_values("ENV"))
        self.assertEqual(image_values("EXPOSE"), [variables["FARFIELD_BIND"].split(":")[1] + "/udp"])
        self.assertEqual(image_values("VOLUME"), [variables["FARFIELD_DATA"]])
        self.launch(json.loads(image_values("ENTRYPOINT")[0]) + json.loads(image_values("CMD")[0]), variables)
        self.assert_runs(*json.loads(image_values("HEALTHCHECK")[0].partition("CMD")[2]))
        self.assert_stops(self.child.pid)

    def test_it_installs_the_libraries_that_the_program_links_and_no_others(self) -> None:
        needed = set(re.findall(r"NEEDED.*\[(.*)\]", self.assert_runs("readelf", "-d", FARFIELD)))
        provided = set()
        for package in re.findall(r" (lib[\w.-]+)", image_values("RUN")[0]):
            files = {Path(path).name for path in self.assert_runs("dpkg-query", "-L", package).split()}
            self.assertTrue(files & needed, package)
            provided |= files
        in_every_image = r"lib(c|m|dl|rt|pthread|resolv|gcc_s)\.so|ld-linux"
        self.assertEqual({name for name in needed - provided if not re.match(in_every_image, name)}, set())

    def test_the_build_context_has_what_make_asks_for_and_no_data(self) -> None:
        lines = [line for line in Path(".dockerignore").read_text().splitlines() if line[0] != "#"]
        self.assertEqual(lines[0], "*")
        for path in (path for line in lines[1:] for path in Path().glob(line.removeprefix("!"))):
            self.assertNotIn(path.name, ("data", "build"))
            if path.is_dir():
                shutil.copytree(path, self.folder / path)
            else:
                shutil.copy(path, self.folder)
        self.assert_runs("env", "-u", "MAKEFLAGS", "make", "-C", str(self.folder), "-n", "install")


class Fleet(DeployedCase):
    def test_its_container_becomes_ready_and_takes_the_tokens_from_its_secret(self) -> None:
        spec = fleet_objects()["Fleet"]["template"]["spec"]
        [port] = spec["ports"]
        [container] = spec["template"]["spec"]["containers"]
        variables = assignments(image_values("ENV"))
        for entry in container["env"]:
            variables[entry["name"]] = entry.get("value") or entry["valueFrom"]["secretKeyRef"]["key"] * 2
        self.assertEqual((variables["FARFIELD_BIND"], port["protocol"]),
                         (f"0.0.0.0:{port['containerPort']}", "UDP"))
        self.assertEqual(variables["FARFIELD_ADMIN"], f"0.0.0.0:{container['ports'][0]['containerPort']}")
        self.assertEqual(variables["FARFIELD_DATA"], container["volumeMounts"][0]["mountPath"])

        with socket.socket(type=socket.SOCK_DGRAM) as probe:
            probe.bind(("127.0.0.1", 0))
            variables["FARFIELD_BIND"] = f"127.0.0.1:{probe.getsockname()[1]}"
        variables["FARFIELD_WORLD"] = str(self.folder / "mine.json")  # as the user's image sets it
        (self.folder / "mine.json").write_text('{"tick_rate": 25}')
        sidecar = Sidecar(self).start()
        sidecar.counters = {name: (0, 0) for name in spec["counters"]}
        sidecar.answer = game_server("127.0.0.2", [("other", 7001), (port["name"], 7002)])
        about = self.launch(json.loads(image_values("ENTRYPOINT")[0]) + container["args"],
                            {**variables, **sidecar.variables})
        self.assertEqual(about["public"], ["127.0.0.2:7002"])
        wait_until(lambda: "/health" in sidecar.calls)
        ctl = ["farfield", "ctl", "--url", about["admin"], "--json", "--token"]
        self.assert_runs(*ctl, variables["FARFIELD_MINT_TOKEN"], "token", "7")
        status = json.loads(self.assert_runs(*ctl, variables["FARFIELD_READ_TOKEN"], "status"))
        self.assertEqual(status["tick_rate"], 25)
        self.assertIn(variables["FARFIELD_WORLD"], self.log.read_text())
        self.assert_runs(*ctl, variables["FARFIELD_METRICS_TOKEN"], "metrics")
        wait_until(lambda: sidecar.counters == {"players": (0, int(variables["FARFIELD_MAX_CLIENTS"]))})
        self.assert_stops(self.child.pid)
        wait_until(lambda: "/shutdown" in sidecar.calls)

    def test_its_policy_opens_the_game_to_all_and_the_admin_port_to_named_pods(self) -> None:
        spec, policy = fleet_objects()["Fleet"]["template"]["spec"], fleet_objects()["NetworkPolicy"]
        self.assertEqual(policy["podSelector"]["matchLabels"], spec["template"]["metadata"]["labels"])
        game, admin = policy["ingress"]
        self.assertEqual(game, {"ports": [{"protocol": "UDP", "port": spec["ports"][0]["containerPort"]}]})
        [admin_port] = spec["template"]["spec"]["containers"][0]["ports"]
        self.assertEqual(admin["ports"], [{"protocol": "TCP", "port": admin_port["containerPort"]}])
        self.assertTrue(admin["from"] and all(peer["podSelector"]["matchLabels"] for peer in admin["from"]))
