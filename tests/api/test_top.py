"""`farfield ctl top`, on a terminal and off one."""
import fcntl
import json
import os
import re
import select
import signal
import struct
import termios

from rig import FARFIELD, Case, Server, run, wait_until

ROWS, COLUMNS = 18, 60


class Terminal:
    def __init__(self, case: Case, server: Server) -> None:
        self.ours, self.theirs = os.openpty()
        case.addCleanup(os.close, self.ours)
        case.addCleanup(os.close, self.theirs)
        fcntl.ioctl(self.ours, termios.TIOCSWINSZ, struct.pack("4H", ROWS, COLUMNS, 0, 0))
        self.modes = termios.tcgetattr(self.theirs)
        self.shown = ""
        self.child = case.start("ctl", "--data", str(server.data), "top", "--interval", "0.05", "--timeout",
                                "100", stdin=self.theirs, stdout=self.theirs, variables={"TERM": "xterm"})

    def read(self) -> str:
        while select.select([self.ours], [], [], 0)[0]:
            self.shown += os.read(self.ours, 65536).decode()
        return self.shown

    def wait_for(self, text: str) -> None:
        seen = len(self.shown)
        wait_until(lambda: text in self.read()[seen:])


class Top(Case):
    def assert_restored(self, terminal: Terminal) -> None:
        terminal.wait_for("\033[?25h\033[?1049l")
        self.assertEqual(terminal.child.wait(), 0)
        self.assertEqual(termios.tcgetattr(terminal.theirs), terminal.modes)

    def test_it_fits_the_terminal_outlasts_a_restart_and_quits(self) -> None:
        server = Server(self, {})
        server.add_bots(5)
        terminal = Terminal(self, server)
        terminal.wait_for(" more")
        server.stop()
        terminal.wait_for("waiting for the server")
        server = Server(self, {}, "--paused")
        terminal.wait_for("PAUSED")
        self.assertNotEqual(termios.tcgetattr(terminal.theirs), terminal.modes)
        os.write(terminal.ours, b"q")
        self.assert_restored(terminal)
        lines = re.findall("\033\\[([0-9]+);1H\033\\[K([^\033]*)", terminal.shown)
        self.assertEqual(max(int(row) for row, _ in lines), ROWS)
        self.assertEqual(max(len(text) for _, text in lines), COLUMNS)

        terminal = Terminal(self, server)
        terminal.wait_for("PAUSED")
        terminal.child.send_signal(signal.SIGINT)
        self.assert_restored(terminal)

    def test_off_a_terminal_it_prints_plain_frames_with_the_read_token(self) -> None:
        server = Server(self, {"entities": [{}]})
        top = ["env", f"FARFIELD_READ_TOKEN={server.tokens['read']}", FARFIELD, "ctl", "--url",
               server.address, "--timeout", "100", "top"]
        text = run(*top, "--interval", "0.05", "--count", "2").stdout
        self.assertEqual(text.count("entities 1, awake 1"), 2)
        self.assertNotIn("\033", text)
        self.assertEqual(json.loads(run(*top, "--json").stdout)["status"]["entities"], 1)
        refused = run(*top, "--token", server.tokens["mint"])
        self.assertEqual(refused.returncode, 1)
        self.assertIn("this is the mint token", refused.stderr)
