"""A judge for token_ring.py: never two holders, and in the end every node has had a turn."""

import json
import sys
from typing import Any

Json = dict[str, Any]


def violations(call: Json) -> list[str]:
    up = [node for node in call["nodes"] if node["up"]]
    holders = [node["id"] for node in up if node["output"] and node["output"]["holds"]]
    if len(holders) > 1:
        return [f"nodes {holders[0]} and {holders[1]} both hold the token"]
    if call["final"]:
        return [f"node {node['id']} never had the token" for node in up if not node["output"]]
    return []


for line in sys.stdin:
    print(json.dumps({"violations": violations(json.loads(line))}), flush=True)
