//! Phrases that several algorithms use to describe their steps.

use hustings_core::{Context, Gist, Mark, NodeId};

/// The node enters the election.
pub(crate) fn stands<M>(id: NodeId, cx: &mut Context<'_, M>) {
    cx.say(|w| format!("stands for election with {}", w.id(id)));
    cx.mark(Mark::Role("candidate"));
}

/// A message with the id `theirs` ends here, having met a `better` one.
#[inline]
pub(crate) fn drops<M>(theirs: NodeId, better: NodeId, cx: &mut Context<'_, M>) {
    cx.say(|w| format!("drops {}, which is {} {}", w.id(theirs), w.below(), w.id(better)));
}

/// The node takes the result of an election.
pub(crate) fn learns<M>(leader: NodeId, cx: &mut Context<'_, M>) {
    cx.say(|w| format!("learns that {} leads", w.id(leader)));
}

/// `1 node`, `2 nodes`.
pub(crate) fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    match count.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        count => format!("{count} {noun}s"),
    }
}

/// A message of the election comes after its result.
pub(crate) fn too_late<M>(cx: &mut Context<'_, M>) {
    cx.say(|_| "knows the leader already, and ignores this");
}

/// The node has seen a `better` id than its own, and so cannot win.
#[inline]
pub(crate) fn beaten_by<M>(better: NodeId, cx: &mut Context<'_, M>) {
    if cx.is_watched() {
        cx.mark(Mark::Role("relay"));
        cx.mark(Mark::Fact("gave way to", Some(Gist::Id(better))));
    }
}
