"""Hirschberg and Sinclair's election: a candidate probes twice as far in each phase."""

from contract import send, serve


def probe(me, reach):
    return [send(port, "probe", id=me, left=reach) for port in (0, 1)]


def step(node, state, event):
    me = node["id"]
    if event["type"] == "start":
        state.update(reach=1, replies=0)
        return probe(me, 1)

    message, back, on = event["message"], event["port"], 1 - event["port"]
    kind, who = message["kind"], message["id"]
    if kind == "won":
        return [] if who == me else [{"decide": who}, send(on, "won", id=who)]
    if kind == "reply" and who != me:
        return [send(on, "reply", id=who)]
    if kind == "reply":
        state["replies"] += 1
        if state["replies"] < 2:
            return []
        state.update(reach=2 * state["reach"], replies=0)
        return probe(me, state["reach"])
    if who == me:
        return [{"decide": me}, send(on, "won", id=me)] if on == 0 else []
    if state and who < me:
        return []
    if message["left"] > 1:
        return [send(on, "probe", id=who, left=message["left"] - 1)]
    return [send(back, "reply", id=who)]


serve(step)
