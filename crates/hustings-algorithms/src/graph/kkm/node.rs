//! The rules that one node follows, case by case as the page of [`Kkm`](super::Kkm) lists them.

use hustings_core::{Context, Gist, Mark, NodeId, Outcome, Port, Protocol};

use super::traversal::{Traversal, Visit};
use crate::words;

/// What its nodes send.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Message {
    /// A token on its traversal.
    Annex {
        /// How many merges lie behind it.
        level: u8,
        /// The node that made it.
        owner: NodeId,
        /// Whether the sender is handing it back to its parent.
        back: bool,
    },
    /// A token of this level, on the trail of another.
    Chase(u8),
    /// The result.
    Announce(NodeId),
}

impl hustings_core::Message for Message {
    fn kind(&self) -> &'static str {
        match self {
            Self::Annex { .. } => "annex",
            Self::Chase(_) => "chase",
            Self::Announce(_) => "announce",
        }
    }

    fn gist(&self) -> Option<Gist> {
        match *self {
            Self::Annex { level, owner, .. } => Some(Gist::AtStage(owner, "level", level.into())),
            Self::Announce(id) => Some(Gist::Id(id)),
            Self::Chase(_) => None,
        }
    }
}

/// What tokens of the node's level have left here.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Footprint {
    /// This owner's token has annexed the node, and `last` left by this port.
    Trail { owner: NodeId, last: Port, visit: Visit },
    /// A chaser has followed that trail, and no second one may.
    Chased,
    /// A token waits here for another.
    Waiting,
    /// The election is over.
    Done,
}

/// One of its nodes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    id: NodeId,
    traversal: Traversal,
    /// The highest level that has come here, and its mark.
    marked: Option<(u8, Footprint)>,
}

type Cx<'a, 'b> = &'a mut Context<'b, Message>;

impl Protocol for Node {
    type Message = Message;

    fn start(&mut self, cx: Cx) {
        cx.say(|_| "sends out a token of level 0");
        self.marked = Some((0, self.claim(0, self.id, None, cx)));
    }

    fn receive(&mut self, port: Port, message: Message, cx: Cx) {
        let marked = self.marked.take();
        self.marked = match (message, marked) {
            (_, done @ Some((_, Footprint::Done))) => {
                words::too_late(cx);
                done
            }
            (Message::Announce(leader), Some((level, Footprint::Trail { visit, .. }))) => {
                Some((level, announce(leader, &visit, cx)))
            }
            (Message::Annex { level, owner, back }, Some((here, mark))) if level == here => {
                Some(self.meet(level, mark, Some((owner, back)), port, cx))
            }
            (Message::Chase(level), Some((here, mark))) if level == here => {
                Some(self.meet(level, mark, None, port, cx))
            }
            // Case 2.
            (Message::Annex { level, owner, .. }, marked)
                if marked.as_ref().is_none_or(|&(here, _)| level > here) =>
            {
                cx.say(|w| format!("is annexed by the token of {}, of level {level}", w.id(owner)));
                Some((level, self.claim(level, owner, Some(port), cx)))
            }
            // Case 1.
            (_, marked) => {
                cx.say(|_| "has seen a higher level, so the token dies");
                marked
            }
        };
    }

    fn show(&self, mark: &mut dyn FnMut(Mark)) {
        let Some((level, footprint)) = &self.marked else { return };
        mark(Mark::Stage("level", (*level).into()));
        let (owner, last) = match *footprint {
            Footprint::Trail { owner, last, .. } => (Some(owner), Some(last)),
            _ => (None, None),
        };
        mark(Mark::Fact("annexed by", owner.map(Gist::Id)));
        mark(Mark::Fact("token left for", last.map(Gist::Neighbour)));
    }
}

impl Node {
    pub(super) fn new(id: NodeId, traversal: Traversal) -> Self {
        Self { id, traversal, marked: None }
    }

    /// A token has come upon a `mark` of its own level. If it is `annexing`, this has its owner and
    /// whether it comes back from a child.
    fn meet(
        &self,
        level: u8,
        mark: Footprint,
        annexing: Option<(NodeId, bool)>,
        port: Port,
        cx: Cx,
    ) -> (u8, Footprint) {
        match (mark, annexing) {
            // Case 3.
            (Footprint::Waiting, _) => {
                cx.say(|_| {
                    format!(
                        "merges the token with the one that waits here, into one of level {}",
                        level + 1
                    )
                });
                (level + 1, self.claim(level + 1, self.id, None, cx))
            }
            // Case 5.
            (Footprint::Trail { owner, mut visit, .. }, Some((theirs, back)))
                if theirs == owner =>
            {
                cx.say(|w| format!("has the token of {} again, on its traversal", w.id(owner)));
                if back {
                    visit.adopt(port);
                }
                (level, step(level, owner, visit, Some(port), cx))
            }
            // Case 6.
            (Footprint::Trail { owner, last, .. }, _)
                if annexing.is_none_or(|(theirs, _)| theirs > owner) =>
            {
                cx.say(|w| {
                    format!("sends the token to chase that of {}, of the same level", w.id(owner))
                });
                cx.send(last, Message::Chase(level));
                (level, Footprint::Chased)
            }
            // Cases 4 and 7.
            _ => {
                cx.say(|_| format!("keeps the token waiting for another of level {level}"));
                cx.mark(Mark::Role("candidate"));
                (level, Footprint::Waiting)
            }
        }
    }

    fn claim(&self, level: u8, owner: NodeId, parent: Option<Port>, cx: Cx) -> Footprint {
        cx.mark(Mark::Group(Some(owner.0)));
        cx.mark(Mark::Role("annexed"));
        step(level, owner, Visit::new(self.traversal, parent), parent, cx)
    }
}

/// Sends the token on, unless its traversal is complete, as the very first step may find it.
fn step(level: u8, owner: NodeId, mut visit: Visit, arrival: Option<Port>, cx: Cx) -> Footprint {
    let Some(last) = visit.exit(arrival, cx.degree()) else {
        cx.say(|_| "finds the traversal complete");
        cx.report(Outcome::Measure("level", level.into()));
        return announce(owner, &visit, cx);
    };
    cx.send(last, Message::Annex { level, owner, back: visit.leads_back(last) });
    Footprint::Trail { owner, last, visit }
}

fn announce(leader: NodeId, visit: &Visit, cx: Cx) -> Footprint {
    words::learns(leader, cx);
    cx.send_each(visit.onward(), Message::Announce(leader));
    cx.decide(leader);
    Footprint::Done
}
