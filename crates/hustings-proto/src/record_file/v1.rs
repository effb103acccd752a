//! Format 1, which is only read. It had one slot, fixed voters, and no identities.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::Deserialize;

use crate::lease::{self, Slot, VoterState};
use crate::peer::{Name, Peer};
use crate::record::{self as model, MembershipRecord, VotesRecord};

#[derive(Deserialize)]
pub(super) struct Record {
    /// Empty if a store granted the lease.
    voters: BTreeSet<Name>,
    highest: u64,
    grant: Option<Grant>,
    /// Set while a voter that had lost its disk was rejoining.
    forgotten: Option<Duration>,
    departures: Vec<Name>,
}

#[derive(Deserialize)]
struct Grant {
    holder: Name,
    incarnation: u64,
    token: u64,
    lasts: Duration,
}

impl From<Record> for model::Record {
    fn from(Record { voters, highest, grant, forgotten, departures }: Record) -> Self {
        let grant = grant.map(|Grant { holder, incarnation, token, lasts }| lease::Grant {
            holder: Peer::new(holder, incarnation),
            token,
            lasts,
        });
        // A disk in the middle of a rejoin lacks votes, so it counts as an empty one.
        let inherited = Some(voters).filter(|voters| !voters.is_empty() && forgotten.is_none());
        let slots = [(Slot::Leader, VoterState { highest, grant })].into();
        Self {
            membership: MembershipRecord { inherited, ..MembershipRecord::default() },
            votes: VotesRecord { slots, ..VotesRecord::default() },
            departures: departures.into_iter().collect(),
        }
    }
}
