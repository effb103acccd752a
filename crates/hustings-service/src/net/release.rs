//! Releasing a node's leases from another process, after the node has died.

use prost::Message as _;

use super::schema;
use crate::api::Node;
use crate::sync::lock;

/// What the watchdog of `hustings node` needs for [`Remote::release`](super::Remote::release). It
/// is no part of the API: a release while any work under the leases runs on makes two holders.
#[doc(hidden)]
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Release {
    /// Which run of the node holds what.
    pub leases: Vec<u8>,
    /// Where its neighbours listen. Any of them will tell the rest.
    pub addresses: Vec<String>,
}

impl Release {
    /// For what `node` holds now. It has no addresses if voters have granted none of that.
    pub fn of(node: &Node) -> Self {
        let leases = lock(&node.shared().leases).clone();
        if leases.leader.or(leases.session).is_none() {
            return Self::default();
        }
        let addresses = lock(&node.shared().contacts).clone();
        Self { leases: schema::Leases::from(leases).encode_to_vec(), addresses }
    }
}
