"""Single-decree Paxos. Each node that starts proposes its input, once, and every node accepts.

hustings run --exec 'python3 samples/paxos.py' --inputs '["red", "green", "blue", "cyan", "pink"]'
hustings check --exec 'python3 samples/paxos.py' --initiators 2 --crash 1@1s --loss 0.1
"""

import json
import sys
from typing import Any

Json = dict[str, Any]

SPEC = {
    "name": "paxos.py",
    "shape": "complete",
    "knows": ["id", "input"],
    "promises": ["agreement", "validity"],
}


class Node:
    """One node, for the length of one step. A crash wipes `state`, and leaves `stored`."""

    def __init__(self, call: Json) -> None:
        self.id, self.input, self.degree = (call["node"][key] for key in ("id", "input", "degree"))
        self.state: Json = call["state"] or {}
        self.stored: Json = call["stored"] or {"promised": -1, "accepted": None}
        self.effects: list[Json] = []

    def step(self, event: Json) -> None:
        if event["type"] == "start":
            # A node proposes only once, so its id is a ballot that nobody else will use.
            self.state = {"awaits": "promise", "ports": [], "accepted": None}
            self.send_all({"kind": "prepare", "ballot": self.id})
        elif event["type"] == "receive":
            self.receive(event["port"], event["message"])

    def receive(self, port: int, message: Json) -> None:
        kind = message["kind"]
        if kind == "chosen":
            self.effects.append({"output": message["value"]})
        elif kind in ("prepare", "accept"):
            self.as_acceptor(port, message)
        elif kind == self.state.get("awaits"):
            self.as_proposer(port, message)

    def as_acceptor(self, port: int, message: Json) -> None:
        if message["ballot"] < self.stored["promised"]:
            self.effects.append({"say": f"has promised {self.stored['promised']}, and ignores it"})
            return
        self.stored["promised"] = message["ballot"]
        if message["kind"] == "prepare":
            self.send(port, {"kind": "promise", "accepted": self.stored["accepted"]})
        else:
            self.stored["accepted"] = {"ballot": message["ballot"], "value": message["value"]}
            self.send(port, {"kind": "accepted"})

    def as_proposer(self, port: int, message: Json) -> None:
        state = self.state
        state["ports"] = sorted({*state["ports"], port})
        if message["kind"] == "promise":
            known = [each for each in (state["accepted"], message["accepted"]) if each]
            state["accepted"] = max(known, key=lambda each: each["ballot"], default=None)
        if 2 * len(state["ports"]) <= self.degree + 1:
            return
        if message["kind"] == "promise":
            # What a majority may have accepted already must stay the choice.
            value = state["accepted"]["value"] if state["accepted"] else self.input
            self.state = {"awaits": "accepted", "ports": [], "value": value}
            self.send_all({"kind": "accept", "ballot": self.id, "value": value})
        else:
            self.state = {}
            self.send_all({"kind": "chosen", "value": state["value"]})

    def send(self, port: int, message: Json) -> None:
        """The port after the last stands for the node itself, which takes the message at once."""
        if port == self.degree:
            self.receive(port, message)
        else:
            self.effects.append({"send": port, "message": message})

    def send_all(self, message: Json) -> None:
        for port in range(self.degree + 1):
            self.send(port, message)


# Each line in is a call, and each line out its answer. To debug, print to sys.stderr.
for line in sys.stdin:
    call = json.loads(line)
    if call["call"] == "spec":
        answer: Json = SPEC
    else:
        node = Node(call)
        node.step(call["event"])
        answer = {"state": node.state, "stored": node.stored, "effects": node.effects}
    print(json.dumps(answer), flush=True)
