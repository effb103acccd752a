//! What a node tells the people who watch a run. No verdict or trace hash depends on it.

use crate::{NodeId, Port};

/// A part of a node's state that a picture can show. It stands until the next mark of its kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mark {
    /// The part that the node now plays, such as `"candidate"`.
    Role(&'static str),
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

/// The one thing in a message that a picture shows beside its kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Gist {
    /// An id, which is shown as the user knows it.
    Id(NodeId),
    /// Any other number.
    Number(u64),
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
