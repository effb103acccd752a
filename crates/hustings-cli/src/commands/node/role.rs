//! What a node must hold to run its command.

use std::future::pending;
use std::ops::Deref;

use hustings::service::{Error, Lease, Node};

use super::nesting;

pub(super) enum Role {
    /// It never runs one.
    Voter,
    Leader,
    /// A key, and how many nodes may hold it at once.
    HolderOf(String, usize),
}

/// The leadership, or a key.
pub(super) type Guard = Box<dyn Deref<Target = Lease>>;

impl Role {
    pub(super) fn key(&self) -> Option<&str> {
        if let Self::HolderOf(key, _) = self { Some(key) } else { None }
    }

    /// What the command should know that it runs under.
    pub(super) fn enclosing(&self, node: &Node, token: u64) -> Option<(&'static str, String)> {
        let Self::HolderOf(key, limit) = self else { return None };
        Some(nesting::variable(node, [(&**key, token)], Some(*limit)))
    }

    pub(super) async fn take(&self, node: &Node) -> Result<Guard, Error> {
        Ok(match self {
            Self::Voter => pending().await,
            Self::Leader => Box::new(node.campaign().await?),
            Self::HolderOf(key, limit) => Box::new(node.key(key).limit(*limit).acquire().await?),
        })
    }
}
