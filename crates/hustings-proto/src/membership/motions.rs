//! Which configuration to propose, given which nodes have answered a roll call.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::identity::Identity;
use super::paxos::Motion;
use super::roll_call::RollCall;
use crate::configuration::{Configuration, Floor};
use crate::io::ChangeError;
use crate::lease::{Quorum, QuorumId, Voters};
use crate::message::History;
use crate::peer::Name;
use crate::rule::Rule;
use crate::time::Time;

/// A cluster of `voters`, whose tokens start above `floor` and above the clocks in the `roll`.
pub(super) fn new_cluster(
    now: Time,
    own: &Identity,
    roll: &RollCall,
    voters: Voters,
    floor: Floor,
) -> Configuration {
    let id = QuorumId { cluster: own.me.random(now.0), number: 0 };
    let (quorum, founded) = (Quorum { id, voters, next: None }, roll.clock());
    let clock = if Rule::ClockFloor.holds() { founded } else { 0 };
    let floor = floor.max(Floor::at(clock.max(own.token_floor)));
    Configuration { quorum, floor, founded, succeeds: Vec::new() }
}

/// What lets a founder accept a founding: nothing that it has granted and forgotten is still valid.
const READY: [History; 2] = [History::Empty, History::Inherited];

/// A founding, if every founder is ready and no voter in reach has a cluster.
pub(super) fn found(now: Time, own: &Identity, roll: &RollCall) -> Option<Motion> {
    let (all, majority) = (own.founders.len(), own.founders.len() / 2 + 1);
    let (acceptors, needed) = match roll.founders(&own.founders, &[History::Inherited]) {
        // They remember every grant and token, and merely give their cluster an identity.
        inherited if inherited.len() >= majority => (inherited, majority),
        _ if Rule::EveryFounder.holds() => (roll.founders(&own.founders, &READY), all),
        _ => (roll.founders(&own.founders, &READY), majority),
    };
    (acceptors.len() >= needed && !roll.has_voter()).then(|| {
        let voters = own.founders.iter().map(|name| (name.clone(), acceptors.get(name).flatten()));
        let value = Arc::new(new_cluster(now, own, roll, voters.collect(), Floor::default()));
        Motion { after: None, value, acceptors, needed }
    })
}

/// A founding with the voters `names`, on an operator's word that the absent founders never come.
/// `None` while a majority of the founders is present, but has yet to finish its wait.
pub(super) fn found_without_the_absent(
    now: Time,
    own: &Identity,
    roll: &RollCall,
    names: &BTreeSet<Name>,
    token_floor: u64,
) -> Result<Option<Motion>, ChangeError> {
    let needed = own.founders.len() / 2 + 1;
    let present = roll.founders(&own.founders, &[&READY[..], &[History::Waiting]].concat());
    if present.len() < needed || roll.has_voter() {
        let absent = own.founders.iter().filter(|name| present.get(name).is_none());
        return Err(ChangeError::TooFewFounders(absent.cloned().collect()));
    }
    let value = new_cluster(now, own, roll, disks_of(names, roll)?, Floor::at(token_floor));
    let acceptors = roll.founders(&own.founders, &READY);
    let is_ready = acceptors.len() == present.len();
    Ok(is_ready.then(|| Motion { after: None, value: Arc::new(value), acceptors, needed }))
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

    // Half of an even set meets every majority, and misses only the other half. So it may choose
    // if new disks have answered for all of that half. For both halves to choose, every voter would
    // need a namesake.
    let lost = old.names().filter(|name| successor(name).is_some()).count();
    let is_half_enough = 2 * lost >= old.len() || lost > 0 && !Rule::OtherHalfLost.holds();
    let needed = if is_half_enough { old.len().div_ceil(2) } else { old.majority() };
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

/// Each of `names` must have answered with a disk.
pub(super) fn disks_of(names: &BTreeSet<Name>, roll: &RollCall) -> Result<Voters, ChangeError> {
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
