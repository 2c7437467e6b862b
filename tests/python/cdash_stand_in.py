"""A loopback server that answers submissions as CDash 5.3 does, and fails on request."""

import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def reply(self, code, text, **headers):
        self.send_response(code)
        for name, value in {"Content-Length": len(text), "Connection": "close", **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(text.encode())

    def refuse(self, code, description):
        self.reply(code, json.dumps({"status": 1, "description": description}))

    def do_PUT(self):
        server, query = self.server, dict(parse_qsl(urlsplit(self.path).query))
        body = self.rfile.read(int(self.headers["Content-Length"]))
        name = query["FileName"].rpartition("___")[2]
        server.requests.append(name)
        fault = server.faults.pop(0) if server.faults else server.lasting_fault
        offered = self.headers["Authorization"]
        if fault == "drop":
            self.close_connection = True
        elif fault == "500":
            self.refuse(500, "Internal Server Error")
        elif fault == "login":
            self.reply(200, "<html><body>Please log in</body></html>")
        elif fault == "error":
            self.reply(200, "<cdash><message>No space</message><status>ERROR</status></cdash>")
        elif fault == "database":
            said = "<status>OK</status><message>Database is unavailable.</message>"
            self.reply(200, f"<cdash>{said}</cdash>")
        elif fault == "redirect":
            self.reply(307, "", Location=server.url)
        elif query["project"] != "clperf":
            self.refuse(404, "The requested project does not exist.")
        elif server.token and offered != f"Bearer {server.token}":
            self.refuse(403, f"Invalid Token {offered}")
        elif fault == "damage" or query["MD5"] != hashlib.md5(body).hexdigest():
            self.refuse(400, "md5 mismatch")
        else:
            parts = server.builds.setdefault((query["site"], query["build"], query["stamp"]), [])
            parts.append((name, body))
            number = 14 + list(server.builds.values()).index(parts)
            status = f"<message/><status>OK</status><buildId>{number}</buildId>"
            self.reply(200, f'<cdash version="5.3.0">{status}</cdash>')


@contextmanager
def serving():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/submit.php?project=clperf"
        server.token, server.faults, server.lasting_fault = None, [], None
        server.requests, server.builds = [], {}
        thread = threading.Thread(target=server.serve_forever, args=(0.02,))
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()
