//! Finding the node that each fault applies to, and refusing faults that make no sense.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use hustings_core::{Ending, NodeId, Ticks};
use hustings_metrics::Collector;
use hustings_runtime::{Faults, NodeFault, Partition, Plan};
use hustings_topology::Network;

use super::{Fault, Target, chaos};
use crate::{Clock, Refusal, Run};

/// How long chaos lasts in a run that ends by itself.
const SHORT_CHAOS: Duration = Duration::from_millis(100);
const MOST_LABELS_LISTED: usize = 20;

/// Puts the faults of `run` into a `plan` that has none, and gives them in order, each node by id.
pub(crate) fn plan(run: &Run, plan: &mut Plan) -> Result<Vec<Fault>, Refusal> {
    let network = Arc::clone(&plan.network);
    let mut faults = run.faults.clone();
    put_in_order(&mut faults);
    for fault in &mut faults {
        let act = fault.option().0;
        for target in fault.targets_mut().iter_mut().filter(|target| **target != Target::Leader) {
            *target = Target::Id(network.ids()[locate(&network, target, act)?].0);
        }
    }
    are_possible(&faults, &network, plan.until)?;
    if run.chaos {
        let window = plan.until.map_or(SHORT_CHAOS, |until| until.duration() / 2);
        faults.extend(chaos::pick(network.ids(), window, run.seed));
        put_in_order(&mut faults);
    }

    let mut planned = Faults { loss: run.loss, duplicate: run.duplicate, ..Faults::default() };
    let mut index = HashMap::new();
    if !faults.is_empty() {
        index.extend(network.ids().iter().map(|id| id.0).zip(0..));
    }
    let (mut crashed_leaders, mut listed) = (Vec::new(), Vec::new());
    let (mut down, mut resumes) = (HashSet::new(), HashMap::new());
    for mut fault in faults {
        let (time, is_restart) = (fault.span().start.into(), matches!(fault, Fault::Restart(..)));
        let is_crash = matches!(fault, Fault::Crash(..));
        let mut nodes = Vec::new();
        for target in fault.targets_mut() {
            let node = match (
                &*target,
                crashed_leaders.pop_if(|_| is_restart && *target == Target::Leader),
            ) {
                (Target::Id(id), _) => index[id],
                (_, Some(node)) => node,
                _ => leader_at(time, run, plan, &planned)?,
            };
            crashed_leaders.extend((is_crash && *target == Target::Leader).then_some(node));
            *target = Target::Id(network.ids()[node].0);
            nodes.push(node);
        }
        if matches!(fault, Fault::Cut(..))
            && !network.far_ends(nodes[0]).iter().any(|end| end.node() == nodes[1])
        {
            return Err(Refusal::new(format!("`{fault}` cuts no link"), "name two neighbours"));
        }
        // `leader` and chaos may pick a node to which the fault does nothing. Listed by its id, it
        // would be refused.
        let has_effect = match fault {
            Fault::Crash(..) => down.insert(nodes[0]),
            Fault::Restart(..) => down.remove(&nodes[0]),
            Fault::Pause(..) => {
                let (span, resumes) = (fault.span(), resumes.entry(nodes[0]).or_default());
                let is_running = !down.contains(&nodes[0]) && span.start >= *resumes;
                if is_running {
                    *resumes = span.end;
                }
                is_running
            }
            _ => true,
        };
        if has_effect {
            add(&mut planned, &fault, nodes);
            listed.push(fault);
        }
    }
    plan.faults = Arc::new(planned);
    Ok(listed)
}

/// Those of one moment go by their kind, so that it does not matter in which order kinds are given.
fn put_in_order(faults: &mut [Fault]) {
    faults.sort_by_cached_key(|fault| (fault.span().start, fault.option().0));
}

fn add(planned: &mut Faults, fault: &Fault, mut nodes: Vec<usize>) {
    let Range { start, end } = fault.span();
    let (start, end) = (Ticks::from(start), Ticks::from(end));
    match *fault {
        Fault::Crash(..) => planned.nodes.push((start, nodes[0], NodeFault::Crash)),
        Fault::Restart(..) => planned.nodes.push((start, nodes[0], NodeFault::Restart)),
        Fault::Pause(..) => {
            planned.nodes.push((start, nodes[0], NodeFault::Pause));
            planned.nodes.push((end, nodes[0], NodeFault::Resume));
        }
        Fault::Partition(..) => {
            nodes.sort_unstable();
            planned.partitions.push(Partition { side: nodes, span: start..end });
        }
        Fault::Cut(..) => planned.cuts.push((start..end, [nodes[0], nodes[1]])),
        Fault::Loss(chance, _) => planned.lossy_spans.push((start..end, chance)),
        Fault::Duplicate(chance, _) => planned.duplicating_spans.push((start..end, chance)),
        Fault::Slow(most, _) => planned.slow_spans.push((start..end, most.as_nanos() as u64)),
    }
}

/// The seed fixes the run, so a rehearsal under the `earlier` faults shows who will lead at `time`.
fn leader_at(time: Ticks, run: &Run, plan: &Plan, earlier: &Faults) -> Result<usize, Refusal> {
    let spec = run.algorithm.spec();
    if run.clock == Clock::Real {
        let cause = "on the real clock there is no telling beforehand who will be `leader`";
        return Err(Refusal::new(cause, "name the node by its id, or use the virtual clock"));
    }
    let rehearse = |faults: Faults, until: Option<Ticks>| {
        let collector = Arc::new(Mutex::new(Collector::new(spec.clone(), plan.network.clone())));
        let (faults, observer) = (Arc::new(faults), collector.clone());
        let record = run.algorithm.0.run_inline(Plan { faults, until, observer, ..plan.clone() });
        let collector = collector.lock().unwrap_or_else(PoisonError::into_inner);
        // An endless run may end in mid-election.
        let leading =
            collector.leading().or(collector.last_claimant().filter(|_| until == plan.until));
        // Any node will do for a program that fails, since the run itself will tell of that.
        leading.or(matches!(record.ending, Ending::Breached(_)).then_some(0))
    };
    let just_before = time.0.checked_sub(1).map(Ticks);
    let leader = just_before.and_then(|until| rehearse(earlier.clone(), Some(until)));
    let leader = leader.or_else(|| rehearse(Faults::default(), plan.until));
    // A hand-in that owes a leader and elects none is at fault, and not the trial.
    let owes_one = run.algorithm.0.demands().is_some_and(|it| it.elects);
    leader.or(owes_one.then_some(0)).ok_or_else(|| {
        let cause = format!("{} elects no `leader` in this run, even without faults", spec.name);
        Refusal::new(cause, "name the node by its id")
    })
}

/// Refuses what could have no effect. The `faults` are in order, and name no labels.
fn are_possible(faults: &[Fault], network: &Network, until: Option<Ticks>) -> Result<(), Refusal> {
    // Any node may turn out to be the leader, and so be down or up unforeseen.
    let is_foreseen = !faults.iter().any(|fault| matches!(fault, Fault::Crash(Target::Leader, _)));
    let mut down: Vec<&Target> = Vec::new();
    let mut pauses: Vec<(&Target, Duration)> = Vec::new();
    for fault in faults {
        let refuse = |flaw: &str, fix: &str| Err(Refusal::new(format!("`{fault}` {flaw}"), fix));
        let span = fault.span();
        if until.is_some_and(|until| Ticks::from(span.start) > until) {
            return refuse("comes after the end of the run", "give a later `--until`");
        }
        match fault {
            Fault::Crash(target @ Target::Id(_), _) if is_foreseen && down.contains(&target) => {
                return refuse("crashes a node that is down", "restart it in between");
            }
            Fault::Crash(target, _) => down.push(target),
            Fault::Restart(target, _) => match down.iter().position(|&other| other == target) {
                Some(place) => _ = down.remove(place),
                None if !is_foreseen && *target != Target::Leader => {}
                None => {
                    return refuse(
                        "restarts a node that is up",
                        "crash it earlier, with `--crash`",
                    );
                }
            },
            _ if span.is_empty() => return refuse("lasts no time", "put the earlier time first"),
            Fault::Pause(target @ Target::Id(_), _) if is_foreseen && down.contains(&target) => {
                return refuse("pauses a node that is down", "restart it first");
            }
            Fault::Pause(target, _)
                if pauses.iter().any(|it| it.0 == target && span.start < it.1) =>
            {
                return refuse("pauses a node that is paused", "join the two spans");
            }
            Fault::Pause(target, _) => pauses.push((target, span.end)),
            Fault::Partition(side, _) if side.is_empty() => {
                return refuse("names no node", "list those on one side, as in `1,2@1s..3s`");
            }
            Fault::Partition(side, _)
                if network.ids().iter().all(|id| side.contains(&Target::Id(id.0))) =>
            {
                return refuse("leaves no node on the other side", "list only one side");
            }
            Fault::Partition(..)
            | Fault::Cut(..)
            | Fault::Loss(..)
            | Fault::Duplicate(..)
            | Fault::Slow(..) => {}
        }
    }
    Ok(())
}

/// The index of the node that is to `act`, named by its id or its label.
pub(crate) fn locate(network: &Network, target: &Target, act: &str) -> Result<usize, Refusal> {
    let ids = network.ids();
    let missing = || {
        let (least, most) = (ids.iter().min(), ids.iter().max());
        let [least, most] = [least, most].map(|id| id.map_or(0, |id| id.0));
        let fix = format!("name one of the nodes, whose ids run from {least} to {most}");
        Refusal::new(format!("there is no node {target} to {act}"), fix)
    };
    let label = match target {
        Target::Id(id) if ids.iter().filter(|it| it.0 == *id).count() > 1 => {
            return Err(Refusal::new(
                format!("several nodes have the id {id}"),
                "name a node whose id is unique",
            ));
        }
        Target::Id(id) => return ids.iter().position(|it| *it == NodeId(*id)).ok_or_else(missing),
        Target::Leader => return Err(missing()),
        Target::Label(label) => label,
    };
    let labels = (0..ids.len()).filter_map(|node| Some((node, network.topology().label(node)?)));
    let bearers: Vec<usize> = labels.clone().filter(|it| it.1 == label).map(|it| it.0).collect();
    match bearers[..] {
        [node] => Ok(node),
        [] if labels.clone().next().is_none() => Err(missing()),
        [] => {
            let known = labels.map(|(_, label)| label);
            let unknown = |most| Refusal::unknown("node labelled", label, known.clone().take(most));
            let among_all = unknown(usize::MAX);
            let has_suggestion = among_all.fix().ends_with('?');
            Err(if has_suggestion || ids.len() <= MOST_LABELS_LISTED {
                among_all
            } else {
                let few = unknown(MOST_LABELS_LISTED);
                Refusal::new(few.cause(), format!("{} and the others in the file", few.fix()))
            })
        }
        _ => {
            let bearers =
                bearers.iter().take(MOST_LABELS_LISTED).map(|&node| ids[node].to_string());
            let fix = format!("name one by its id: {}", bearers.collect::<Vec<_>>().join(", "));
            Err(Refusal::new(format!("several nodes are labelled `{label}`"), fix))
        }
    }
}
