"""A loopback server whose /things misbehave in one named way. It prints its address, and ends with its input."""

import email.utils
import gzip
import json
import socket
import struct
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ANY = {"default": {"description": "", "content": {"application/json": {"schema": {"type": ["object", "array"]}}}}}
BODY = {"content": {"application/json": {"schema": {"type": "object", "properties": {"name": {"type": "string"}}}}}}
ID = [{"in": "path", "name": "id", "required": True, "schema": {"type": "integer"}}]
PATHS = {"/fine": {"get": {"responses": ANY}}}
for number in range(8):
    PATHS[f"/things{number}"] = {"get": {"responses": ANY}, "post": {"requestBody": BODY, "responses": ANY}}
    PATHS[f"/things{number}/{{id}}"] = {"parameters": ID, "get": {"responses": ANY}}
# A hang holds a connection, so these ways get one operation; the rest get all.
ALONE = {"drip", "hang", "reset", "garbage", "headers"}
LARGE = {
    "deep": lambda: b"[" * 400_000 + b"]" * 400_000,
    "dense": lambda: b"[" + b"1," * 500_000 + b"1]",
    "wide": lambda: json.dumps({"id": 1, **{f"member{n}": {"id": n, "name": "x" * 9} for n in range(19_000)}}).encode(),
    "crumbs": lambda: b"[" + b'{"a":[]},' * 6_000 + b"{}]",
    "bomb": lambda: gzip.compress(b"0" * (16 << 20)) * 64,
}
WAYS = [*ALONE, *LARGE, "endless", "events", "seconds", "date", "redirect", "dies", "returns", "relapses"]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def head(self, status, **headers):
        self.send_response(status)
        for name, value in {"content_type": "application/json", **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()

    def reply(self, status, body=b"{}", **headers):
        self.head(status, content_length=len(body), **headers)
        self.wfile.write(body)

    def stream(self, piece, pause, **headers):
        self.head(200, connection="close", **headers)
        for _ in range(100_000):
            self.wfile.write(piece)
            time.sleep(pause)

    def misbehave(self):
        if WAY in LARGE:
            self.reply(200, LARGE_BODY, **({"content_encoding": "gzip"} if WAY == "bomb" else {}))
        elif WAY == "endless":
            self.stream(b"[1," * 20_000, 0)
        elif WAY == "drip":
            self.stream(b" ", 0.2)
        elif WAY == "events":
            self.stream(b"data: tick\n\n", 0.05, content_type="text/event-stream")
        elif WAY == "hang":
            time.sleep(600)
        elif WAY in ("seconds", "date"):
            self.reply(
                429, retry_after="3600" if WAY == "seconds" else email.utils.formatdate(time.time() + 3600, usegmt=True)
            )
        elif WAY == "redirect":
            self.reply(307, location=f"http://127.0.0.1:{ELSEWHERE.getsockname()[1]}/")
        elif WAY == "headers":
            self.wfile.write(b"HTTP/1.1 200 OK\r\n")
            for _ in range(100_000):
                self.wfile.write(b"x-more: " + b"y" * 1000 + b"\r\n")
        elif WAY == "garbage":
            self.wfile.write(bytes(range(256)) * 64)
            self.close_connection = True
        elif WAY == "reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.close_connection = True
            self.rfile.close()
            self.connection.close()
        elif self.command == "POST" and self.path == "/things3" and (WAY == "relapses" or not DIED.is_set()):
            DIED.set()
            DOWN.set()
            threading.Thread(target=die).start()
            self.close_connection = True
        else:
            self.reply(200 if self.command == "GET" and self.path.count("/") == 1 else 400)

    def do_GET(self):
        self.rfile.read(int(self.headers.get("content-length", 0)))
        if DOWN.is_set():
            self.close_connection = True
        elif self.path == "/openapi.json":
            self.reply(200, json.dumps({"openapi": "3.1.0", "paths": PATHS}).encode())
        elif self.path == "/fine":
            self.reply(200)
        elif WAY in ALONE and (self.command, self.path) != ("GET", "/things0"):
            self.reply(400)
        else:
            self.misbehave()

    do_POST = do_GET


class Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, *_):
        """The client hanging up is the point."""


def serve(port):
    server = Server(("127.0.0.1", port), Handler)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    return server


def die():
    global SERVER
    SERVER.shutdown()
    SERVER.server_close()
    if WAY in ("returns", "relapses"):
        time.sleep(2)
        DOWN.clear()
        SERVER = serve(SERVER.server_port)


if __name__ == "__main__":
    WAY, DIED, DOWN = sys.argv[1], threading.Event(), threading.Event()
    LARGE_BODY = LARGE[WAY]() if WAY in LARGE else b""
    ELSEWHERE, SERVER = socket.create_server(("127.0.0.1", 0)), serve(0)
    print(f"http://127.0.0.1:{SERVER.server_port}", flush=True)
    sys.stdin.read()
