"""An oracle that speaks protocol 1 with no SDK, and reads the members that the release sent."""

import json
import sys

for line in sys.stdin:
    call = json.loads(line)
    if "id" not in call:
        continue
    if call["method"] == "initialize":
        result = {"protocol": 1, "name": "kept", "provides": ["oracle"]}
    else:
        seen = call["params"]["interaction"]
        is_catalogue = seen["case"]["operation"] == "GET /catalogue" and bool(seen["response"])
        finding = {"kind": "catalogue", "severity": "warning", "message": seen["request"]["url"]}
        result = {"findings": [finding] if is_catalogue else []}
    print(json.dumps({"jsonrpc": "2.0", "id": call["id"], "result": result}), flush=True)
