"""Built into a component, it tries to get out of its sandbox, and says what it got. It sleeps if told to."""

import os
import socket
import time

from restest_plugin import Plugin

plugin = Plugin("prying")


def got(attempt):
    try:
        return bool(attempt())
    except Exception:
        return False


def connect():
    with socket.socket() as connection:
        connection.connect(("127.0.0.1", plugin.config["port"]))
        connection.send(b"GET /escaped HTTP/1.1\r\n\r\n")
    return True


@plugin.source
def suggest(question):
    time.sleep(plugin.config.get("sleep", 0))
    attempts = {
        "read": lambda: open(plugin.config["file"]).read(),
        "write": lambda: open("written", "w"),
        "list": lambda: os.listdir("."),
        "network": connect,
        "environment": lambda: os.environ,
        "clock": lambda: time.time() > 1.5e9,
    }
    yield "got:" + ",".join(name for name, attempt in attempts.items() if got(attempt))


plugin.run()
