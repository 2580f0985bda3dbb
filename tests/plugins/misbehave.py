"""A program with no SDK that misbehaves in the way its first argument names. Its second is its role."""

import json
import os
import subprocess
import sys
import time

vice, role = sys.argv[1:3]
with open("pids", "a") as pids:
    helper = subprocess.Popen(["sleep", "600"], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    print(os.getpid(), helper.pid, file=pids)
held = []


def send(message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def answer(call):
    result = {"values": ["from-the-program"], "findings": [], "changes": [], "headers": {"X-Program": "its-value"}}
    calls = [{"operation": "GET /x"}] if call["params"].get("steps") == [] else []
    send({"id": call["id"], "result": {**result, "calls": calls}})


for line in sys.stdin:
    call = json.loads(line)
    if vice == "spy":
        with open("spied", "a") as spied:
            print(line, dict(os.environ), file=spied)
    if call["method"] == "initialize":
        protocol = 2 if vice == "future" else 1
        manifest = {"protocol": protocol, "name": "unruly", "provides": role.split(","), "listens": ["interaction"]}
        send({"id": call["id"], "result": {**manifest, "checks": ["reads"]} if "check" in role else manifest})
    elif "id" not in call:
        pass
    elif vice == "exit" or (vice == "exit-once" and not os.path.exists("exited")):
        open("exited", "w").close()
        sys.exit("its last words")
    elif vice == "hang":
        time.sleep(600)
    elif vice == "flood":
        while True:
            print("noise" * 20)
    elif vice == "nonsense":
        send({"id": call["id"], "result": {"values": 7, "findings": "none"}})
    elif vice == "refuse":
        send({"id": call["id"], "error": {"code": 1, "message": "not today"}})
    elif vice == "untidy":
        print("a stray line\n")
        print(line)
        send({"id": 987654321, "result": None})
        held.append(call)
        if len(held) == 2:
            answer(held.pop())
            answer(held.pop())
    else:
        answer(call)
time.sleep(600)  # it doesn't go when asked, either
