"""Chang and Roberts's election on a ring. Copy this file, and make `step` your own.

hustings run --exec 'python3 samples/ring.py'
hustings grade chang-roberts --exec 'python3 samples/ring.py'
"""

import json
import sys
from typing import Any

Json = dict[str, Any]

SPEC = {"name": "ring.py", "shape": "oriented-ring", "knows": ["id"], "promises": ["highest-leader"]}
NEXT = 0  # The port that leads on round the ring.


def step(node: Json, state: Json, event: Json) -> list[Json]:
    """Takes one step of one node. All that the node must remember goes into `state`."""
    me = node["id"]
    if event["type"] == "start":
        state["candidate"] = True
        return [send(NEXT, "token", id=me)]

    kind, other = event["message"]["kind"], event["message"]["id"]
    if kind == "announce":
        return [] if other == me else [{"decide": other}, send(NEXT, "announce", id=other)]
    if other == me:
        return [{"say": "has its own id back"}, {"decide": me}, send(NEXT, "announce", id=me)]
    if state.get("candidate") and other < me:
        return [{"say": f"drops {other}, which is below {me}"}]
    return [send(NEXT, "token", id=other)]


def send(port: int, kind: str, **fields: Any) -> Json:
    return {"send": port, "message": {"kind": kind, **fields}}


# Each line in is a call, and each line out its answer. To debug, print to sys.stderr.
for line in sys.stdin:
    call = json.loads(line)
    if call["call"] == "spec":
        answer: Json = SPEC
    else:
        state = call["state"] or {}
        answer = {"effects": step(call["node"], state, call["event"]), "state": state}
    print(json.dumps(answer), flush=True)
