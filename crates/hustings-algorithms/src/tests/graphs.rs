//! Trees, general graphs, naming, and the composition of algorithms.

mod by_hand;
mod ghs;
mod kkm;
mod naming;
mod stages;
mod tree;
mod waves;
mod yo_yo;

use std::fmt::Write;
use std::sync::mpsc;

use hustings::protocol::{Algorithm, Spec};
use hustings::report::{Detail, Event};
use hustings::{AnyAlgorithm, ReadOptions, Report, Run, Topology};
use tests::{expect_ok, topology, varied_run, verified};

/// A run on the topology that `spec` names, with a fixed seed.
fn on(algorithm: impl Into<AnyAlgorithm>, spec: &str) -> Run {
    Run::new(algorithm).topology(topology(spec)).seed(1)
}

/// The same run with each of 200 seeds and widely spread delays, whatever its verdict.
fn many(run: Run) -> impl Iterator<Item = Report> {
    let run = run.delay("exp:5ms".parse().unwrap());
    (0..200).map(move |seed| run.clone().seed(seed).inline().unwrap())
}

/// Verifies a thousand varied runs of a variant that the catalogue does not list.
fn verify_varied(algorithm: impl Into<AnyAlgorithm>) {
    let algorithm = algorithm.into();
    for seed in 0..1000 {
        _ = verified(&varied_run(&algorithm, 64, seed));
    }
}

/// Verifies `run`, and gives all that happened in it.
fn watched(run: &Run) -> (Report, Vec<Event>) {
    let (sender, events) = mpsc::channel();
    let watch = move |event: &Event| sender.send(event.clone()).unwrap();
    let report = expect_ok(run, run.prepare().unwrap().observe(Detail::Traffic, watch).inline());
    (report, events.try_iter().collect())
}

/// The graph with these links, which all weigh the same.
fn linked(links: impl IntoIterator<Item = (usize, usize)>) -> Topology {
    let mut text = String::new();
    links.into_iter().for_each(|(a, b)| writeln!(text, "{a} {b}").unwrap());
    let file = tempfile::Builder::new().suffix(".txt").tempfile().unwrap();
    std::fs::write(&file, text).unwrap();
    Topology::read(&file, &ReadOptions::default()).unwrap()
}

/// An algorithm's own machines, under an assumption that is broken on purpose.
#[derive(Clone)]
struct Misled<A: Algorithm> {
    algorithm: A,
    spec: fn(Spec) -> Spec,
    knows: fn(A::Knows) -> A::Knows,
}

impl<A: Algorithm> Algorithm for Misled<A> {
    type Knows = A::Knows;
    type Node = A::Node;

    fn spec(&self) -> Spec {
        (self.spec)(self.algorithm.spec())
    }

    fn node(&self, knows: A::Knows) -> A::Node {
        self.algorithm.node((self.knows)(knows))
    }
}
