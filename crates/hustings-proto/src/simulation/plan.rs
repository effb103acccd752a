//! All that a seed decides before the run.

use std::time::Duration;

use hustings_core::{Purpose, Random};
use hustings_topology::Network;

use super::faults::Fault;
use crate::cluster::simple_links;
use crate::config::{Config, Settings, Voters, checked_resources};
use crate::time::nanos;

/// The usual lease. Other spans are drawn in proportion to it.
pub(super) const LEASE: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub(super) struct Plan {
    pub(super) dice: Dice,
    pub(super) topology: String,
    pub(super) links: Vec<(usize, usize)>,
    pub(super) configs: Vec<Config>,
    /// The longest that a sound link or disk takes.
    pub(super) latency: Duration,
    /// The longest that a user waits between calls.
    pub(super) whim: Duration,
    pub(super) faults: usize,
    /// Each run leaves some kinds out, so that the others can pile up.
    pub(super) kinds: Vec<Fault>,
    /// The longest time between faults.
    pub(super) respite: Duration,
}

impl Plan {
    pub(super) fn new(seed: u64) -> Self {
        let mut dice = Dice(Random::new(seed, Purpose::Faults, 0));
        // Small clusters have the narrowest majorities.
        let spread = dice.pick(&[1, 3, 13, 13]);
        let nodes = 3 + dice.below(spread);
        let extra = dice.below(nodes.min(nodes * (nodes - 1) / 2 - nodes + 1));
        let topology = match dice.pick(&["ring", "path", "star", "tree", "complete", "", ""]) {
            "" => format!("random:{nodes},{}", nodes + extra),
            family => format!("{family}:{nodes}"),
        };
        let network = Network::builder(&topology.parse().unwrap()).build(seed).unwrap();

        let names: Vec<String> = (0..nodes).map(|node| format!("n{node}")).collect();
        let mut voters = names.clone();
        if dice.one_in(2) {
            dice.0.shuffle(&mut voters);
            voters.truncate(dice.pick(&[1, 2, 3, 3, 3, 4, 5]));
        }
        let voters = Voters::new(voters).unwrap();
        let links = simple_links(&network);
        let cliques = (0..dice.below(nodes.min(6) + 1)).map(|_| clique(&mut dice, nodes, &links));
        let resources = cliques.enumerate().map(|(number, sharers)| {
            (format!("r{number}"), sharers.into_iter().map(|node| names[node].clone()).collect())
        });
        let resources = checked_resources(&Vec::from_iter(resources)).unwrap();
        let (mixed, ranks, preempt) = (dice.one_in(4), dice.pick(&[1, 3]), dice.one_in(3));
        let configs = names.iter().map(|name| {
            let lease = if mixed { dice.pick(&[LEASE / 2, LEASE, 2 * LEASE]) } else { LEASE };
            let priority = dice.below(ranks) as i32;
            let settings = Settings { lease, margin: None, grace: LEASE, priority, preempt };
            Config {
                resources: resources.clone(),
                ..Config::new(name, voters.clone(), &settings).unwrap()
            }
        });
        let configs: Vec<_> = configs.collect();

        // At worst a vote's round trip takes a quarter of the shortest lease.
        let latency = LEASE / (if mixed { 16 } else { 8 } * nodes as u32) / dice.pick(&[1, 4, 50]);
        let mut kinds = Fault::ALL.to_vec();
        dice.0.shuffle(&mut kinds);
        kinds.truncate(2 + dice.below(kinds.len() - 1));
        Self {
            topology,
            links,
            configs,
            latency,
            whim: dice.pick(&[LEASE / 2, 2 * LEASE, 8 * LEASE]),
            faults: 5 + dice.below(30),
            kinds,
            respite: dice.pick(&[LEASE / 20, LEASE / 3, LEASE]),
            dice,
        }
    }

    pub(super) fn longest_lease(&self) -> Duration {
        self.configs.iter().map(|config| config.terms.lease).max().unwrap()
    }
}

/// Two neighbours, and perhaps others that are linked to all the rest.
fn clique(dice: &mut Dice, nodes: usize, links: &[(usize, usize)]) -> Vec<usize> {
    let mut clique = <[usize; 2]>::from(dice.pick(links)).to_vec();
    for _ in 0..3 {
        let node = dice.below(nodes);
        if clique.iter().all(|&other| links.contains(&(node.min(other), node.max(other)))) {
            clique.push(node);
        }
    }
    clique
}

#[derive(Debug)]
pub(super) struct Dice(Random);

impl Dice {
    pub(super) fn below(&mut self, values: usize) -> usize {
        self.0.below(values as u64) as usize
    }

    pub(super) fn one_in(&mut self, values: usize) -> bool {
        self.below(values) == 0
    }

    pub(super) fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    pub(super) fn up_to(&mut self, longest: Duration) -> Duration {
        Duration::from_nanos(self.0.below(nanos(longest)))
    }

    pub(super) fn bits(&mut self) -> u64 {
        self.0.bits()
    }
}
