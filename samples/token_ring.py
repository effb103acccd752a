"""A token goes twice round a ring. A node's output says whether it holds it, and how often it has.

hustings check --exec 'python3 samples/token_ring.py' --judge 'python3 samples/token_judge.py'
"""

import json
import sys
from typing import Any

Json = dict[str, Any]

SPEC = {"name": "token_ring.py", "shape": "oriented-ring", "knows": ["size"], "initiators": 1}
LAPS = 2


def step(node: Json, state: Json, event: Json) -> list[Json]:
    if event["type"] == "timeout":
        token = {"kind": "token", "hops": state["hops"] + 1}
        ports = [0] if token["hops"] != LAPS * node["size"] else []
        return [output(state, holds=False), *({"send": port, "message": token} for port in ports)]

    # The node that starts makes the token.
    state["hops"] = 0 if event["type"] == "start" else event["message"]["hops"]
    state["turns"] = state.get("turns", 0) + 1
    return [output(state, holds=True), {"timer": "pass", "ms": [1, 5]}]


def output(state: Json, holds: bool) -> Json:
    return {"output": {"holds": holds, "turns": state["turns"]}}


# Each line in is a call, and each line out its answer. To debug, print to sys.stderr.
for line in sys.stdin:
    call = json.loads(line)
    if call["call"] == "spec":
        answer: Json = SPEC
    else:
        state = call["state"] or {}
        answer = {"effects": step(call["node"], state, call["event"]), "state": state}
    print(json.dumps(answer), flush=True)
