"""Ricart and Agrawala's permissions, asked only of the neighbours."""

from contract import send, serve

MEALS = 2


def ask(node, state):
    state.update(ticket=state["highest"] + 1, missing=node["degree"])
    requests = [send(port, "ask", ticket=state["ticket"]) for port in range(node["degree"])]
    return [{"report": "hungry"}, *requests]


def leave(state):
    grants = [send(port, "grant") for port in state["waiting"]]
    state.update(ticket=None, waiting=[], meals=state["meals"] + 1)
    again = [{"timer": "think", "ms": [0, 20]}] if state["meals"] < MEALS else []
    return [{"report": "think"}, *grants, *again]


def step(node, state, event):
    if not state:
        state.update(ticket=None, highest=0, waiting=[], meals=0)
    if event["type"] == "start" or event.get("timer") == "think":
        return ask(node, state)
    if event["type"] == "timeout":
        return leave(state)

    message, port = event["message"], event["port"]
    if message["kind"] == "grant":
        state["missing"] -= 1
        if state["missing"]:
            return []
        return [{"report": "eat"}, {"timer": "eat", "ms": [5, 15]}]
    state["highest"] = max(state["highest"], message["ticket"])
    theirs = (message["ticket"], node["neighbours"][port])
    if state["ticket"] and (not state["missing"] or (state["ticket"], node["id"]) < theirs):
        state["waiting"].append(port)
        return []
    return [send(port, "grant")]


serve(step)
