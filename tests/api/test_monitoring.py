"""The metrics, the alert rules, the health check and the log."""
import json
import re
from pathlib import Path

from rig import BUILD, Case, Server, run, tally_game, wait_until

ALERTS = Path("deploy/alerts.yml")
NAME = r"\b(?:farfield|process)_\w+"


def samples(text: str) -> dict[str, float]:
    return {line.split()[0]: float(line.split()[1]) for line in text.splitlines() if not line.startswith("#")}


class Monitoring(Case):
    def assert_promtool(self, *words: str, text: str = "") -> None:
        result = run("promtool", *words, text=text)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)

    def test_the_metrics_pass_promtool_and_agree_with_what_was_done(self) -> None:
        server = Server(self, {"entities": [{}, {"position": [40, 0, 0], "motion": "static"}]}, "--paused")
        server.ask("POST", "/v1/step", {"ticks": 50})
        text = server.ask("GET", "/metrics", role="metrics").text
        self.assert_promtool("check", "metrics", text=text)
        found = samples(text)
        expected = {"tick": 50, "entities": 2, "awake_entities": 1, "chunks": 2, "clients": 0, "paused": 1,
                    "tick_rate_hertz": 60, "journal_healthy": 1, "tick_duration_seconds_count": 50,
                    'tick_phase_duration_seconds_bucket{phase="step",le="+Inf"}': 50}
        self.assertEqual({name: found["farfield_" + name] for name in expected}, expected)
        total = found["farfield_tick_duration_seconds_sum"]
        self.assertAlmostEqual(total, sum(found[name] for name in found if "_duration_seconds_sum{" in name))
        timing = server.ask("GET", "/v1/status").json["tick_ms"]
        self.assertAlmostEqual(total / 50 * 1e3, timing["mean"], delta=1e-4)
        for name, count in found.items():
            bound = re.fullmatch('farfield_tick_duration_seconds_bucket{le="(.*)"}', name)
            if bound and abs(float(bound[1]) * 1e3 - timing["max"]) > 1e-4:
                self.assertEqual(count == 50, timing["max"] < float(bound[1]) * 1e3, name)
        self.assertGreater(found["process_resident_memory_bytes"], 1e6)

        server.ask("POST", "/v1/resume")
        server.add_bots(2)
        wait_until(lambda: server.ask("GET", "/v1/status").json["network"]["snapshots_sent"])
        found = samples(server.ask("GET", "/metrics").text)
        self.assertEqual(found["farfield_clients"], 2)
        for name in "sent_bytes", "received_bytes", "sent_snapshots", "journal_written_bytes":
            self.assertGreater(found[f"farfield_{name}_total"], 0)
        self.assertGreater(found["farfield_tick_delay_seconds_count"], 0)

    def test_the_metrics_token_learns_nothing_of_players_or_the_game(self) -> None:
        def series() -> list[str]:
            return list(samples(server.ask("GET", "/metrics", role="metrics").text))

        server = Server(self, {})
        of_an_empty_world = series()
        server = Server(self, {"game": tally_game(), "entities": [{"kind": "dial"}]}, name="game")
        server.add_bots(2)
        self.assertEqual(series(), of_an_empty_world)
        for path in "/v1/clients", "/v1/entities", "/v1/players", "/v1/game", "/v1/status", "/v1/events":
            self.assertEqual(server.ask("GET", path, role="metrics").status, 403, path)

    def test_each_alert_is_well_formed_and_fires_when_it_should(self) -> None:
        tests = Path("tests/api/alerts_test.yml")
        self.assert_promtool("check", "rules", str(ALERTS))
        self.assert_promtool("test", "rules", str(tests))
        self.assertEqual(re.findall(r"alert: (\w+)", ALERTS.read_text()),
                         re.findall(r"alertname: (\w+)", tests.read_text()))

    def test_the_tick_alert_fires_from_four_fifths_of_the_period_at_any_rate(self) -> None:
        """The buckets are a real server's, filled as if every tick took a share of the period."""
        series, alerts = [], []
        for rate in 10, 20, 60, 64, 100, 120, 128, 240, 1000:
            text = Server(self, {"tick_rate": rate}, "--paused", name=str(rate)).ask("GET", "/metrics").text
            self.assert_promtool("check", "metrics", text=text)
            bounds = re.findall('farfield_tick_duration_seconds_bucket{le="(.*)"}', text)
            self.assertEqual(list(map(float, bounds)), sorted(set(map(float, bounds))))
            for percent in 42, 79, 81:
                name = f"{percent}% at {rate} Hz"
                series.append({"series": f'farfield_tick_rate_hertz{{instance="{name}"}}',
                               "values": f"{rate}x20"})
                series += [{"series": f'farfield_tick_duration_seconds_bucket{{instance="{name}",le="{le}"}}',
                            "values": f"0+{60 * rate * (percent / 100 / rate <= float(le))}x20"}
                           for le in bounds]
            summary = f"{name} has little time to spare in its slowest ticks"
            alerts.append({"exp_labels": {"instance": name, "severity": "warning"},
                           "exp_annotations": {"summary": summary}})
        check = {"alertname": "FarfieldTicksNearTheirPeriod", "eval_time": "20m", "exp_alerts": alerts}
        tests = self.folder / "tests.yml"
        tests.write_text(json.dumps({"rule_files": [str(ALERTS.resolve())], "tests": [
            {"interval": "1m", "input_series": series, "alert_rule_test": [check]}]}))
        self.assert_promtool("test", "rules", str(tests))

    def test_the_alerts_and_the_docs_name_the_metrics_that_there_are(self) -> None:
        text = Server(self, {}).ask("GET", "/metrics").text
        series = {name.split("{")[0] for name in samples(text)}
        families = set(re.findall(r"# TYPE (\w+)", text))
        self.assertLessEqual(set(re.findall(NAME, ALERTS.read_text())), series)
        [reasons] = re.findall('reason=~"(.*?)"', ALERTS.read_text())
        self.assertLessEqual(set(reasons.split("|")), set(re.findall('reason="(.*?)"', text)))
        self.assertEqual(set(re.findall(NAME, Path("docs/monitoring.md").read_text())) - (series - families),
                         families)

    def test_health_fails_while_a_tick_or_the_disk_is_stuck(self) -> None:
        stall = self.folder / "stall"
        world = {"game": tally_game(hang_at=3), "entities": [{"kind": "dial"}],
                 "server": {"hang_seconds": 600}}
        hung = Server(self, world, name="hung")
        slow = Server(self, {"entities": [{}]}, name="slow", STALL_WHILE=str(stall),
                      LD_PRELOAD=str(BUILD / "tests/api/stalled_disk.so"))
        self.assertEqual(slow.ask("GET", "/healthz", role=None).status, 200)
        stall.touch()
        for server, cause in (hung, "one tick has been running"), (slow, "s behind"):
            wait_until(lambda: cause in server.ask("GET", "/healthz", role=None).text)
            self.assertEqual(server.ask("GET", "/healthz", role=None).status, 503)
            hung.child.kill()
        found = samples(slow.ask("GET", "/metrics").text)
        self.assertGreaterEqual(found["farfield_journal_lag_seconds"], 10)
        wait_until(lambda: slow.ask("GET", "/v1/status").json["tick"] > found["farfield_tick"])
        stall.unlink()
        wait_until(lambda: slow.ask("GET", "/healthz", role=None).status == 200)

    def test_the_log_has_levels_and_a_json_form(self) -> None:
        for level, expected in ("debug", {"debug", "info"}), ("info", {"info"}), ("error", set[str]()):
            server = Server(self, {}, "--log-level", level, "--log-format", "json", name=level)
            server.ask("GET", "/v1/status")
            server.stop()
            lines = [json.loads(line) for line in server.log.read_text().splitlines()]
            self.assertEqual({line["level"] for line in lines} - {"warning"}, expected)
            self.assertTrue(all(line["time"] and line["message"] for line in lines))
