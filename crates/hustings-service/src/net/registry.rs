//! One connection at a time to each name.
//!
//! A link is never replaced: its successor waits until it has closed. So the two ends cannot
//! disagree on which link is the newer, and a namesake cannot push out a running node.

use std::collections::BTreeMap;
use std::time::Duration;

use hustings_proto::{Name, Peer};
use tokio::sync::watch;

use super::fault::Fault;

const MAX_NEIGHBOURS: usize = 1024;

/// The incarnation that is connected under each name.
#[derive(Clone, Debug, Default)]
pub(super) struct Registry(watch::Sender<BTreeMap<Name, u64>>);

/// Dropping it frees the name.
#[derive(Debug)]
pub(super) struct Registration {
    registry: Registry,
    name: Name,
}

impl Registry {
    /// Registers `peer`, and waits for up to `patience` if another run of it is in the way.
    pub(super) async fn register(
        &self,
        peer: &Peer,
        patience: Duration,
    ) -> Result<Registration, Fault> {
        let registered = tokio::time::timeout(patience, async {
            loop {
                match self.try_register(peer) {
                    Some(settled) => return settled,
                    None => self.vacancy(&peer.name).await,
                }
            }
        });
        let last_try = |_| self.try_register(peer).unwrap_or_else(|| Err(namesake(&peer.name)));
        registered.await.unwrap_or_else(last_try)
    }

    /// `None` while another run has the name.
    fn try_register(&self, peer: &Peer) -> Option<Result<Registration, Fault>> {
        let mut outcome = None;
        self.0.send_if_modified(|names| {
            outcome = match names.get(&peer.name) {
                Some(&run) => (run == peer.incarnation).then_some(Err(Fault::AlreadyLinked)),
                None if names.len() >= MAX_NEIGHBOURS => {
                    let reason = format!("a node can have at most {MAX_NEIGHBOURS} neighbours");
                    Some(Err(Fault::Refusing(reason)))
                }
                None => {
                    names.insert(peer.name.clone(), peer.incarnation);
                    Some(Ok(Registration { registry: self.clone(), name: peer.name.clone() }))
                }
            };
            // Nobody waits for a name to be taken.
            false
        });
        outcome
    }

    /// Resolves when nobody is connected under `name`.
    pub(super) async fn vacancy(&self, name: &Name) {
        // The sender is `self`, so the channel is open.
        let _ = self.0.subscribe().wait_for(|names| !names.contains_key(name)).await;
    }
}

pub(super) fn namesake(name: &str) -> Fault {
    Fault::Refusing(format!(
        "two running nodes have the name {name:?}; stop or rename one, \
         or check the address if they are of different clusters"
    ))
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.registry.0.send_if_modified(|names| names.remove(&self.name).is_some());
    }
}
