//! The judge. It knows the true time and what each node tells its user, and nothing of their state.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use bytes::Bytes;

use super::agenda::RunId;
use crate::limit::Limit;
use crate::locks::Resource;
use crate::peer::{CallId, Name};
use crate::status::Status;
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
    /// It has more holders than the lowest of their limits.
    KeyHeldTwice {
        key: usize,
        nodes: [usize; 2],
    },
    KeyTokenFell {
        key: usize,
        from: u64,
        to: u64,
    },
    /// A call was granted before an earlier one of the same node for the same key.
    OutOfTurn {
        node: usize,
    },
    LocksOverlap {
        resource: Resource,
        nodes: [usize; 2],
    },
    /// A cluster was founded with the name of this node, which is a voter of another.
    SecondCluster {
        node: usize,
    },
    /// A shutdown or a drain did not wait for a guard.
    StoppedHolding {
        node: usize,
    },
    /// A lease was extended after its deadline.
    LeaseRevived {
        node: usize,
    },
    /// A node was told that it leads, or holds something, though its user had not asked.
    Unasked {
        node: usize,
    },
    /// A watcher was told of a holder that never had that token.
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
    /// Leader or token changed, or a key was lost, and all that had happened was to another node.
    Unseated {
        node: usize,
        other: usize,
    },
    /// A failover took more than ten messages of the election for each link.
    ElectionStorm {
        messages: u64,
        links: usize,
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
pub(super) enum Count {
    Events,
    Faults,
    Terms,
    Expiries,
    Preemptions,
    Shutdowns,
    Drains,
    Releases,
    CallsInDoubt,
    StoreFailovers,
    Locks,
    TriesRefused,
    Gathers,
    FollowersLost,
    Failovers,
    Keys,
    KeysShared,
    SeveralKeys,
    KeysRecalled,
    KeysBusy,
    KeysLost,
    Wipes,
    Foundings,
    Namesakes,
    Restores,
    Changes,
    ChangesRefused,
    HazardsMended,
    Recoveries,
    /// The cluster could not mend itself, and its status told the operator to do one of these.
    AdvisedRecoveries,
    AdvisedFoundings,
    /// This stays the last.
    LinksRejected,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Counts(BTreeMap<Count, u64>);

impl Counts {
    pub(super) fn note(&mut self, count: Count) -> u64 {
        let sum = self.0.entry(count).or_default();
        *sum += 1;
        *sum
    }

    pub(super) fn add(&mut self, other: &Self) {
        other.0.iter().for_each(|(&count, more)| *self.0.entry(count).or_default() += more);
    }

    pub(super) fn has_all(&self) -> bool {
        self.0.len() == Count::LinksRejected as usize + 1
    }
}

impl fmt::Display for Counts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.0, f)
    }
}

/// A term of leadership. It lasts to its deadline even if its node crashes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Leader {
    pub(super) node: usize,
    pub(super) token: u64,
    until: Time,
}

/// What has become of one key.
#[derive(Debug, Default)]
struct KeyHistory {
    /// The highest token so far, and that of the latest plain holder.
    highest: u64,
    fence: u64,
    /// The calls that have it, until they end, with their limits and tokens.
    holders: BTreeMap<(RunId, CallId), (Limit, u64)>,
}

/// A user's call for a key.
#[derive(Clone, Copy, Debug)]
pub(super) struct KeyCall {
    pub(super) key: usize,
    pub(super) limit: Limit,
    /// The highest token that the key had been granted under when the call was made.
    pub(super) after: u64,
}

#[derive(Debug, Default)]
pub(super) struct Observer {
    pub(super) counts: Counts,
    /// The tokens whose holders were told to give way.
    pub(super) preempted: BTreeSet<u64>,
    latest: Option<Leader>,
    pub(super) winners: BTreeMap<u64, Name>,
    /// A store has broken its word, so until then an old holder may not know of a new one.
    pub(super) excused_until: Time,
    /// The deadline of each run's session, which likewise outlasts a crash.
    sessions: BTreeMap<RunId, Time>,
    keys: BTreeMap<usize, KeyHistory>,
    holders: BTreeMap<Resource, usize>,
    heard: BTreeSet<(Bytes, usize)>,
}

impl Observer {
    /// The term that is running at `now`.
    pub(super) fn leader(&self, now: Time) -> Option<Leader> {
        self.latest.filter(|leader| now < leader.until)
    }

    pub(super) fn began(
        &mut self,
        now: Time,
        (node, name): (usize, &Name),
        token: u64,
        until: Time,
    ) -> Result<(), Violation> {
        let is_excused = now < self.excused_until;
        if is_excused && self.latest.is_some_and(|last| last.token > token) {
            return Ok(());
        } else if let Some(other) = self.leader(now).filter(|_| !is_excused) {
            return Err(Violation::LeasesOverlap { tokens: [other.token, token] });
        }
        if let Some(last) = self.latest.filter(|last| last.token >= token) {
            return Err(Violation::TokenFell { from: last.token, to: token });
        }
        self.counts.note(Count::Terms);
        self.latest = Some(Leader { node, token, until });
        self.winners.insert(token, name.clone());
        Ok(())
    }

    pub(super) fn extended(
        &mut self,
        now: Time,
        node: usize,
        token: u64,
        until: Time,
    ) -> Result<(), Violation> {
        match self.leader(now).filter(|leader| leader.token == token) {
            Some(leader) => self.latest = Some(Leader { until, ..leader }),
            None if now < self.excused_until => {}
            None => return Err(Violation::LeaseRevived { node }),
        }
        Ok(())
    }

    pub(super) fn ended(&mut self, token: u64) {
        if let Some(leader) = self.latest.as_mut().filter(|leader| leader.token == token) {
            leader.until = Time::ZERO;
        }
    }

    pub(super) fn session_extended(
        &mut self,
        now: Time,
        run: RunId,
        until: Time,
    ) -> Result<(), Violation> {
        let holds_any = self.keys.values().any(|key| key.holders.keys().any(|&(of, _)| of == run));
        match self.sessions.insert(run, until) {
            Some(deadline) if now >= deadline && holds_any => {
                Err(Violation::LeaseRevived { node: run.0 })
            }
            _ => Ok(()),
        }
    }

    pub(super) fn session_ended(&mut self, run: RunId) {
        self.sessions.remove(&run);
        self.keys.values_mut().for_each(|key| key.holders.retain(|&(of, _), _| of != run));
    }

    /// Those who hold `key` at `now`, with their limits and tokens.
    fn key_holders(&self, now: Time, key: usize) -> impl Iterator<Item = (RunId, Limit, u64)> {
        let all = self.keys.get(&key).into_iter().flat_map(|key| &key.holders);
        all.map(|(&(run, _), &(limit, token))| (run, limit, token))
            .filter(move |(run, ..)| self.sessions.get(run).is_some_and(|&deadline| now < deadline))
    }

    /// A run that holds `key` at `now`.
    pub(super) fn key_holder(&self, now: Time, key: usize) -> Option<RunId> {
        self.key_holders(now, key).next().map(|(run, ..)| run)
    }

    pub(super) fn asked(&self, key: usize, limit: Limit) -> KeyCall {
        KeyCall { key, limit, after: self.keys.get(&key).map_or(0, |key| key.highest) }
    }

    /// Those who share a key may hear of their grants in any order. But each token is above all that
    /// were known when its call was made, and no token is on the wrong side of a plain holder's.
    pub(super) fn granted(
        &mut self,
        now: Time,
        KeyCall { key, limit, after }: KeyCall,
        call: (RunId, CallId),
        token: u64,
    ) -> Result<(), Violation> {
        self.counts.note(Count::Keys);
        let (is_excused, others) =
            (now < self.excused_until, Vec::from_iter(self.key_holders(now, key)));
        let history = self.keys.entry(key).or_default();
        let from = after.max(if limit == Limit::ONE { history.highest } else { history.fence });
        let lowest = others.iter().map(|&(_, limit, _)| limit).fold(limit, Limit::min);
        if is_excused && history.highest > token {
            return Ok(());
        } else if is_excused {
            history.holders.clear();
        } else if others.len() >= lowest.get() as usize {
            return Err(Violation::KeyHeldTwice { key, nodes: [others[0].0.0, call.0.0] });
        }
        if from >= token || others.iter().any(|&(.., other)| other == token) {
            return Err(Violation::KeyTokenFell { key, from, to: token });
        } else if !others.is_empty() && !is_excused {
            self.counts.note(Count::KeysShared);
        }
        history.holders.insert(call, (limit, token));
        history.highest = history.highest.max(token);
        if limit == Limit::ONE {
            history.fence = token;
        }
        Ok(())
    }

    pub(super) fn freed(&mut self, key: usize, call: (RunId, CallId)) {
        self.keys.entry(key).or_default().holders.remove(&call);
    }

    pub(super) fn locked(&mut self, node: usize, resources: &[Resource]) -> Result<(), Violation> {
        self.counts.note(Count::Locks);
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

    pub(super) fn saw(&self, node: usize, status: &Status) -> Result<(), Violation> {
        match &status.leader {
            Some(leader) if self.winners.get(&leader.token) != Some(&leader.name) => {
                Err(Violation::FalseNews { node, token: leader.token })
            }
            _ => Ok(()),
        }
    }

    /// No two broadcasts or questions have the same payload.
    pub(super) fn heard(&mut self, node: usize, payload: Bytes) -> Result<(), Violation> {
        self.heard.insert((payload, node)).then_some(()).ok_or(Violation::HeardTwice { node })
    }

    pub(super) fn hearers(&self, payload: &Bytes) -> usize {
        self.heard.range((payload.clone(), 0)..(payload.clone(), usize::MAX)).count()
    }
}
