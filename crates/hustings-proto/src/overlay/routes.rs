//! The way back to each node that has asked the voters for something.
//!
//! No node knows the network. A request spreads from its asker, each node notes the link by which
//! it came first, and answers retrace those links. This works whatever the election is doing.

use std::collections::BTreeMap;

use crate::peer::{LinkId, Peer};
use crate::time::Time;

/// Past this many askers the longest silent is forgotten, which at worst repeats one flood.
const MAX_ROUTES: usize = 1024;

#[derive(Debug)]
struct Route {
    number: u64,
    link: LinkId,
    heard: Time,
}

#[derive(Debug, Default)]
pub(super) struct Routes {
    back: BTreeMap<Peer, Route>,
    sent: u64,
}

impl Routes {
    /// The number of this node's next request.
    pub(super) fn next_number(&mut self) -> u64 {
        self.sent += 1;
        self.sent
    }

    /// Notes a request that has come by `link`. Returns whether it is the newest of its asker's.
    pub(super) fn admit(&mut self, now: Time, asker: &Peer, number: u64, link: LinkId) -> bool {
        let route = Route { number, link, heard: now };
        match self.back.get_mut(asker) {
            Some(known) if known.number >= number => return false,
            Some(known) => *known = route,
            None => {
                if self.back.len() >= MAX_ROUTES {
                    let oldest = self.back.values().map(|known| known.heard).min();
                    self.back.retain(|_, known| Some(known.heard) != oldest);
                }
                self.back.insert(asker.clone(), route);
            }
        }
        true
    }

    pub(super) fn towards(&self, asker: &Peer) -> Option<LinkId> {
        self.back.get(asker).map(|route| route.link)
    }
}
