//! One leader after another: never two in a term, and never two leases at once.
//!
//! Both are checked against every claim that any node has made during the run, so a violation still
//! counts if the node crashes afterwards.

use std::collections::BTreeMap;

use hustings_core::{Lease, NodeId};

use crate::scene::Scene;
use crate::{Cause, Findings};

pub(crate) fn one_leader_each(scene: Scene<'_>, findings: &mut Findings) {
    let claims = scene.standings.iter().flat_map(|standing| &standing.learned().history.leaders);
    let mut leaders = BTreeMap::new();
    let rivals = claims.filter_map(|&(term, leader)| {
        let first = *leaders.entry(term).or_insert(leader);
        (first != leader).then_some((term, first.min(leader), first.max(leader)))
    });
    if let Some((term, a, b)) = rivals.min() {
        findings.violate(
            Cause::TwoLeadersInATerm,
            format!(
                "two leaders in term {term}: nodes {a} and {b}",
                a = scene.network.name_of(a),
                b = scene.network.name_of(b)
            ),
        );
    }
    if let Some(nodes) = scene.named(|standing| standing.termless) {
        findings.violate(Cause::Termless, format!("{nodes} decided without naming a term"));
    } else if scene.ended && leaders.is_empty() {
        findings.stall(Cause::NoTerm, "no term had a leader".to_owned());
    }
}

pub(crate) fn one_lease_at_a_time(scene: Scene<'_>, findings: &mut Findings) {
    let held = scene.nodes().flat_map(|(_, id, standing)| {
        standing.learned().history.leases.iter().map(move |&lease| (id, lease))
    });
    let mut leases: Vec<(NodeId, Lease)> = held.collect();
    leases.sort_by_key(|(_, lease)| (lease.from, lease.token));
    if scene.ended && leases.is_empty() {
        findings.stall(Cause::NoLease, "no node ever held a lease".to_owned());
    }
    let overlap = leases.iter().enumerate().find_map(|(index, &(a, first))| {
        let mut during = leases[index + 1..].iter().take_while(|it| it.1.from < first.until);
        let (b, second) = during.find(|&&(b, _)| b != a)?;
        let time = second.from.duration();
        Some(format!(
            "two valid leases at {time:?}: those of nodes {a} and {b}",
            a = scene.network.name_of(a),
            b = scene.network.name_of(*b)
        ))
    });
    let fall = leases.windows(2).find(|pair| pair[1].1.token <= pair[0].1.token).map(|pair| {
        let [(_, earlier), (id, later)] = [pair[0], pair[1]];
        format!(
            "tokens do not rise: node {id} won token {} after {}",
            later.token,
            earlier.token,
            id = scene.network.name_of(id)
        )
    });
    findings.violate(Cause::TwoLeases, overlap);
    findings.violate(Cause::TokensFall, fall);
}
