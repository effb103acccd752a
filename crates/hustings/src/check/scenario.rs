//! What a run's starts, faults and times stand for in a check.

use hustings_check::{Fault, Starts};
use hustings_core::{Spec, Starters, Ticks, Timing};
use hustings_runtime::{NodeFault, Plan};

use crate::{Initiators, Refusal, Run};

/// Every choice of initiators that `run` leaves to the seed, or to chance.
pub(super) fn starts(run: &Run, spec: &Spec, plan: &Plan) -> Starts {
    let told = plan.starts.len();
    let are_named = matches!(run.initiators, Some(Initiators::Ids(_))) || !run.starts.is_empty();
    let candidates = match are_named {
        true => plan.starts.iter().map(|&(_, node)| node).collect(),
        false => (0..plan.network.nodes()).collect(),
    };
    let any = spec.starters == Starters::Any;
    let are_optional = !are_named && matches!(run.initiators, None | Some(Initiators::All));
    let come_first = spec.endless.is_some() || !any && !spec.starts_when_reached;
    Starts {
        candidates,
        least: if any && are_optional { 1 } else { told },
        most: told,
        together: come_first && run.starts_at_once(),
    }
}

pub(super) fn faults(plan: &Plan, spec: &Spec) -> Vec<Fault> {
    let at_nodes =
        plan.faults.nodes.iter().enumerate().filter_map(|(index, &(time, node, what))| {
            let mut later = plan.faults.nodes[index..].iter();
            match what {
                NodeFault::Crash => {
                    let restarts = later.any(|it| (it.1, it.2) == (node, NodeFault::Restart));
                    Some(Fault::Crash { node, at_once: time == Ticks(0), restarts })
                }
                // Where nothing is assumed of time, some order of steps is that pause already.
                NodeFault::Pause if spec.timing != Timing::Asynchronous => Some(Fault::Pause(node)),
                NodeFault::Pause | NodeFault::Restart | NodeFault::Resume => None,
            }
        });
    let partitions = plan.faults.partitions.iter().map(|it| Fault::Partition(it.side.clone()));
    let cuts = plan.faults.cuts.iter().map(|&(_, ends)| Fault::Cut(ends));
    at_nodes.chain(partitions).chain(cuts).collect()
}

pub(super) fn chaos(nodes: usize) -> Vec<Fault> {
    let crash = |node| Fault::Crash { node, at_once: false, restarts: true };
    (0..nodes).flat_map(|node| [crash(node), Fault::Partition(vec![node])]).collect()
}

/// Where nodes read their clocks, every moment has states of its own, so the default is short.
pub(super) fn until(run: &Run, spec: &Spec, plan: &Plan) -> Result<Option<Ticks>, Refusal> {
    match (spec.endless, run.until) {
        (None, Some(_)) => {
            let cause =
                format!("a check follows {} to its end, so `--until` would be ignored", spec.name);
            Err(Refusal::new(cause, "leave it out"))
        }
        (Some(usual), None) if spec.timing == Timing::Clocks => Ok(Some((usual / 4).into())),
        _ => Ok(plan.until),
    }
}
