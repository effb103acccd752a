//! When each node is told to start.

use std::collections::HashSet;

use hustings_core::{Refusal, Starters, Ticks};
use hustings_topology::Network;

use crate::faults::planning::locate;
use crate::{Initiators, Run};

/// When which node of `run` is told to start, in node order.
pub(super) fn schedule(
    run: &Run,
    network: &Network,
    starters: Starters,
) -> Result<Vec<(Ticks, usize)>, Refusal> {
    let by_default =
        (run.starts.is_empty() || starters == Starters::All).then_some(&Initiators::All);
    let mut starts = match run.initiators.as_ref().or(by_default) {
        Some(initiators) => initiators.schedule(network, starters, run.stagger, run.seed)?,
        None if run.stagger.is_zero() => Vec::new(),
        None => {
            let cause = "`--start` gives every start its time, so `--stagger` would be ignored";
            return Err(Refusal::new(cause, "leave it out, or give `--initiators` too"));
        }
    };
    let mut told = HashSet::new();
    for (target, time) in &run.starts {
        let node = locate(network, target, "start")?;
        if !told.insert(node) {
            return Err(Refusal::new(format!("node {target} is to start twice"), "name it once"));
        }
        match starts.binary_search_by_key(&node, |start| start.1) {
            Ok(place) => starts[place].0 = (*time).into(),
            Err(place) => starts.insert(place, ((*time).into(), node)),
        }
    }
    Ok(starts)
}
