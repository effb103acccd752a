//! Turning settings into a plan, or refusing them.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hustings_core::{Facts, Instance, NodeId, Promise, Quantity, Spec, Starters, Ticks, Timing};
use hustings_runtime::Plan;
use hustings_topology::{Inputs, Network, Topology};

use super::observers::Progress;
use super::starts;
use crate::faults::{Fault, planning};
use crate::{Clock, Delay, Elect, Ids, Initiators, Links, Refusal, Run};

/// At most this many messages may be on their way at once, beyond two each way on every link. A worst
/// case can put n² there, and a verdict is better than the end of memory.
const BASE_CAPACITY: usize = 30_000_000;
/// A judge is told of every node whenever one changes, so its work grows with the square of their
/// number.
const MOST_JUDGED_NODES: usize = 2000;
/// The diameter takes a search from every node. This many steps of those take some seconds.
const MOST_STEPS_FOR_DIAMETER: usize = 2_000_000_000;
const LATEST: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// The plan of `run`, which nobody watches yet, and the faults in it.
pub(super) fn admit(run: &Run, spec: &Spec) -> Result<(Plan, Vec<Fault>), Refusal> {
    if run.script.is_some()
        && let Some(option) = run.timing_options().next()
    {
        let cause = format!("a schedule fixes every step, so `{option}` would be ignored");
        return Err(Refusal::new(cause, format!("leave out `{option}`")));
    }
    let delay = delay(run, spec)?;
    faults_in_range(run)?;
    let network = network(run, spec)?;
    has_something_to_verify(run, spec, &network)?;
    can_name_its_nodes(run, &network)?;
    let starts = starts::schedule(run, &network, spec.starters)?;
    if run.checked {
        needs_met(run, spec, starts.len(), network.nodes())?;
        let initiators: Vec<NodeId> = starts.iter().map(|&(_, node)| network.ids()[node]).collect();
        let mut instance = Instance::new(network.nodes(), &initiators);
        instance.edges = network.edges();
        instance.depth = starts.first().map_or(0, |&(_, node)| network.depth(node));
        run.algorithm.0.admit(&instance)?;
    }
    let until = until(run, spec)?;
    let budget = run.budget.unwrap_or_else(|| ample_budget(run, &network, starts.len(), until));
    let mut plan = Plan {
        capacity: BASE_CAPACITY + 4 * network.edges(),
        network: Arc::new(network),
        seed: run.seed,
        starts: Arc::new(starts),
        starts_when_reached: spec.starts_when_reached,
        delay,
        links: run.links,
        faults: Arc::default(),
        until,
        budget,
        observer: Arc::new(Mutex::new(Progress(|_| {}))),
    };
    let faults = planning::plan(run, &mut plan)?;
    Ok((plan, faults))
}

/// Every time that `run` names for a start or a fault.
pub(super) fn times(run: &Run) -> impl Iterator<Item = Duration> {
    let faults = run.faults.iter().map(Fault::span).flat_map(|span| [span.start, span.end]);
    faults.chain(run.starts.iter().map(|start| start.1)).chain([run.stagger])
}

fn until(run: &Run, spec: &Spec) -> Result<Option<Ticks>, Refusal> {
    if let Some(script) = &run.script {
        return Ok(script.until);
    }
    let by_default =
        spec.endless.map(|usual| times(run).fold(usual, |until, it| until.max(2 * it)));
    let until = run.until.or(by_default);
    if spec.endless.is_some() && until == Some(Duration::ZERO) {
        let cause = format!("{} is judged at `--until`, and by 0s nothing has happened", spec.name);
        return Err(Refusal::new(cause, "give a later time, such as `--until 10s`"));
    }
    if run.starts.iter().any(|start| until.is_some_and(|until| start.1 > until)) {
        return Err(Refusal::new(
            "a start comes after the end of the run",
            "give a later `--until`",
        ));
    }
    Ok(until.map(Ticks::from))
}

fn has_something_to_verify(run: &Run, spec: &Spec, network: &Network) -> Result<(), Refusal> {
    let facts = Facts::new(network.nodes() as u64, network.edges() as u64, 1);
    if spec.promises.is_empty()
        && spec.invariants.is_empty()
        && spec.judge.is_none()
        && run.algorithm.0.bounds(&facts).is_empty()
    {
        let cause = format!("{} promises nothing, so there is nothing to verify", spec.name);
        let fix = match run.algorithm.0.program() {
            Some(_) => "list its `promises`, give a `--judge`, or name an algorithm to hold it to",
            None => "give its `Spec` a promise, if only `Promise::Termination`",
        };
        return Err(Refusal::new(cause, fix));
    }
    Ok(())
}

/// Ids may repeat in an unchecked run, but then cannot say which node is meant.
fn can_name_its_nodes(run: &Run, network: &Network) -> Result<(), Refusal> {
    let is_read =
        run.script.as_ref().is_some_and(|script| script.moves.iter().any(|it| it.index.is_none()));
    let by_id = [
        ("a schedule", is_read),
        ("`--chaos`", run.chaos),
        ("`--initiators`", matches!(run.initiators, Some(Initiators::Ids(_)))),
    ];
    match by_id.into_iter().find(|&(_, is_given)| is_given && !run.checked) {
        Some((what, _)) if HashSet::<_>::from_iter(network.ids()).len() < network.nodes() => {
            let cause = format!("{what} names nodes by their ids, and here those repeat");
            Err(Refusal::new(cause, "leave it out, or give distinct ids"))
        }
        _ => Ok(()),
    }
}

fn inputs<'a>(run: &'a Run, spec: &Spec) -> Result<Inputs<'a>, Refusal> {
    let refuse = |so: &str| {
        let cause = format!("the nodes of {} have no input, so {so}", spec.name);
        Err(Refusal::new(cause, "leave that out, or add `input` to what they know"))
    };
    match (&run.inputs, run.algorithm.0.knows().input) {
        (Some(inputs), true) => Ok(Inputs::List(inputs)),
        (None, true) => Ok(Inputs::Drawn),
        (Some(_), false) => refuse("`--inputs` would be ignored"),
        _ if spec.promises.contains(&Promise::Validity) => {
            refuse("no output could keep the promise of validity")
        }
        _ => Ok(Inputs::None),
    }
}

fn within_limits(run: &Run, spec: &Spec, topology: &Topology) -> Result<(), Refusal> {
    let cause = if spec.judge.is_some() && topology.nodes() > MOST_JUDGED_NODES {
        format!("a judge is told of at most {MOST_JUDGED_NODES} nodes")
    } else if run.algorithm.0.knows().diameter
        && topology.nodes().saturating_mul(topology.edges()) > MOST_STEPS_FOR_DIAMETER
    {
        format!("to find the diameter, nodes times links may be at most {MOST_STEPS_FOR_DIAMETER}")
    } else {
        return Ok(());
    };
    Err(Refusal::new(cause, "take a smaller network"))
}

fn network(run: &Run, spec: &Spec) -> Result<Network, Refusal> {
    let topology: Topology = run.topology.clone().map_or_else(|| spec.example.parse(), Ok)?;
    if run.algorithm.0.knows().weights {
        topology.require_weights()?;
    }
    within_limits(run, spec, &topology)?;
    // Anonymous nodes cannot read their ids, so these serve to name them by index.
    let indices = run.algorithm.is_anonymous().then(|| (0..topology.nodes() as u64).collect());
    let indices = indices.map(Ids::List);
    Network::builder(&topology)
        .shape(spec.shape)
        .ports(run.ports)
        .ids(indices.as_ref().unwrap_or(&run.ids))
        .inputs(inputs(run, spec)?)
        .mirrored(run.elect == Elect::Lowest && spec.timing != Timing::Synchronous)
        .checked(run.checked)
        .build(run.seed)
}

fn delay(run: &Run, &Spec { name, timing, .. }: &Spec) -> Result<Delay, Refusal> {
    let refuse = |fix| Err(Refusal::new(format!("{name} is synchronous and runs in ticks"), fix));
    match timing {
        Timing::Synchronous if run.delay.is_some() => refuse("leave out `--delay`"),
        Timing::Synchronous if run.clock == Clock::Real => refuse("use the virtual clock"),
        Timing::Synchronous if run.checked && !run.starts_at_once() => {
            refuse("leave out `--stagger` and later `--start`s, since all must start in tick 0")
        }
        Timing::Synchronous => Ok(Delay::Fixed(Duration::from_nanos(1))),
        _ => run.delay.unwrap_or_default().validate(),
    }
}

fn faults_in_range(run: &Run) -> Result<(), Refusal> {
    let for_a_while = run.faults.iter().filter_map(|fault| match *fault {
        Fault::Loss(chance, _) => Some(("loss", chance)),
        Fault::Duplicate(chance, _) => Some(("duplicate", chance)),
        _ => None,
    });
    let mut chances = for_a_while.chain([("loss", run.loss), ("duplicate", run.duplicate)]);
    if let Some((option, chance)) = chances.find(|it| !(0.0..=1.0).contains(&it.1)) {
        let cause = format!("`--{option} {chance}` is no probability");
        return Err(Refusal::new(cause, "give one from 0 to 1, such as 0.05"));
    }
    let hold_ups = run.faults.iter().filter_map(|fault| match *fault {
        Fault::Slow(most, _) => Some(most),
        _ => None,
    });
    if times(run).chain(run.until).chain(hold_ups).any(|time| time > LATEST) {
        return Err(Refusal::new(
            "a start, a fault or the end is too far off",
            "keep within a year",
        ));
    }
    Ok(())
}

fn needs_met(run: &Run, spec: &Spec, initiators: usize, nodes: usize) -> Result<(), Refusal> {
    let refuse = |need: &str, fix: &str| {
        let fix = format!("{fix}, or watch it fail with `--unchecked`");
        Err(Refusal::new(format!("{} needs {need}", spec.name), fix))
    };
    let all_really_start = run.starts_at_once() || spec.starts_when_reached;
    match spec.starters {
        _ if spec.fifo && run.links != Links::Fifo => {
            refuse("links that keep messages in order", "use `--links fifo`")
        }
        Starters::Exactly(count) if count != initiators => refuse(
            &format!("exactly {count} of the nodes to start, not {initiators}"),
            &format!("use `--initiators {count}`"),
        ),
        Starters::All if initiators != nodes => {
            refuse("every node to start", "use `--initiators all`")
        }
        Starters::All | Starters::Exactly(2..) if !all_really_start => refuse(
            "its initiators to start before any message arrives",
            "leave out `--stagger` and later `--start`s",
        ),
        _ => Ok(()),
    }
}

/// Far more than a correct run needs, so that running out means a livelock.
fn ample_budget(run: &Run, network: &Network, initiators: usize, until: Option<Ticks>) -> u64 {
    let (n, e) = (network.nodes() as u64, network.edges() as u64);
    let bounds = run.algorithm.0.bounds(&Facts::new(n, e, initiators as u64));
    let on_total = bounds.iter().filter(|bound| bound.quantity == Quantity::Messages);
    let bound = on_total.map(|bound| bound.most).min().unwrap_or(0);
    let twice_the_bound = u64::try_from(bound).unwrap_or(u64::MAX).saturating_mul(2);
    // Without timers only messages count, and a run that is past its bound has failed already.
    // It goes on for a little, in case it has a more telling fault.
    if bound > 0 && run.algorithm.0.demands().is_some_and(|it| it.no_timers) {
        return (twice_the_bound / 2).saturating_add(1000);
    }
    let spec = run.algorithm.spec();
    let seconds = spec.endless.and(until).map_or(0, |until| until.duration().as_secs());
    // A program takes a thousand times as long over a step.
    let (base, each) =
        if run.algorithm.0.program().is_some() { (20_000, 100) } else { (1_000_000, 1000) };
    let each = (32 * u64::from(spec.repeats)).max(1000 * seconds).max(each);
    twice_the_bound.saturating_add(base).saturating_add(each.saturating_mul(n + e))
}
