//! One connection at a time to each name.
//!
//! A link is never replaced: a new link waits until the old one has closed. So the two ends cannot
//! disagree on which link is the newer, and a second node with the same name cannot push out a
//! running one.

use std::collections::BTreeMap;
use std::time::Duration;

use hustings_proto::{Name, Peer};
use tokio::sync::watch;

use super::capacity::Capacity;
use super::fault::Fault;

/// Clients are not counted, so no crowd of them keeps a member out.
const MAX_NEIGHBOURS: usize = 1024;

#[derive(Clone, Debug)]
pub(super) struct Registry {
    linked: watch::Sender<Linked>,
    pub(super) capacity: Capacity,
}

#[derive(Debug, Default)]
struct Linked {
    /// The incarnation that is connected under each name.
    names: BTreeMap<Name, u64>,
    /// How many of those are clients.
    clients: usize,
}

/// Dropping it frees the name.
#[derive(Debug)]
pub(super) struct Registration {
    registry: Registry,
    name: Name,
    is_client: bool,
}

impl Registry {
    pub(super) fn new(capacity: Capacity) -> Self {
        Self { linked: watch::Sender::default(), capacity }
    }

    /// Registers `peer`, and waits for up to `limit` if another run of it is in the way.
    pub(super) async fn register(
        &self,
        peer: &Peer,
        is_client: bool,
        limit: Duration,
    ) -> Result<Registration, Fault> {
        let registered = tokio::time::timeout(limit, async {
            loop {
                match self.try_register(peer, is_client) {
                    Some(settled) => return settled,
                    None => self.vacancy(&peer.name).await,
                }
            }
        });
        let last_try =
            |_| self.try_register(peer, is_client).unwrap_or_else(|| Err(namesake(&peer.name)));
        registered.await.unwrap_or_else(last_try)
    }

    /// `None` while another run has the name.
    fn try_register(&self, peer: &Peer, is_client: bool) -> Option<Result<Registration, Fault>> {
        let mut outcome = None;
        self.linked.send_if_modified(|Linked { names, clients }| {
            outcome = match names.get(&peer.name) {
                Some(&run) => (run == peer.incarnation).then_some(Err(Fault::AlreadyLinked)),
                None if is_client && *clients >= self.capacity.clients => {
                    Some(Err(Fault::Refusing(self.capacity.refusal())))
                }
                None if !is_client && names.len() - *clients >= MAX_NEIGHBOURS => {
                    let reason = format!("a node can have at most {MAX_NEIGHBOURS} neighbours");
                    Some(Err(Fault::Refusing(reason)))
                }
                None => {
                    names.insert(peer.name.clone(), peer.incarnation);
                    *clients += usize::from(is_client);
                    Some(Ok(Registration {
                        registry: self.clone(),
                        name: peer.name.clone(),
                        is_client,
                    }))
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
        let _ = self.linked.subscribe().wait_for(|it| !it.names.contains_key(name)).await;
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
        self.registry.linked.send_modify(|Linked { names, clients }| {
            names.remove(&self.name);
            *clients -= usize::from(self.is_client);
        });
    }
}
