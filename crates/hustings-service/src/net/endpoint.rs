//! What all of a node's connections share.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use hustings_proto::Name;

use super::address_book::AddressBook;
use super::hello::Hello;
use super::registry::Registry;
use super::resolver::Resolver;
use super::throttle::Throttle;
use super::transport::Transport;
use crate::io::{LinkErrors, LinkEvent, LinkEvents};
use crate::shared::Shared;
use crate::snapshot::View;
use crate::sync::lock;

/// A release is sent to at most this many neighbours.
const MAX_CONTACTS: usize = 8;

pub(super) struct Endpoint {
    pub(super) hello: Hello,
    pub(super) transport: Transport,
    pub(super) resolver: Resolver,
    pub(super) node: Arc<Shared>,
    /// Closes when the node stops.
    pub(super) events: LinkEvents,
    pub(super) registry: Registry,
    pub(super) book: AddressBook,
    /// The addresses in the settings.
    pub(super) peers: BTreeMap<Name, String>,
    pub(super) join: BTreeSet<String>,
    pub(super) errors: Mutex<LinkErrors>,
    /// Apart from the log of callers, so that strangers cannot drown the news of neighbours.
    pub(super) neighbour_log: Throttle,
    pub(super) caller_log: Throttle,
}

impl Endpoint {
    /// Runs `work`, but drops it if the node stops first.
    pub(super) async fn while_running<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.events.closed() => None,
            done = work => Some(done),
        }
    }

    pub(super) fn sees(&self, condition: impl FnOnce(&View) -> bool) -> bool {
        condition(&self.node.status.borrow().view)
    }

    /// Resolves when what the node sees meets `condition`, or the node has gone.
    pub(super) async fn until(&self, condition: impl Fn(&View) -> bool) {
        let _ = self.node.status.clone().wait_for(|status| condition(&status.view)).await;
    }

    /// Notes which voters cannot vote, and where a release could be sent. For that, an address that
    /// this node was given is the surer one.
    pub(super) fn note_neighbours(&self, view: &View) {
        *lock(&self.node.storage_errors) = self.book.storage_errors(view);
        let neighbours = self.book.neighbours(view).into_iter();
        let linked = neighbours.filter_map(|(name, own)| self.peers.get(&name).cloned().or(own));
        let joined = self.join.iter().take(MAX_CONTACTS).cloned();
        let contacts: BTreeSet<_> = linked.take(MAX_CONTACTS).chain(joined).collect();
        *lock(&self.node.contacts) = contacts.into_iter().collect();
    }

    /// Tells watchers and the log why `peer` cannot be reached, unless they know.
    pub(super) fn report(&self, peer: &Name, error: String) {
        let mut errors = lock(&self.errors);
        if errors.get(peer) != Some(&error) {
            self.neighbour_log.pass(|| tracing::warn!(%peer, "no link to {error}"));
            errors.insert(peer.clone(), error);
            let _ = self.events.send(LinkEvent::Errors(errors.clone()));
        }
    }

    pub(super) fn clear_error(&self, peer: &Name) {
        let mut errors = lock(&self.errors);
        if errors.remove(peer).is_some() {
            let _ = self.events.send(LinkEvent::Errors(errors.clone()));
        }
    }
}
