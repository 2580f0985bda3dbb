"""A loopback HTTPS server that demands a client certificate and answers 500. It ends with its input.

With `plain`, its own certificate is self-signed, and it answers 200 with no length and hangs up with no goodbye.
"""

import ssl
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def certify(name, *more):
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", f"{name}.key"]
    command = ["openssl", "req", "-x509", *key, "-out", f"{name}.pem", "-subj", f"/CN={name}", "-days", "2", *more]
    subprocess.run(command, check=True, capture_output=True)


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        if IS_PLAIN:
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"fine")
            return
        self.send_error(500, self.connection.getpeercert()["subject"][0][0][1] + " was let in")


IS_PLAIN = "plain" in sys.argv
certify("ca")
certify("localhost")
signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
certify("server", *signed, "-addext", "subjectAltName=IP:127.0.0.1")
certify("client", *signed)
context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile="ca.pem")
VERSION_1 = "openssl req -new -key client.key -subj /CN=old | openssl x509 -req -CA ca.pem -CAkey ca.key -out old.pem"
subprocess.run(VERSION_1, shell=True, check=True, capture_output=True)
own = "localhost" if IS_PLAIN else "server"
context.load_cert_chain(f"{own}.pem", f"{own}.key")
context.verify_mode = ssl.CERT_REQUIRED
server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
server.socket = context.wrap_socket(server.socket, server_side=True)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(f"https://127.0.0.1:{server.server_port}", flush=True)
sys.stdin.read()
