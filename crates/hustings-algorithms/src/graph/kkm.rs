//! Korach, Kutten and Moran: an election from any way to traverse the network.
//!
//! **Assumes** distinct ids, FIFO links, and a network that its [`Traversal`] can cover.
//!
//! **Idea.** Each initiator sends a token of level 0 on a traversal, and the token *annexes* the
//! nodes that it visits. One that comes upon the trail of a higher level dies. On a trail of its own
//! level it *chases* that trail's token if its owner is the higher, and otherwise waits. Where two
//! tokens meet, they merge into one of the next level, which begins anew. The node that made the
//! token that completes its traversal leads, so the winner depends on timing.
//!
//! **Cost.** A level takes two tokens of the one before, so there are at most lg k + 1. With a
//! traversal of T messages, that makes at most (lg k + 1)T + n lg k, and n - 1 to announce
//! (n on a ring).
//!
//! ```
//! use hustings::Run;
//! use hustings::algorithms::graph::kkm::{Kkm, Traversal};
//!
//! let kkm = Kkm::default().traversal(Traversal::Complete);
//! let report = Run::new(kkm).topology("complete:64".parse()?).inline()?;
//! assert!(report.is_ok() && report.messages.total < report.edges as u64);
//! # Ok::<(), hustings::Error>(())
//! ```

mod traversal;

use hustings_core::{
    Algorithm, Bound, Context, Facts, Family, NodeId, Outcome, Port, Promise, Protocol, Quantity,
    Refusal, Shape, Spec, Winner,
};

pub use self::traversal::Traversal;
use self::traversal::Visit;

/// The [algorithm](self) of Korach, Kutten and Moran.
#[derive(Clone, Copy, Debug, Default)]
pub struct Kkm {
    traversal: Traversal,
}

impl Kkm {
    /// Has tokens travel in this way. The default is depth first.
    pub fn traversal(self, traversal: Traversal) -> Self {
        Self { traversal }
    }
}

/// What its nodes send.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[doc(hidden)]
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
}

/// What tokens of the node's level have left here.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Mark {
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
#[doc(hidden)]
pub struct Node {
    id: NodeId,
    traversal: Traversal,
    /// The highest level that has come here, and its mark.
    marked: Option<(u8, Mark)>,
}

type Cx<'a, 'b> = &'a mut Context<'b, Message>;

impl Protocol for Node {
    type Message = Message;

    fn start(&mut self, cx: Cx) {
        self.marked = Some((0, self.claim(0, self.id, None, cx)));
    }

    fn receive(&mut self, port: Port, message: Message, cx: Cx) {
        let marked = self.marked.take();
        self.marked = match (message, marked) {
            (_, done @ Some((_, Mark::Done))) => done,
            (Message::Announce(leader), Some((level, Mark::Trail { visit, .. }))) => {
                Some((level, announce(leader, &visit, cx)))
            }
            (Message::Annex { level, owner, back }, Some((here, mark))) if level == here => {
                Some(self.meet(level, mark, Some((owner, back)), port, cx))
            }
            (Message::Chase(level), Some((here, mark))) if level == here => {
                Some(self.meet(level, mark, None, port, cx))
            }
            (Message::Annex { level, owner, .. }, marked)
                if marked.as_ref().is_none_or(|&(here, _)| level > here) =>
            {
                Some((level, self.claim(level, owner, Some(port), cx)))
            }
            (_, marked) => marked,
        };
    }
}

impl Node {
    /// A token has come upon a `mark` of its own level. If it is `annexing`, this has its owner and
    /// whether it comes back from a child.
    fn meet(
        &self,
        level: u8,
        mark: Mark,
        annexing: Option<(NodeId, bool)>,
        port: Port,
        cx: Cx,
    ) -> (u8, Mark) {
        match (mark, annexing) {
            (Mark::Waiting, _) => (level + 1, self.claim(level + 1, self.id, None, cx)),
            (Mark::Trail { owner, mut visit, .. }, Some((theirs, back))) if theirs == owner => {
                if back {
                    visit.adopt(port);
                }
                (level, step(level, owner, visit, Some(port), cx))
            }
            (Mark::Trail { owner, last, .. }, _)
                if annexing.is_none_or(|(theirs, _)| theirs > owner) =>
            {
                cx.send(last, Message::Chase(level));
                (level, Mark::Chased)
            }
            _ => (level, Mark::Waiting),
        }
    }

    fn claim(&self, level: u8, owner: NodeId, parent: Option<Port>, cx: Cx) -> Mark {
        step(level, owner, Visit::new(self.traversal, parent), parent, cx)
    }
}

/// Sends the token on, unless its traversal is complete, as the very first step may find it.
fn step(level: u8, owner: NodeId, mut visit: Visit, arrival: Option<Port>, cx: Cx) -> Mark {
    let Some(last) = visit.exit(arrival, cx.degree()) else {
        cx.report(Outcome::Measure("level", level.into()));
        return announce(owner, &visit, cx);
    };
    cx.send(last, Message::Annex { level, owner, back: visit.leads_back(last) });
    Mark::Trail { owner, last, visit }
}

fn announce(leader: NodeId, visit: &Visit, cx: Cx) -> Mark {
    cx.send_each(visit.onward(), Message::Announce(leader));
    cx.decide(leader);
    Mark::Done
}

impl Algorithm for Kkm {
    type Knows = NodeId;
    type Node = Node;

    fn spec(&self) -> Spec {
        let spec = Spec::new("kkm")
            .family(Family::Graph)
            .summary("Tokens traverse the network and merge in pairs, until one gets round")
            .fifo()
            .promise(Promise::Leader(Winner::Any))
            .parameter(
                "traversal",
                self.traversal,
                "how tokens travel: depth-first, tarry, ring or complete",
            );
        match self.traversal {
            Traversal::DepthFirst | Traversal::Tarry => spec
                .promise(Promise::EveryLinkUsed)
                .messages("2e(lg k + 1) + n lg k + n - 1")
                .time("O(e log k)"),
            Traversal::Ring => spec
                .example("ring:16")
                .shape(Shape::OrientedRing)
                .promise(Promise::EveryLinkUsed)
                .messages("2n(lg k + 1)")
                .time("O(n log k)"),
            Traversal::Complete => spec
                .example("complete:16")
                .shape(Shape::Complete)
                .messages("(n - 1)(2 lg k + 3) + n lg k")
                .time("O(n log k)"),
        }
    }

    fn node(&self, id: NodeId) -> Node {
        Node { id, traversal: self.traversal, marked: None }
    }

    fn bounds(&self, &Facts { n, e, k, .. }: &Facts) -> Vec<Bound> {
        let (tour, announcements) = match self.traversal {
            Traversal::DepthFirst | Traversal::Tarry => (2 * e, n - 1),
            Traversal::Ring => (n, n),
            Traversal::Complete => (2 * (n - 1), n - 1),
        };
        let least = tour + announcements;
        let merges = u64::from(k.ilog2());
        vec![
            Quantity::Messages.between(least, least + (tour + n) * merges),
            Quantity::Kind("announce").exactly(announcements),
            Quantity::Peak("level").at_most(merges),
        ]
    }

    fn set(&mut self, _: &str, value: &str) -> Result<(), Refusal> {
        self.traversal = value.parse()?;
        Ok(())
    }
}
