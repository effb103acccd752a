//! The messages of the elections in which bare ids go round.

use hustings_core::{Gist, NodeId};

/// What their nodes send.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Message {
    /// A candidate's id, on its way round.
    Token(NodeId),
    /// The result.
    Elected(NodeId),
}

impl hustings_core::Message for Message {
    fn kind(&self) -> &'static str {
        match self {
            Self::Token(_) => "token",
            Self::Elected(_) => "announce",
        }
    }

    fn gist(&self) -> Option<Gist> {
        let (Self::Token(id) | Self::Elected(id)) = *self;
        Some(Gist::Id(id))
    }
}
