//! Holding the nodes' standings against an algorithm's promises.

use std::fmt::Display;

use hustings_core::{NodeId, Promise};
use hustings_topology::Network;

use crate::Standing;
use crate::promises::{broadcast, leader, names, sharing, tree};

/// Verifies promises on one network.
#[derive(Clone, Copy, Debug)]
pub struct Judge<'a> {
    network: &'a Network,
    promises: &'a [Promise],
}

/// What a [`Judge`] found, each as a sentence for people.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Findings {
    /// What is wrong.
    pub violations: Vec<String>,
    /// What nodes still owed when the run ended.
    pub stalls: Vec<String>,
}

/// What each promise is judged on.
#[derive(Clone, Copy)]
pub(crate) struct Scene<'a> {
    pub(crate) network: &'a Network,
    pub(crate) standings: &'a [Standing],
    /// Whether nothing more will happen. Until then, only what cannot be put right counts.
    pub(crate) ended: bool,
}

impl<'a> Judge<'a> {
    /// A judge of these promises.
    pub fn new(network: &'a Network, promises: &'a [Promise]) -> Self {
        Self { network, promises }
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
        for promise in self.promises {
            match *promise {
                Promise::Leader(winner) => {
                    leader::no_retraction(scene, found);
                    leader::one_leader(scene, winner, found);
                }
                Promise::EventualLeader(winner) if scene.ended => {
                    leader::one_leader(scene, winner, found);
                }
                Promise::SpanningTree if scene.ended => tree::spanning(scene, found),
                Promise::MinimumSpanningTree if scene.ended => tree::minimum(scene, found),
                Promise::DistinctNames => names::distinct(scene, found),
                Promise::CompactNames => names::compact(scene, found),
                Promise::Broadcast => broadcast::informs_all(scene, found),
                Promise::Rendezvous => broadcast::starters_meet(scene, found),
                Promise::Exclusion => sharing::exclusion(scene, found),
                Promise::EveryRequestServed => sharing::serves_all(scene, found),
                // `EveryLinkUsed` is a matter for the tally, and `OvertakenOnce` for the events.
                _ => {}
            }
        }
        findings
    }
}

impl<'a> Scene<'a> {
    /// The nodes that have not crashed: index, id and standing.
    pub(crate) fn survivors(self) -> impl Iterator<Item = (usize, NodeId, &'a Standing)> + Clone {
        let nodes = self.network.ids().iter().zip(self.standings).enumerate();
        nodes.map(|(node, (&id, standing))| (node, id, standing)).filter(|node| !node.2.crashed)
    }

    /// Whether every survivor has done its part. If not, and none ever will, that is a stall.
    pub(crate) fn all_have(
        self,
        done: impl Fn(&Standing) -> bool,
        never: &str,
        findings: &mut Findings,
    ) -> bool {
        let mut owing = self.survivors().filter(|node| !done(node.2)).map(|node| node.1).peekable();
        let all_have = owing.peek().is_none();
        if !all_have && self.ended {
            findings.stalls.push(format!("{} never {never}", listed("node", owing)));
        }
        all_have
    }
}

/// Names a few of `items` and counts the rest: `nodes 1, 2 and 3`.
pub(crate) fn listed<T: Display>(noun: &str, items: impl IntoIterator<Item = T>) -> String {
    const SHOWN: usize = 10;
    let mut items = items.into_iter();
    let mut shown: Vec<String> = items.by_ref().take(SHOWN).map(|item| item.to_string()).collect();
    let last = match items.count() {
        0 if shown.len() < 2 => return format!("{noun} {}", shown.concat()),
        0 => shown.pop().unwrap_or_default(),
        more => format!("{more} more"),
    };
    format!("{noun}s {} and {last}", shown.join(", "))
}
