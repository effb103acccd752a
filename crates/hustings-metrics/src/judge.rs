//! Checking what the nodes have reported against an algorithm's promises.

use hustings_core::{Promise, Spec};
use hustings_topology::Network;

use crate::promises::{broadcast, invariants, leader, names, outputs, sharing, terms, tree};
use crate::scene::Scene;
use crate::{Cause, Findings, Standing};

/// Verifies promises on one network.
#[derive(Clone, Copy, Debug)]
pub struct Judge<'a> {
    network: &'a Network,
    spec: &'a Spec,
}

impl<'a> Judge<'a> {
    /// A judge of the promises and invariants of `spec`.
    pub fn new(network: &'a Network, spec: &'a Spec) -> Self {
        Self { network, spec }
    }

    /// What is already wrong in a run that is still going on.
    pub fn midway(&self, standings: &[Standing]) -> Findings {
        self.assess(Scene { network: self.network, standings, ended: false })
    }

    /// What is wrong or missing in a run that has come to rest.
    pub fn at_rest(&self, standings: &[Standing]) -> Findings {
        self.assess(Scene { network: self.network, standings, ended: true })
    }

    fn assess(&self, scene: Scene<'_>) -> Findings {
        let mut findings = Findings::default();
        let found = &mut findings;
        found.violations = invariants::broken(scene, &self.spec.invariants);
        if let Some(judge) = &self.spec.judge {
            found.violations.extend(outputs::judged(scene, &**judge));
        }
        for promise in &self.spec.promises {
            match *promise {
                Promise::Leader(winner) => {
                    leader::no_retraction(scene, found);
                    leader::one_leader(scene, winner, found);
                }
                Promise::EventualLeader(winner) => leader::eventual(scene, winner, found),
                Promise::InitiatorDecides => {
                    leader::no_retraction(scene, found);
                    leader::initiator_decides(scene, found);
                }
                Promise::OneLeaderATerm => terms::one_leader_each(scene, found),
                Promise::OneLeaseAtATime => terms::one_lease_at_a_time(scene, found),
                Promise::SpanningTree => tree::spanning(scene, found),
                Promise::MinimumSpanningTree => tree::minimum(scene, found),
                Promise::DistinctNames => names::distinct(scene, found),
                Promise::CompactNames => names::compact(scene, found),
                Promise::Broadcast => broadcast::informs_all(scene, found),
                Promise::Rendezvous => broadcast::starters_meet(scene, found),
                Promise::Exclusion => sharing::exclusion(scene, found),
                Promise::EveryRequestServed => sharing::serves_all(scene, found),
                Promise::EveryStarterEats => {
                    let serves_all = self.spec.promises.contains(&Promise::EveryRequestServed);
                    sharing::every_starter_eats(scene, serves_all, found);
                }
                Promise::Mutex => sharing::mutex(scene, found),
                Promise::Agreement => outputs::agreement(scene, found),
                Promise::Validity => outputs::validity(scene, found),
                Promise::Termination if self.spec.is_about_outputs() => {
                    outputs::termination(scene, found);
                }
                // No standing shows these. The collector judges them by how the run ends, by its
                // tally and by its events, and the checker by its own record of each.
                Promise::Termination | Promise::EveryLinkUsed | Promise::OvertakenOnce => {}
            }
        }
        if scene.ended {
            not_for_want_of_nodes(scene, found);
        }
        findings
    }
}

/// Crashed nodes are excused, so a run in which none was left to act would keep any promise.
fn not_for_want_of_nodes(scene: Scene<'_>, findings: &mut Findings) {
    if scene.survivors().next().is_none() {
        findings.violations.insert(0, Cause::AllCrashed.told("every node has crashed"));
    } else if *findings == Findings::default() && !scene.nodes().any(|node| node.2.started) {
        findings.stall(Cause::NoStart, "no node started".to_owned());
    }
}
