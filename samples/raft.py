"""Raft's election, with timers, stored state and terms.

hustings run --exec 'python3 samples/raft.py' --crash leader@1s
hustings sweep --exec 'python3 samples/raft.py' --chaos --runs 200
"""

import json
import sys
from typing import Any

Json = dict[str, Any]

SPEC = {
    "name": "raft.py",
    "shape": "complete",
    "knows": ["id", "size"],
    "promises": ["one-leader-a-term", "eventual-leader"],
    "endless": True,
}
AWAIT_LEADER = {"timer": "election", "ms": [150, 300]}


class Node:
    """One node, for the length of one step. A crash wipes `state`, and leaves `stored`."""

    def __init__(self, call: Json) -> None:
        self.id, self.size, self.degree = (call["node"][key] for key in ("id", "size", "degree"))
        self.state: Json = call["state"] or {"role": "follower"}
        self.stored: Json = call["stored"] or {"term": 0, "voted_for": None}
        self.effects: list[Json] = []

    def step(self, event: Json) -> None:
        if event["type"] == "receive":
            self.receive(event["port"], event["message"])
        elif event["type"] in ("start", "recover"):
            self.effects.append(AWAIT_LEADER)
        elif event["timer"] == "heartbeat":
            self.beat()
        else:
            self.stand()

    def receive(self, port: int, message: Json) -> None:
        kind, term, sender = message["kind"], message["term"], message["from"]
        if term > self.stored["term"]:
            self.step_down(term)
        if term < self.stored["term"]:
            if kind == "heartbeat":
                self.send(port, "outdated")
        elif kind == "heartbeat":
            self.state = {"role": "follower"}
            self.effects += [{"decide": sender, "term": term}, AWAIT_LEADER]
        elif kind == "request-vote" and self.stored["voted_for"] in (None, sender):
            self.stored["voted_for"] = sender
            self.effects += [{"say": f"votes for {sender}"}, AWAIT_LEADER]
            self.send(port, "vote")
        elif kind == "vote" and self.state["role"] == "candidate":
            self.count(sender)

    def step_down(self, term: int) -> None:
        if self.state["role"] == "leader":
            self.effects += [{"cancel": "heartbeat"}, AWAIT_LEADER]
        self.state, self.stored = {"role": "follower"}, {"term": term, "voted_for": None}

    def stand(self) -> None:
        self.stored = {"term": self.stored["term"] + 1, "voted_for": self.id}
        self.state = {"role": "candidate", "votes": []}
        self.send_all("request-vote")
        self.effects.append(AWAIT_LEADER)  # To try again, if the vote is split.
        self.count(self.id)

    def count(self, voter: int) -> None:
        self.state["votes"] = sorted({*self.state["votes"], voter})
        if len(self.state["votes"]) > self.size // 2:
            self.state = {"role": "leader"}
            self.effects += [{"decide": self.id, "term": self.stored["term"]}, {"cancel": "election"}]
            self.beat()

    def beat(self) -> None:
        self.send_all("heartbeat")
        self.effects.append({"timer": "heartbeat", "ms": 50})

    def send(self, port: int, kind: str) -> None:
        message = {"kind": kind, "term": self.stored["term"], "from": self.id}
        self.effects.append({"send": port, "message": message})

    def send_all(self, kind: str) -> None:
        for port in range(self.degree):
            self.send(port, kind)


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
