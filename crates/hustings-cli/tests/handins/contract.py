"""What the hand-ins in this folder share: the loop that answers the calls."""

import json
import sys


def send(port, kind, **fields):
    return {"send": port, "message": {"kind": kind, **fields}}


def serve(step):
    for line in sys.stdin:
        call = json.loads(line)
        answer = {}
        if call["call"] == "step":
            state = call["state"] or {}
            answer = {"effects": step(call["node"], state, call["event"]), "state": state}
        print(json.dumps(answer), flush=True)
