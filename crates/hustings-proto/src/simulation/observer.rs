//! The judge. It knows the true time and what each node tells its user, and nothing of their state.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use bytes::Bytes;

use crate::Snapshot;
use crate::locks::Resource;
use crate::peer::Name;
use crate::time::Time;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Violation {
    LeasesOverlap {
        tokens: [u64; 2],
    },
    TokenFell {
        from: u64,
        to: u64,
    },
    LocksOverlap {
        resource: Resource,
        nodes: [usize; 2],
    },
    /// A shutdown did not wait for a guard.
    StoppedHolding {
        node: usize,
    },
    /// A lease was extended after its deadline.
    LeaseRevived {
        token: u64,
    },
    /// A node was told that it leads, or holds a lock, though its user had not asked.
    Unasked {
        node: usize,
    },
    /// A watcher was told of a leader that never had that token.
    FalseNews {
        node: usize,
        token: u64,
    },
    /// A leader was told to give way, though it had no need to.
    Usurped {
        token: u64,
    },
    HeardTwice {
        node: usize,
    },
    /// Leader or token changed, and all that had happened was to a follower.
    Unseated {
        token: u64,
        follower: usize,
    },
    Stalled {
        awaiting: &'static str,
    },
    /// Events without end, in hardly any time.
    Livelock,
    Panic,
}

/// What some run must come across, or passing would prove little.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Sight {
    Events,
    Faults,
    Terms,
    Expiries,
    Preemptions,
    Rejoins,
    Shutdowns,
    Locks,
    TriesRefused,
    Gathers,
    FollowersLost,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Sights([u64; Self::ALL.len()]);

impl Sights {
    const ALL: [Sight; 11] = {
        use Sight::*;
        [
            Events,
            Faults,
            Terms,
            Expiries,
            Preemptions,
            Rejoins,
            Shutdowns,
            Locks,
            TriesRefused,
            Gathers,
            FollowersLost,
        ]
    };

    pub(super) fn note(&mut self, sight: Sight) -> u64 {
        self.0[sight as usize] += 1;
        self.0[sight as usize]
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(sum, count)| *sum += count);
    }

    pub(super) fn unseen(&self) -> Vec<Sight> {
        Self::ALL.into_iter().filter(|&sight| self.0[sight as usize] == 0).collect()
    }
}

impl fmt::Display for Sights {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(Self::ALL.iter().zip(self.0)).finish()
    }
}

/// A term of leadership. It lasts to its deadline even if its node crashes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Reign {
    pub(super) node: usize,
    pub(super) token: u64,
    until: Time,
}

#[derive(Debug, Default)]
pub(super) struct Observer {
    pub(super) sights: Sights,
    /// The tokens whose holders were told to give way.
    pub(super) preempted: BTreeSet<u64>,
    latest: Option<Reign>,
    winners: BTreeMap<u64, Name>,
    holders: BTreeMap<Resource, usize>,
    heard: BTreeSet<(Bytes, usize)>,
}

impl Observer {
    /// The term that is running at `now`.
    pub(super) fn reign(&self, now: Time) -> Option<Reign> {
        self.latest.filter(|reign| now < reign.until)
    }

    pub(super) fn began(
        &mut self,
        now: Time,
        (node, name): (usize, &Name),
        token: u64,
        until: Time,
    ) -> Result<(), Violation> {
        if let Some(other) = self.reign(now) {
            return Err(Violation::LeasesOverlap { tokens: [other.token, token] });
        }
        if let Some(last) = self.latest.filter(|last| last.token >= token) {
            return Err(Violation::TokenFell { from: last.token, to: token });
        }
        self.sights.note(Sight::Terms);
        self.latest = Some(Reign { node, token, until });
        self.winners.insert(token, name.clone());
        Ok(())
    }

    pub(super) fn extended(&mut self, now: Time, token: u64, until: Time) -> Result<(), Violation> {
        let reign = self.reign(now).filter(|reign| reign.token == token);
        self.latest = Some(Reign { until, ..reign.ok_or(Violation::LeaseRevived { token })? });
        Ok(())
    }

    pub(super) fn ended(&mut self, token: u64) {
        if let Some(reign) = self.latest.as_mut().filter(|reign| reign.token == token) {
            reign.until = Time::ZERO;
        }
    }

    pub(super) fn locked(&mut self, node: usize, resources: &[Resource]) -> Result<(), Violation> {
        self.sights.note(Sight::Locks);
        for &resource in resources {
            if let Some(holder) = self.holders.insert(resource, node) {
                return Err(Violation::LocksOverlap { resource, nodes: [holder, node] });
            }
        }
        Ok(())
    }

    /// The node has dropped its guard, or has crashed.
    pub(super) fn unlocked(&mut self, node: usize) {
        self.holders.retain(|_, holder| *holder != node);
    }

    pub(super) fn holds_lock(&self, node: usize) -> bool {
        self.holders.values().any(|&holder| holder == node)
    }

    pub(super) fn saw(&self, node: usize, snapshot: &Snapshot) -> Result<(), Violation> {
        match &snapshot.0.leader {
            Some((name, token)) if self.winners.get(token) != Some(name) => {
                Err(Violation::FalseNews { node, token: *token })
            }
            _ => Ok(()),
        }
    }

    /// No two broadcasts or questions have the same payload.
    pub(super) fn heard(&mut self, node: usize, payload: Bytes) -> Result<(), Violation> {
        if self.heard.insert((payload, node)) {
            Ok(())
        } else {
            Err(Violation::HeardTwice { node })
        }
    }

    pub(super) fn hearers(&self, payload: &Bytes) -> usize {
        self.heard.range((payload.clone(), 0)..(payload.clone(), usize::MAX)).count()
    }
}
