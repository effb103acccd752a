//! Which links lead to nodes of this cluster.
//!
//! Each end of a link first says which configuration it knows, and again whenever that changes.
//! Links keep their order, so a node has heard of a configuration before it gets any message that
//! was sent under that configuration.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::identity::{Identity, Role};
use crate::configuration::Configuration;
use crate::io::{Dialled, Rejection};
use crate::message::Hello;
use crate::peer::{LinkId, Name, Peer};
use crate::rule::Rule;

#[derive(Debug)]
pub(super) struct Link {
    pub(super) peer: Peer,
    pub(super) dialled: Dialled,
    pub(super) is_admitted: bool,
}

/// The links that are open.
#[derive(Debug, Default)]
pub(super) struct OpenLinks {
    pub(super) all: BTreeMap<LinkId, Link>,
    by_name: BTreeMap<Name, LinkId>,
}

impl OpenLinks {
    pub(super) fn find(&self, name: &Name) -> Option<LinkId> {
        self.by_name.get(name).copied()
    }

    pub(super) fn add(&mut self, link: LinkId, peer: Peer, dialled: Dialled) {
        self.by_name.insert(peer.name.clone(), link);
        self.all.insert(link, Link { peer, dialled, is_admitted: false });
    }

    pub(super) fn remove(&mut self, link: LinkId) {
        if let Some(removed) = self.all.remove(&link) {
            self.by_name.remove(&removed.peer.name);
        }
    }
}

#[derive(Debug)]
pub(super) enum Judgement {
    /// With a configuration that this node should take first.
    Admit(Option<Arc<Configuration>>),
    /// The other end is about to follow this one, and will say so.
    Wait,
    Reject(Rejection),
}

/// Judges the `hello` that has come by `link`. A node `may_move` to another cluster if it holds nothing,
/// and has no majority of its own voters in reach.
pub(super) fn judge(
    own: &Identity,
    link: &Link,
    hello: &Hello,
    may_move: impl Fn() -> bool,
) -> Judgement {
    let Dialled { by_me, by_name } = link.dialled;
    // Who dials a name at an address says that the node there is the one that should bear it.
    // Two founders with empty disks need nobody's word: the cluster that one has heard of may be gone.
    let are_founders = own.is_founder() && hello.founders == *own.founders;
    let adopt = |theirs: &Arc<Configuration>| {
        if theirs.has_other_disk(&own.me.name, own.record.disk)
            && !(own.rejoin || by_name && !by_me || are_founders)
        {
            Judgement::Reject(Rejection::Stranger(own.me.name.clone()))
        } else {
            Judgement::Admit(Some(theirs.clone()))
        }
    };
    match (own.configuration(), &hello.configuration) {
        (None, None) => {
            let (ours, theirs) = (&*own.founders, &hello.founders);
            if ours.is_empty() || theirs.is_empty() || ours == theirs {
                return Judgement::Admit(None);
            }
            let [ours, theirs] = [ours, theirs].map(|names| names.iter().cloned().collect());
            Judgement::Reject(Rejection::OtherFounders { theirs, ours })
        }
        (None, Some(theirs)) => adopt(theirs),
        (Some(ours), None) => {
            let name = &link.peer.name;
            if ours.has_other_disk(name, hello.disk)
                && !(hello.rejoin || by_name && by_me || are_founders)
            {
                Judgement::Reject(Rejection::Stranger(name.clone()))
            } else {
                Judgement::Admit(None)
            }
        }
        // The chain has forked, which takes a namesake of every voter.
        (Some(ours), Some(theirs))
            if ours.quorum.id == theirs.quorum.id && ours.quorum != theirs.quorum =>
        {
            Judgement::Reject(Rejection::OtherCluster)
        }
        (Some(ours), Some(theirs)) if ours.cluster() == theirs.cluster() => {
            let is_newer = theirs.quorum.id.number > ours.quorum.id.number;
            Judgement::Admit(is_newer.then(|| theirs.clone()))
        }
        (Some(ours), Some(theirs)) => {
            let is_empty = own.record.configuration.is_none();
            let is_younger = theirs.founded > ours.founded;
            if theirs.succeeds.contains(&ours.cluster())
                || is_empty && own.role_in(theirs) == Role::Recorded
            {
                Judgement::Admit(Some(theirs.clone()))
            } else if ours.succeeds.contains(&theirs.cluster()) {
                Judgement::Wait
            } else if !Rule::ClusterMatch.holds() {
                Judgement::Admit(is_younger.then(|| theirs.clone()))
            } else if !own.is_voter() && is_younger && (by_me || is_empty && by_name) && may_move()
            {
                // Its own cluster seems to have lost every disk, and to have been founded anew.
                adopt(theirs)
            } else {
                Judgement::Reject(Rejection::OtherCluster)
            }
        }
    }
}
