//! What a program says of itself, in answer to `{"call": "spec"}`.

use std::time::Duration;

use hustings_core::{Promise, Shape, Spec, Starters, Timing, Winner};
use serde::Deserialize;

use crate::Refusal;
use crate::any::Knows;

const JUDGED_AT: Duration = Duration::from_secs(10);

/// Each shape, with a network that has it.
const SHAPES: &[(&str, (Shape, &str))] = &[
    ("connected", (Shape::Connected, "random:8,12")),
    ("ring", (Shape::Ring, "ring:8")),
    ("oriented-ring", (Shape::OrientedRing, "ring:8")),
    ("tree", (Shape::Tree, "tree:8")),
    ("complete", (Shape::Complete, "complete:5")),
    ("chordal", (Shape::Chordal, "chordal:5")),
    ("bipartite", (Shape::Bipartite, "bipartite:3")),
    ("torus", (Shape::Torus, "torus:3")),
    ("hypercube", (Shape::Hypercube, "hypercube:3")),
    ("oriented-hypercube", (Shape::OrientedHypercube, "hypercube:3")),
];

const PROMISES: &[(&str, Promise)] = &[
    ("leader", Promise::Leader(Winner::Any)),
    ("highest-leader", Promise::Leader(Winner::HighestCandidate)),
    ("eventual-leader", Promise::EventualLeader(Winner::Any)),
    ("one-leader-a-term", Promise::OneLeaderATerm),
    ("spanning-tree", Promise::SpanningTree),
    ("minimum-spanning-tree", Promise::MinimumSpanningTree),
    ("distinct-names", Promise::DistinctNames),
    ("broadcast", Promise::Broadcast),
    ("exclusion", Promise::Exclusion),
    ("every-request-served", Promise::EveryRequestServed),
    ("termination", Promise::Termination),
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Claims {
    pub(super) name: Option<String>,
    shape: Option<String>,
    knows: Option<Vec<String>>,
    #[serde(default)]
    promises: Vec<String>,
    #[serde(default)]
    endless: bool,
    #[serde(default)]
    fifo: bool,
    #[serde(default)]
    timeouts: bool,
    /// How many nodes must start.
    initiators: Option<usize>,
}

impl Claims {
    pub(super) fn spec(&self, name: &'static str) -> Result<Spec, Refusal> {
        let shape = self.shape.as_deref().unwrap_or("connected");
        let (shape, example) = Refusal::choose("shape", shape, SHAPES)?;
        let mut spec = Spec::new(name).shape(shape).example(example);
        for promise in &self.promises {
            spec = spec.promise(Refusal::choose("promise", promise, PROMISES)?);
        }
        spec.fifo = self.fifo;
        spec.starters = self.initiators.map_or(Starters::Any, Starters::Exactly);
        spec.timing = if self.timeouts { Timing::Timeouts } else { Timing::Asynchronous };
        Ok(if self.endless { spec.endless(JUDGED_AT) } else { spec })
    }

    pub(super) fn knows(&self) -> Result<Knows, Refusal> {
        let only_id = ["id".to_owned()];
        let names = self.knows.as_deref().unwrap_or(&only_id);
        let known = ["id", "size", "neighbours", "weights", "degree"].map(|it| (it, it));
        let names = names.iter().map(|name| Refusal::choose("knowledge", name, &known));
        let names = names.collect::<Result<Vec<_>, _>>()?;
        let [id, size, neighbours, weights] = [0, 1, 2, 3].map(|it| names.contains(&known[it].0));
        Ok(Knows { ids: id || neighbours, size, neighbours, weights })
    }
}
