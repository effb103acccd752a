"""Echo with extinction, which announces its winner by a flood."""

from contract import send, serve


def step(node, state, event):
    me, ports, port = node["id"], range(node["degree"]), event.get("port")
    message = event.get("message", {"kind": "wave", "id": me})
    who, effects = message["id"], []
    if message["kind"] == "won":
        return announce(state, who, ports, port)
    if who < state.get("wave", 0):
        return []
    if who > state.get("wave", 0):
        state.update(wave=who, parent=port, heard=0)
        effects = [send(other, "wave", id=who) for other in ports if other != port]
    state["heard"] += port is not None
    if state["heard"] < len(ports):
        return effects
    if state["parent"] is None:
        return announce(state, me, ports, None)
    return [*effects, send(state["parent"], "wave", id=who)]


def announce(state, who, ports, port):
    if "done" in state:
        return []
    state["done"] = True
    flood = [send(other, "won", id=who) for other in ports if other != port]
    return [{"decide": who}, {"parent": state["parent"]}, *flood]


serve(step)
