"""An election in which no wave dies out: each brings the highest id back to its root."""

from contract import send, serve


def step(node, state, event):
    me, ports, port = node["id"], range(node["degree"]), event.get("port")
    message = event.get("message", {"kind": "wave", "id": me, "best": me})
    who, effects = message["id"], []
    if message["kind"] == "won":
        if state.get("done"):
            return []
        state["done"] = True
        return [{"decide": who}, *(send(other, "won", id=who) for other in ports if other != port)]
    if str(who) not in state:
        state[str(who)] = [port, 0, me]
        effects = [send(other, "wave", id=who, best=me) for other in ports if other != port]
    parent, heard, best = state.pop(str(who))
    heard, best = heard + (port is not None), max(best, message["best"])
    if heard < len(ports):
        state[str(who)] = [parent, heard, best]
    elif parent is not None:
        effects.append(send(parent, "wave", id=who, best=best))
    else:
        effects += step(node, state, {"message": {"kind": "won", "id": best}})
    return effects


serve(step)
