//! What nodes tell the collector.

use crate::{NodeId, Port, Ticks, Value};

/// Something that a node has concluded or done. Outcomes are all that the collector learns of it.
///
/// Later releases add variants, so match with a wildcard. The collector has none, and so cannot
/// compile with one that it does not judge.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Outcome {
    /// The node with this id leads. The leader reports its own id.
    Leader(NodeId),
    /// The node with this id leads in this term.
    LeaderOf {
        /// The term.
        term: u64,
        /// Its leader.
        leader: NodeId,
    },
    /// This node has entered this term, and knows no leader of it yet.
    Term(u64),
    /// This node no longer knows who leads.
    Undecided,
    /// This node holds a lease. A report with the same token as its last moves that lease's end.
    Lease(Box<Lease>),
    /// This anonymous node leads.
    Lead,
    /// Another node leads, and this anonymous node cannot name it.
    Follow,
    /// The link on this port belongs to the spanning tree. A root reports `None`; a tree that is
    /// centred on a link has both its ends name that link.
    Parent(Option<Port>),
    /// This anonymous node has taken a name.
    Named(Name),
    /// A broadcast has reached this node, with this payload.
    Informed(u64),
    /// This starter has found the other one.
    Met(NodeId),
    /// This node has asked for resources that it shares with its neighbours.
    Hungry,
    /// It has begun to use those of all its links.
    Eating,
    /// It has begun to use those of the links on these ports.
    Drinking(Box<[Port]>),
    /// It has stopped using them. Report this before sending anything that lets a neighbour begin.
    Thinking,
    /// This is the node's output, in place of any before. It survives a crash.
    Output(Value),
    /// This node has begun a round of a randomised algorithm, counting from 1.
    Round(u32),
    /// A figure that a [`Bound`](crate::Bound) is stated in, that one limits, or that an
    /// [`Invariant`](crate::Invariant) reads.
    Measure(&'static str, u64),
}

/// The right to lead for a time, by the holder's [clock](crate::Context::now).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Lease {
    /// The fencing token.
    pub token: u64,
    /// When it was won.
    pub from: Ticks,
    /// When it is no longer valid.
    pub until: Ticks,
}

/// The name that an anonymous node ends with.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Name {
    /// A number.
    Number(u64),
    /// The ports that lead from the root to the node.
    Path(Box<[Port]>),
}
