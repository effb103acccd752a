//! A run whose steps a person chooses, as on the site. It may change in any release.

use std::sync::Arc;

use hustings_core::{Cue, Move, Script, Timing};
use hustings_runtime::Misfit;
use hustings_topology::Network;
use serde::Serialize;

use crate::schedule::require_asynchrony;
use crate::{Refusal, Run};

/// More would give more choices than anybody could read.
const MOST_NODES: usize = 64;

/// A step that could be taken next.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Choice {
    /// As in a trace: `start`, `deliver`, `drop`, `timeout`, `crash` or `restart`.
    pub event: &'static str,
    /// The node that would take it, as a sentence names it.
    pub node: String,
    /// The sender of the message that would arrive.
    pub from: Option<String>,
    /// That message, or the name of the timer.
    pub what: String,
}

impl Choice {
    fn new(Move { node, cue, .. }: Move, network: &Network) -> Self {
        let (event, from, what) = match cue {
            Cue::Start => ("start", None, String::new()),
            Cue::Deliver(letter) => ("deliver", Some(letter.peer), letter.text),
            Cue::Drop(letter) => ("drop", Some(letter.peer), letter.text),
            Cue::Timeout(name) => ("timeout", None, name),
            Cue::Crash => ("crash", None, String::new()),
            Cue::Restart => ("restart", None, String::new()),
        };
        Self { event, node: network.name_of(node), from: from.map(|id| network.name_of(id)), what }
    }
}

impl Run {
    /// The run that makes this one's earliest starts and then takes the `picks`, and the choices
    /// after that. Each pick is a place among the choices before it. Delays and faults play no part.
    #[doc(hidden)]
    pub fn steer(&self, picks: &[usize]) -> Result<(Self, Vec<Choice>), Refusal> {
        let spec = self.algorithm.spec();
        require_asynchrony(&spec)?;
        if spec.timing == Timing::Clocks {
            let cause =
                format!("{} reads its clock, so the order of steps does not fix a run", spec.name);
            return Err(Refusal::new(cause, "run it with faults, or check it"));
        }
        let plan = self.prepare()?.plan;
        if plan.network.nodes() > MOST_NODES {
            let cause = format!("steps can be chosen among at most {MOST_NODES} nodes");
            return Err(Refusal::new(cause, "take a smaller network"));
        }
        let (script, moves) = match self.algorithm.0.boxed(&plan.network) {
            Ok(machines) => hustings_runtime::steer(&plan, &spec, &machines, picks).map_err(
                |Misfit { step, why }| {
                    Refusal::new(format!("at step {step} {why}"), "choose the steps anew")
                },
            )?,
            // Making a node panics, as a run of no steps will tell.
            Err(_) => (Script::default(), Vec::new()),
        };
        let choices = moves.into_iter().map(|it| Choice::new(it, &plan.network)).collect();
        Ok((self.clone().following(Arc::new(script)).unaudited(), choices))
    }
}
