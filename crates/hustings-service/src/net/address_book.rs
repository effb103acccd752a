//! Where the voters listen.
//!
//! A node also dials each voter that its settings do not name. For a node that joined, that is
//! every voter. For the other nodes, it is the voters that were added later. So new voters link to
//! each other, and do not depend on the nodes through which they joined.
//!
//! Each node tells its neighbours the addresses of the voters to which it has a link just now.
//! Nothing is passed on at second hand, so a stale address cannot circle. A node keeps the last
//! address that it heard for each voter, until that node stops being a voter.
//!
//! A node that dials a name at an address vouches for whoever answers there, and that can make the
//! other node a voter. So addresses are believed only if they come over a link that the machine has
//! admitted.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, SocketAddr};

use hustings_proto::Name;
use tokio::sync::watch;

use super::fault::shown;
use super::resolver::checked_address;
use super::schema;
use crate::snapshot::View;

/// At most this many addresses are taken from one neighbour.
const MAX_HEARD: usize = 256;

/// The addresses to try for each voter, in turn. Neighbours may know one by different routes.
pub(crate) type Addresses = BTreeMap<Name, BTreeSet<String>>;

pub(super) struct AddressBook {
    /// The founders that the settings name. The settings also say how these are linked.
    founders: BTreeSet<Name>,
    /// This node, and the peers whose addresses it was given.
    given: BTreeSet<Name>,
    neighbours: watch::Sender<BTreeMap<Name, Neighbour>>,
    published: watch::Sender<Published>,
    known: watch::Sender<Addresses>,
}

struct Neighbour {
    address: Option<String>,
    /// What it has last published.
    heard: Vec<(Name, String)>,
    storage_error: Option<String>,
}

/// What this node tells its neighbours.
#[derive(Default, PartialEq)]
pub(super) struct Published {
    voters: Vec<(Name, String)>,
    storage_error: Option<String>,
}

/// One connection's place in the book. Dropping it strikes that out.
pub(super) struct Entry<'a> {
    book: &'a AddressBook,
    name: &'a Name,
    ip: IpAddr,
}

impl AddressBook {
    /// A book that begins with what `known` has, and keeps that up to date.
    pub(super) fn new(
        founders: BTreeSet<Name>,
        given: BTreeSet<Name>,
        known: watch::Sender<Addresses>,
    ) -> Self {
        let (neighbours, published) = Default::default();
        Self { founders, given, neighbours, published, known }
    }

    pub(super) fn enter<'a>(
        &'a self,
        name: &'a Name,
        address: Option<String>,
        ip: IpAddr,
    ) -> Entry<'a> {
        let neighbour = Neighbour { address, heard: Vec::new(), storage_error: None };
        self.neighbours.send_modify(|all| drop(all.insert(name.clone(), neighbour)));
        Entry { book: self, name, ip }
    }

    pub(super) fn published(&self) -> watch::Receiver<Published> {
        self.published.subscribe()
    }

    /// Resolves when a neighbour comes, goes or has news, any time after this call.
    pub(super) fn news(&self) -> impl Future<Output = ()> + Send + use<> {
        let mut neighbours = self.neighbours.subscribe();
        async move { drop(neighbours.changed().await) }
    }

    /// The address at which to make this `attempt` on `voter`, if it is still to be dialled.
    pub(super) fn address(&self, voter: &Name, attempt: usize) -> Option<String> {
        let known = self.known.borrow();
        let addresses = known.get(voter)?;
        addresses.iter().nth(attempt.checked_rem(addresses.len())?).cloned()
    }

    /// Where the neighbours that answer say that they listen.
    pub(super) fn neighbours(&self, view: &View) -> Vec<(Name, Option<String>)> {
        let neighbours = self.neighbours.borrow();
        let answering = neighbours.iter().filter(|(name, _)| view.links.get(*name) == Some(&true));
        answering.map(|(name, it)| (name.clone(), it.address.clone())).collect()
    }

    /// The voters among the neighbours that say that they cannot store their votes, and why.
    pub(super) fn storage_errors(&self, view: &View) -> Vec<(Name, String)> {
        let neighbours = self.neighbours.borrow();
        let error =
            |name: &Name| Some((name.clone(), neighbours.get(name)?.storage_error.clone()?));
        view.voters.iter().filter_map(error).collect()
    }

    /// Brings the book up to date with what the node sees. Returns the voters to dial.
    pub(super) fn update(&self, view: &View) -> Vec<Name> {
        let is_voter = |name: &Name| {
            view.voters.iter().chain(view.next_voters.iter().flatten()).any(|voter| voter == name)
        };
        let neighbours = self.neighbours.borrow();
        let admitted = neighbours.iter().filter(|(name, _)| view.links.contains_key(*name));
        let linked = admitted.clone().filter(|(name, _)| is_voter(name));
        let linked: Vec<_> =
            linked.filter_map(|(name, it)| Some((name.clone(), it.address.clone()?))).collect();

        let mut fresh = Addresses::new();
        for (name, address) in linked.iter().chain(admitted.flat_map(|(_, it)| &it.heard)) {
            fresh.entry(name.clone()).or_default().insert(address.clone());
        }
        let mut known = self.known.borrow().clone();
        fresh.retain(|name, _| known.contains_key(name) || !self.founders.contains(name));
        known.append(&mut fresh);
        // Until the node knows its cluster again, it cannot tell who is no longer a voter.
        known.retain(|name, _| {
            !self.given.contains(name) && (is_voter(name) || view.cluster.is_none())
        });

        let names = known.keys().cloned().collect();
        replace(
            &self.published,
            Published { voters: linked, storage_error: view.storage_error.clone() },
        );
        replace(&self.known, known);
        names
    }
}

fn replace<T: PartialEq>(channel: &watch::Sender<T>, new: T) {
    if *channel.borrow() != new {
        channel.send_replace(new);
    }
}

impl Published {
    pub(super) fn write(&self) -> schema::Addresses {
        let named = |(name, address): &(Name, String)| schema::Named {
            name: name.to_string(),
            text: address.clone(),
        };
        schema::Addresses {
            voters: self.voters.iter().map(named).collect(),
            storage_error: self.storage_error.clone(),
        }
    }
}

impl Entry<'_> {
    pub(super) fn handle_addresses(&self, addresses: schema::Addresses) {
        let read = |schema::Named { name, text }| {
            Some((crate::config::checked_name(&name).ok()?, as_seen_from(&text, self.ip)?))
        };
        let heard = addresses.voters.into_iter().filter_map(read).take(MAX_HEARD).collect();
        self.book.neighbours.send_modify(|all| {
            if let Some(neighbour) = all.get_mut(self.name) {
                neighbour.heard = heard;
                neighbour.storage_error = addresses.storage_error.as_deref().map(shown);
            }
        });
    }
}

impl Drop for Entry<'_> {
    fn drop(&mut self) {
        self.book.neighbours.send_modify(|all| drop(all.remove(self.name)));
    }
}

/// What `address` means here, when it comes from the machine at `ip`. To that machine `0.0.0.0` and
/// loopback mean itself.
pub(super) fn as_seen_from(address: &str, ip: IpAddr) -> Option<String> {
    let (host, port) = checked_address(address).ok()?.rsplit_once(':')?;
    let literal = address.parse::<SocketAddr>().ok().map(|at| at.ip().to_canonical());
    let is_loopback = literal.map_or(host.eq_ignore_ascii_case("localhost"), |at| at.is_loopback());
    if literal.is_some_and(|at| at.is_unspecified()) || is_loopback && !ip.is_loopback() {
        Some(SocketAddr::new(ip, port.parse().ok()?).to_string())
    } else {
        Some(address.into())
    }
}
