//! What to propose, given who has answered a roll call.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use super::identity::Identity;
use super::paxos::Motion;
use super::roll_call::RollCall;
use crate::configuration::{Configuration, Floor};
use crate::io::ChangeError;
use crate::lease::{Quorum, QuorumId, VoterId, Voters};
use crate::message::History;
use crate::peer::Name;
use crate::time::Time;

/// At most this many predecessors of a recovered cluster are remembered.
const MAX_PREDECESSORS: usize = 16;

/// A number that looks random, and is new for each `salt`.
pub(super) fn scramble(own: &Identity, salt: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    (&own.me, salt).hash(&mut hasher);
    hasher.finish()
}

fn new_cluster(now: Time, own: &Identity, voters: Voters, floor: Floor) -> Configuration {
    let id = QuorumId { cluster: scramble(own, now), number: 0 };
    let (quorum, founded) = (Quorum { id, voters, next: None }, own.clock().read(now));
    Configuration { quorum, floor, founded, succeeds: Vec::new() }
}

/// A founding, if no voter in reach has a cluster and a majority of the founders is ready.
pub(super) fn found(now: Time, own: &Identity, roll: &RollCall) -> Option<Motion> {
    if roll.voters().any(|(_, history)| matches!(history, History::Voter(_))) {
        return None;
    }
    let with = |histories: &[History]| -> Voters {
        let fits = |(voter, history): &(VoterId, History)| {
            own.founders.contains(&voter.name) && histories.contains(history)
        };
        roll.voters().filter(fits).map(|(voter, _)| (voter.name, Some(voter.disk))).collect()
    };
    let (needed, ready) = (own.founders.len() / 2 + 1, with(&[History::Empty, History::Inherited]));
    let (acceptors, recorded, floor) = match (with(&[History::Inherited]), with(&[History::Empty]))
    {
        // They remember every grant and token, and merely give their cluster an identity.
        (inherited, _) if inherited.len() >= needed => {
            (inherited.clone(), inherited, Floor::default())
        }
        // Every earlier lease had one of these in its majority, and so is over. The rest need not wait.
        (_, empty) if empty.len() >= needed => {
            let all = with(&[History::Empty, History::Inherited, History::Waiting]);
            (ready, all, own.founding_floor(now))
        }
        _ if ready.len() >= needed => (ready.clone(), ready, own.founding_floor(now)),
        _ => return None,
    };
    let voters = own.founders.iter().map(|name| (name.clone(), recorded.get(name).flatten()));
    let value = Arc::new(new_cluster(now, own, voters.collect(), floor));
    Some(Motion { after: None, value, acceptors, needed })
}

/// A change from `present` to the voters `names`, each with the disk that it now has. Until the roll
/// call `is_over`, an error means only that more answers are needed.
pub(super) fn change(
    present: &Configuration,
    names: &BTreeSet<Name>,
    roll: &RollCall,
    is_over: bool,
) -> Result<Motion, ChangeError> {
    let old = &present.quorum.voters;
    let (added, kept): (BTreeSet<_>, BTreeSet<_>) =
        names.iter().cloned().partition(|name| old.get(name).is_none());
    let added = disks_of(&added, roll)?;
    // A disk is lost if another answers to its name, and it has not done so itself in good time.
    let successor = |name: &Name| match old.get(name).flatten() {
        Some(recorded) if !is_over || roll.disks(name).any(|disk| disk == Some(recorded)) => None,
        _ => roll.disks(name).flatten().next(),
    };
    let kept = kept.iter().map(|name| (name.clone(), successor(name).or(old.get(name).flatten())));
    let next: Voters = kept.chain(added.iter().map(|(name, disk)| (name.clone(), disk))).collect();

    // Half of an even set meets every majority. It could miss the other half, but only if that had
    // a voter that was lost before this roll call, and so before anything that follows from it.
    // That takes the word of whoever vouched for the new disk: the old one must be gone for good.
    let has_lost_one = old.iter().any(|(name, disk)| disk.is_some() && successor(name).is_some());
    let needed = if has_lost_one { old.len().div_ceil(2) } else { old.majority() };
    let acceptors = roll.intact(old, present.quorum.id.number);
    let is_absent =
        |name: &&Name| !roll.disks(name).any(|disk| disk.is_some() && Some(disk) == next.get(name));
    if acceptors.len() < needed {
        let missing = old.names().filter(|name| acceptors.get(name).is_none());
        return Err(ChangeError::NoMajority(missing.cloned().collect()));
    } else if next.len() - next.names().filter(is_absent).count() < next.majority() {
        return Err(ChangeError::NoMajority(next.names().filter(is_absent).cloned().collect()));
    }
    let id = QuorumId { number: present.quorum.id.number.saturating_add(1), ..present.quorum.id };
    let quorum = Quorum { id, voters: old.clone(), next: Some(next) };
    let value = Arc::new(Configuration { quorum, ..present.clone() });
    Ok(Motion { after: Some(present.quorum.id), value, acceptors, needed })
}

/// The voters of a cluster that may succeed `present`, once a roll call is over.
pub(super) fn recover(
    present: &Configuration,
    names: &BTreeSet<Name>,
    roll: &RollCall,
) -> Result<Voters, ChangeError> {
    let old = &present.quorum.voters;
    let votes = |(voter, history): &(VoterId, History)| {
        old.counts(voter) && matches!(history, History::Voter(_))
    };
    let alive: BTreeSet<Name> = roll.voters().filter(votes).map(|(voter, _)| voter.name).collect();
    if roll.intact(old, 0).len() >= old.majority() {
        return Err(ChangeError::MajorityAlive(alive.into_iter().collect()));
    } else if alive.len() >= old.majority() {
        // They can make no change, but would go on renewing leases through the recovery's wait.
        let unrecorded = alive.into_iter().filter(|name| old.get(name) == Some(None));
        return Err(ChangeError::Unrecorded(unrecorded.collect()));
    }
    disks_of(names, roll)
}

/// The cluster of `voters` that succeeds `present`, with tokens above `highest`.
pub(super) fn successor(
    now: Time,
    own: &Identity,
    present: &Configuration,
    (voters, highest): (Voters, Floor),
) -> Configuration {
    let floor = own.founding_floor(now).max(highest).max(present.floor);
    let succeeds = [present.cluster()].into_iter().chain(present.succeeds.iter().copied());
    let succeeds = succeeds.take(MAX_PREDECESSORS).collect();
    Configuration { succeeds, ..new_cluster(now, own, voters, floor) }
}

/// Each of `names` must have answered with a disk.
fn disks_of(names: &BTreeSet<Name>, roll: &RollCall) -> Result<Voters, ChangeError> {
    let those = |lacks: &dyn Fn(&Name) -> bool| {
        Some(Vec::from_iter(names.iter().filter(|name| lacks(name)).cloned()))
            .filter(|all| !all.is_empty())
    };
    if let Some(silent) = those(&|name| roll.disks(name).next().is_none()) {
        Err(ChangeError::NoAnswer(silent))
    } else if let Some(diskless) = those(&|name| roll.disks(name).flatten().next().is_none()) {
        Err(ChangeError::NoDisk(diskless))
    } else {
        Ok(names.iter().map(|name| (name.clone(), roll.disks(name).flatten().next())).collect())
    }
}
