//! What a program says of itself, in answer to `{"call": "spec"}`.

use std::time::Duration;

use hustings_core::{Promise, Shape, Spec, Starters, Timing, Winner};

use super::json::Fields;
use crate::Refusal;
use crate::knows::Knows;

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
    ("mutex", Promise::Mutex),
    ("agreement", Promise::Agreement),
    ("validity", Promise::Validity),
    ("termination", Promise::Termination),
];

const FIELDS: &[&str] = &[
    "name",
    "shape",
    "knows",
    "promises",
    "endless",
    "fifo",
    "timeouts",
    "synchronous",
    "initiators",
];

/// What a program says that it needs and promises, or an assignment that it must. What is left out
/// stays as it was.
#[derive(Clone, Debug, Default, PartialEq)]
#[allow(missing_docs, reason = "these are the fields of a program's spec")]
pub struct Claims {
    pub shape: Option<String>,
    pub knows: Option<Vec<String>>,
    pub promises: Option<Vec<String>>,
    pub endless: Option<bool>,
    pub fifo: Option<bool>,
    pub timeouts: Option<bool>,
    pub synchronous: Option<bool>,
    pub initiators: Option<usize>,
}

impl Claims {
    /// The program's name, if it gives one, and its claims.
    pub(super) fn read(line: &str) -> Result<(Option<String>, Self), String> {
        let fields = Fields::of_line(line, FIELDS)?;
        let flag = |key| fields.get(key, "`true` or `false`");
        let claims = Self {
            shape: fields.get("shape", "a string")?,
            knows: fields.list("knows", "a list of strings")?,
            promises: fields.list("promises", "a list of strings")?,
            endless: flag("endless")?,
            fifo: flag("fifo")?,
            timeouts: flag("timeouts")?,
            synchronous: flag("synchronous")?,
            initiators: fields.get("initiators", "a whole number")?,
        };
        Ok((fields.get("name", "a string")?, claims))
    }

    /// The spec of a program that claims nothing, and what its nodes are told.
    pub(crate) fn blank(name: &'static str) -> (Spec, Knows) {
        let (shape, example) = SHAPES[0].1;
        (Spec::new(name).shape(shape).example(example), Knows { ids: true, ..Knows::default() })
    }

    /// `spec` and `knows`, overruled by these claims.
    pub(crate) fn amend(&self, mut spec: Spec, mut knows: Knows) -> Result<(Spec, Knows), Refusal> {
        if let Some(shape) = &self.shape {
            let (shape, example) = Refusal::choose("shape", shape, SHAPES)?;
            if shape != spec.shape {
                (spec.shape, spec.example, spec.checked_on) = (shape, example, None);
            }
        }
        if let Some(promises) = &self.promises {
            let promises = promises.iter().map(|name| Refusal::choose("promise", name, PROMISES));
            spec.promises = promises.collect::<Result<_, _>>()?;
        }
        if let Some(names) = &self.knows {
            let known = ["id", "size", "neighbours", "weights", "input", "diameter", "degree"]
                .map(|it| (it, it));
            let names = names.iter().map(|name| Refusal::choose("knowledge", name, &known));
            let names = names.collect::<Result<Vec<_>, _>>()?;
            let [id, size, neighbours, weights, input, diameter, _] =
                known.map(|it| names.contains(&it.0));
            knows = Knows { ids: id || neighbours, size, neighbours, weights, input, diameter };
        }
        spec.fifo = self.fifo.unwrap_or(spec.fifo);
        spec.starters = self.initiators.map_or(spec.starters, Starters::Exactly);
        for (claim, timing) in
            [(self.timeouts, Timing::Timeouts), (self.synchronous, Timing::Synchronous)]
        {
            match claim {
                Some(true) => spec.timing = timing,
                Some(false) if spec.timing == timing => spec.timing = Timing::Asynchronous,
                _ => {}
            }
        }
        match self.endless {
            Some(true) => spec = spec.endless(JUDGED_AT),
            Some(false) => spec.endless = None,
            None => {}
        }
        if spec.endless.is_some() && spec.timing == Timing::Synchronous {
            let cause = "a synchronous protocol cannot be endless, since its runs have no seconds";
            return Err(Refusal::new(cause, "have it stop after some round"));
        }
        Ok((spec, knows))
    }
}
