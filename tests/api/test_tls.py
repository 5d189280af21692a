"""`farfield ctl` through a TLS proxy whose certificate the system does not know."""
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from rig import FARFIELD, Case, Server, run

PREFIX = "/farfield"


class Tls(Case):
    def make_certificate(self, name: str) -> str:
        """Its key is beside it, with .key added."""
        path = str(self.folder / name)
        made = run("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", f"/CN={name}",
                   "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", f"{path}.key", "-out", path)
        self.assertEqual(made.returncode, 0, made.stderr)
        return path

    def start_proxy(self, server: Server, certificate: str) -> str:
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                reply = server.ask("GET", self.path.removeprefix(PREFIX))
                self.send_response(reply.status)
                self.send_header("Content-Length", str(len(reply.text.encode())))
                self.end_headers()
                self.wfile.write(reply.text.encode())

            def log_message(self, format: str, *args: Any) -> None:
                pass

        proxy = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, f"{certificate}.key")
        proxy.socket = context.wrap_socket(proxy.socket, server_side=True)
        threading.Thread(target=proxy.serve_forever, args=(0.02,), daemon=True).start()
        self.addCleanup(proxy.server_close)
        self.addCleanup(proxy.shutdown)
        return f"https://127.0.0.1:{proxy.server_port}{PREFIX}"

    def test_only_the_named_certificate_is_trusted(self) -> None:
        server = Server(self, {"entities": [{}]}, "--paused")
        certificate = self.make_certificate("proxy")
        ctl = [FARFIELD, "ctl", "--url", self.start_proxy(server, certificate), "--timeout", "100", "--json",
               "--token", server.tokens["read"]]
        self.assertEqual(json.loads(run(*ctl, "--cacert", certificate, "status").stdout)["entities"], 1)
        sample = json.loads(run(*ctl, "--cacert", certificate, "top").stdout)
        self.assertEqual(sample["status"]["entities"], 1)

        refusals: list[tuple[list[str], int, str]] = [
            ([], 1, "certificate"),
            (["--cacert", self.make_certificate("other")], 1, "certificate"),
            (["--cacert", str(self.folder / "missing")], 2, "--cacert: cannot read"),
            (["--cacert", f"{certificate}.key"], 2, "--cacert: cannot read"),
        ]
        for options, status, words in refusals:
            result = run(*ctl, *options, "status")
            self.assertEqual(result.returncode, status, result.stderr)
            self.assertIn(words, result.stderr)
