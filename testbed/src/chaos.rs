//! Rounds of random kills, pauses and partitions among workers.
//!
//! The seed fixes the faults. When they strike, and so who leads, is up to the machine.

use std::collections::BTreeSet;
use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;

use crate::{Signal, Site, Verdict};

/// A cluster of workers in which all vote. Nodes are letters.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// The nodes.
    pub nodes: &'static str,
    /// As for [`Site::new`].
    pub links: &'static str,
    /// Each is named by its sharers.
    pub resources: &'static str,
    /// The lease of every node.
    pub lease_ms: u64,
}

/// A site of workers.
#[derive(Debug)]
pub struct Workers {
    /// Where they run.
    pub site: Site,
    program: &'static str,
    shape: Shape,
    random: Pcg64,
}

impl Workers {
    /// Starts all of `shape` from the `worker` binary at `program`.
    pub fn start(program: &'static str, shape: Shape, seed: u64) -> Self {
        let (site, random) = (Site::new(shape.links), Pcg64::seed_from_u64(seed));
        let mut workers = Self { site, program, shape, random };
        workers.recover();
        workers
    }

    /// Starts `node`, which is not running.
    pub fn restart(&mut self, node: char) {
        let (mut worker, seed) = (Command::new(self.program), self.random.random::<u64>());
        worker.args([format!("--id={node}"), format!("--seed={seed}")]);
        worker.arg(format!("--lease-ms={}", self.shape.lease_ms));
        let Shape { nodes, resources, .. } = self.shape;
        self.site.start(node, worker, &["--voters", nodes, "--resources", resources]);
    }

    /// Waits until each of `nodes` has had a lock anew.
    #[track_caller]
    pub fn all_lock(&self, nodes: &str) {
        let before = self.site.witness().verdict().locks;
        self.site.witness().until(&format!("each of {nodes} has had a lock"), |now| {
            nodes.chars().all(|node| now.locks.get(&node) > before.get(&node))
        });
    }

    /// Mends every fault, and waits until there is a leader and every node gets locks.
    fn recover(&mut self) {
        self.site.heal();
        for node in self.shape.nodes.chars() {
            match self.site.is_running(node) {
                true => self.site.signal(node, Signal::CONT),
                false => self.restart(node),
            }
        }
        // The first may have been on its way since before the faults.
        self.site.witness().more_writes(2);
        self.all_lock(self.shape.nodes);
    }

    /// Makes up to three faults that overlap, and then recovers.
    pub fn round(&mut self) -> Verdict {
        let mut cuts = BTreeSet::new();
        for _ in 0..self.random.random_range(1..=3) {
            self.strike(&mut cuts);
            self.site.cut(|from, to| cuts.contains(&(from, to)));
            sleep(Duration::from_millis(self.random.random_range(0..2 * self.shape.lease_ms)));
        }
        self.recover();
        self.site.witness().verdict()
    }

    fn strike(&mut self, cuts: &mut BTreeSet<(char, char)>) {
        let nodes: Vec<char> = self.shape.nodes.chars().collect();
        let anyone = *nodes.choose(&mut self.random).unwrap();
        let leader = self.site.witness().verdict().leader.map(|(leader, _)| leader);
        let victim = if self.random.random() { anyone } else { leader.unwrap_or(anyone) };
        let side: Vec<char> = nodes.iter().copied().filter(|_| self.random.random()).collect();
        let ways = nodes.iter().flat_map(|&from| nodes.iter().map(move |&to| (from, to)));
        match self.random.random_range(0..12) {
            0..=6 if !self.site.is_running(victim) => self.restart(victim),
            0 | 1 => _ = self.site.stop(victim, Signal::KILL),
            2 => {
                self.site.stop(victim, Signal::KILL);
                self.restart(victim);
            }
            3 => {
                self.site.signal(victim, Signal::CONT);
                assert!(self.site.stop(victim, Signal::TERM).success());
            }
            4..=6 => self.site.signal(victim, Signal::STOP),
            7 => cuts.extend(ways.filter(|(from, to)| side.contains(from) != side.contains(to))),
            8 => cuts.extend(ways.filter(|&(from, to)| from == victim || to == victim)),
            9 => cuts.extend(ways.filter(|&(from, to)| to == victim && side.contains(&from))),
            10 => self.site.sever(victim),
            _ => {
                for node in nodes {
                    if self.site.is_running(node) {
                        self.site.stop(node, Signal::KILL);
                    }
                }
            }
        }
    }
}
