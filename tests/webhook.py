"""A server on loopback that takes Apprise's notifications."""

import json
import threading
from base64 import b64encode
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

TOKEN = "s3cr3t-t0ken"


@contextmanager
def webhook(status=200):
    """Gives the list of messages received, and puts its URL in ALERT_URL."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(b'{"requestId": "1"}')  # as Opsgenie answers

        def do_GET(self):
            """As Databricks gives a secret."""
            is_known = self.path == "/api/2.0/secrets/get?scope=shop&key=alert-url"
            self.send_response(200 if is_known else 404)
            self.end_headers()
            self.wfile.write(json.dumps({"value": b64encode(url.encode()).decode()} if is_known else {}).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server, pytest.MonkeyPatch.context() as patch:
        url = f"json://127.0.0.1:{server.server_port}/{TOKEN}"
        patch.setenv("ALERT_URL", url)
        patch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield received
        finally:
            server.shutdown()
