//! Turning settings into a plan, or refusing them.

use std::time::Duration;

use hustings_core::{Facts, Instance, NodeId, Quantity, Spec, Starters, Ticks, Timing};
use hustings_topology::{Network, Topology};

use crate::starts::locate;
use crate::{Clock, Delay, Elect, Ids, Links, Refusal, Run};

const LATEST: Duration = Duration::from_secs(365 * 24 * 60 * 60);

pub(super) struct Admitted {
    pub(super) network: Network,
    pub(super) starts: Vec<(Ticks, usize)>,
    pub(super) crashes: Vec<(Ticks, usize)>,
    pub(super) delay: Delay,
    pub(super) budget: u64,
}

pub(super) fn admit(run: &Run, spec: &Spec) -> Result<Admitted, Refusal> {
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
    let starts = run.initiators.schedule(&network, spec.starters, run.stagger, run.seed)?;
    if run.checked {
        needs_met(run, spec, starts.len(), network.nodes())?;
        let initiators: Vec<NodeId> = starts.iter().map(|&(_, node)| network.ids()[node]).collect();
        let mut instance = Instance::new(network.nodes(), &initiators);
        instance.edges = network.edges();
        instance.depth = starts.first().map_or(0, |&(_, node)| network.depth(node));
        run.algorithm.0.admit(&instance)?;
    }
    let (crashing, times): (Vec<u64>, Vec<Duration>) = run.crashes.iter().copied().unzip();
    let crashing = locate(&network, &crashing, "crash")?;
    let crashes = times.into_iter().map(Ticks::from).zip(crashing).collect();
    let budget = run.budget.unwrap_or_else(|| ample_budget(run, &network, starts.len()));
    Ok(Admitted { network, starts, crashes, delay, budget })
}

fn has_something_to_verify(run: &Run, spec: &Spec, network: &Network) -> Result<(), Refusal> {
    let facts = Facts::new(network.nodes() as u64, network.edges() as u64, 1);
    if spec.promises.is_empty() && run.algorithm.0.bounds(&facts).is_empty() {
        let cause = format!("{} promises nothing, so there is nothing to verify", spec.name);
        let fix = "give its `Spec` a promise, if only `Promise::Termination`";
        return Err(Refusal::new(cause, fix));
    }
    Ok(())
}

fn network(run: &Run, spec: &Spec) -> Result<Network, Refusal> {
    let topology: Topology = run.topology.clone().map_or_else(|| spec.example.parse(), Ok)?;
    if run.algorithm.0.knows().weights {
        topology.require_weights()?;
    }
    // Anonymous nodes cannot read their ids, so these serve to name them by index.
    let indices = run.algorithm.is_anonymous().then(|| (0..topology.nodes() as u64).collect());
    let indices = indices.map(Ids::List);
    Network::builder(&topology)
        .shape(spec.shape)
        .ports(run.ports)
        .ids(indices.as_ref().unwrap_or(&run.ids))
        .mirrored(run.elect == Elect::Lowest && spec.timing != Timing::Synchronous)
        .checked(run.checked)
        .build(run.seed)
}

fn delay(run: &Run, &Spec { name, timing, .. }: &Spec) -> Result<Delay, Refusal> {
    let refuse = |fix| Err(Refusal::new(format!("{name} is synchronous and runs in ticks"), fix));
    match timing {
        Timing::Synchronous if run.delay.is_some() => refuse("leave out `--delay`"),
        Timing::Synchronous if run.clock == Clock::Real => refuse("use the virtual clock"),
        Timing::Synchronous if run.checked && !run.stagger.is_zero() => {
            refuse("leave out `--stagger`, since all must start in tick 0")
        }
        Timing::Synchronous => Ok(Delay::Fixed(Duration::from_nanos(1))),
        _ => run.delay.unwrap_or_default().validate(),
    }
}

fn faults_in_range(run: &Run) -> Result<(), Refusal> {
    if !(0.0..=1.0).contains(&run.loss) {
        let cause = format!("a loss of {} is no probability", run.loss);
        return Err(Refusal::new(cause, "give one from 0 to 1, such as 0.05"));
    }
    if run.crashes.iter().map(|&(_, time)| time).chain([run.stagger]).any(|time| time > LATEST) {
        return Err(Refusal::new("a start or a crash is too far off", "keep within a year"));
    }
    Ok(())
}

fn needs_met(run: &Run, spec: &Spec, initiators: usize, nodes: usize) -> Result<(), Refusal> {
    let refuse = |need: &str, fix: &str| {
        let fix = format!("{fix}, or watch it fail with `--unchecked`");
        Err(Refusal::new(format!("{} needs {need}", spec.name), fix))
    };
    let all_really_start = run.stagger.is_zero() || spec.starts_when_reached;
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
        Starters::All | Starters::Exactly(2..) if !all_really_start => {
            refuse("its initiators to start before any message arrives", "leave out `--stagger`")
        }
        _ => Ok(()),
    }
}

/// Far more than a correct run needs, so that running out means a livelock.
fn ample_budget(run: &Run, network: &Network, initiators: usize) -> u64 {
    let (n, e) = (network.nodes() as u64, network.edges() as u64);
    let bounds = run.algorithm.0.bounds(&Facts::new(n, e, initiators as u64));
    let on_total = bounds.iter().filter(|bound| bound.quantity == Quantity::Messages);
    let bound = on_total.map(|bound| bound.most).min().unwrap_or(0);
    let twice_the_bound = u64::try_from(bound).unwrap_or(u64::MAX).saturating_mul(2);
    let each = 1000_u64.max(32 * u64::from(run.algorithm.spec().repeats));
    twice_the_bound.saturating_add(1_000_000).saturating_add(each.saturating_mul(n + e))
}
