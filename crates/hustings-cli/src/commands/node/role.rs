//! What a node must hold to run its command.

use std::future::pending;
use std::ops::Deref;

use hustings::service::{Error, Lease, Node};

pub(super) enum Role {
    /// It never runs one.
    Voter,
    Leader,
    HolderOf(String),
}

/// The leadership, or a key.
pub(super) type Guard = Box<dyn Deref<Target = Lease>>;

impl Role {
    pub(super) fn key(&self) -> Option<&str> {
        if let Self::HolderOf(key) = self { Some(key) } else { None }
    }

    pub(super) async fn take(&self, node: &Node) -> Result<Guard, Error> {
        Ok(match self {
            Self::Voter => pending().await,
            Self::Leader => Box::new(node.campaign().await?),
            Self::HolderOf(key) => Box::new(node.acquire(key).await?),
        })
    }
}
