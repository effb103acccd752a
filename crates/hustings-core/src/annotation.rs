//! What a node tells the people who watch a run. No verdict or trace hash depends on it.

use crate::{LinkKey, NodeId, Port};

/// A part of a node's state that a picture can show. It stands until the next mark of its kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mark {
    /// The part that the node now plays, such as `"candidate"`.
    Role(&'static str),
    /// How far it has got, such as `("phase", 2)`. This is written beside the node.
    Stage(&'static str, u64),
    /// A line for its panel, such as its `"owner"`. It stands until the next of this name.
    Fact(&'static str, Option<Gist>),
    /// What the link on this port is to it.
    Link(Port, LinkState),
    /// The group that it belongs to, such as a fragment or a wave. Each group has a colour.
    Group(Option<u64>),
    /// The link that joins it to a tree that is still growing.
    Parent(Option<Port>),
    /// It has this thing, such as a `"fork"`, of the link on this port.
    Holds(Port, &'static str),
    /// It has that thing no longer.
    Lacks(Port, &'static str),
    /// Its timer of this name has been set, or else cancelled. The driver puts this mark.
    Timer(&'static str, bool),
}

/// What a link is to the node at one of its ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum LinkState {
    /// Nothing is known of it yet.
    #[default]
    Plain,
    /// It is directed away from this node.
    Directed,
    /// It belongs to a tree that is still growing.
    Branch,
    /// It would close a cycle.
    Rejected,
    /// It plays no further part.
    Pruned,
}

/// What a picture shows of a message beside its kind, or as the value of a [`Mark::Fact`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Gist {
    /// An id, which is shown as the user knows it.
    Id(NodeId),
    /// Any other number.
    Number(u64),
    /// An id, and how many hops the message has still to go.
    Hops(NodeId, u64),
    /// An id, and the [stage](Mark::Stage) that it has reached.
    AtStage(NodeId, &'static str, u64),
    /// The weight of a link.
    Weight(LinkKey),
    /// The node at the far end of this port.
    Neighbour(Port),
    /// A few words.
    Words(&'static str),
}

/// Words for ids and their order, as the user knows them.
///
/// Where the lowest id is to win, nodes are shown their ids in reverse order. This undoes that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Wording {
    mirror: Option<u64>,
}

impl Wording {
    /// For nodes that are told `mirror - id` in place of each id, if there is a `mirror`.
    #[doc(hidden)]
    pub fn new(mirror: Option<u64>) -> Self {
        Self { mirror }
    }

    /// The id by which the user knows a node.
    #[inline]
    pub fn id(self, id: NodeId) -> NodeId {
        self.mirror.map_or(id, |sum| NodeId(sum.wrapping_sub(id.0)))
    }

    /// How an id that loses stands to one that wins: normally "below".
    pub fn below(self) -> &'static str {
        if self.mirror.is_some() { "above" } else { "below" }
    }

    /// How an id that wins stands to one that loses: normally "above".
    pub fn above(self) -> &'static str {
        if self.mirror.is_some() { "below" } else { "above" }
    }
}
