//! The replay page. Its script reads the types that are serialised here; see `page/types.js`.

mod circumstances;
mod failure;
mod journal;
mod layout;
mod look;
mod pace;
mod page;
mod summary;

use std::io::{self, Write};
use std::sync::Arc;

use hustings_core::{Detail, Event, Observer, Promise, Spec, Timing};
use hustings_metrics::Report;
use hustings_topology::Network;
use serde::Serialize;

pub use self::circumstances::{Circumstances, Partition};
use self::failure::{Case, Failure};
use self::journal::{Journal, Lease, Message, Step, Timer};
use self::layout::Drawing;
use self::pace::Moment;
use self::summary::Summary;

const MOST_NODES: usize = 1024;
const MOST_LINKS: usize = 5000;
const MOST_STEPS: usize = 50_000;
const MOST_MEGABYTES: usize = 32;

/// Watches a run, and then writes a page that replays it.
///
/// Once the run is too large for a page, the recorder drops what it holds and asks for no more.
#[derive(Debug)]
pub struct Recorder {
    spec: Spec,
    network: Arc<Network>,
    circumstances: Circumstances,
    /// What has happened, or why it is not kept.
    journal: Result<Journal, String>,
}

#[derive(Serialize)]
struct Contents<'a> {
    summary: Summary<'a>,
    replay: Option<Replay<'a>>,
    omitted: Option<&'a String>,
}

#[derive(Serialize)]
struct Replay<'a> {
    drawing: Drawing<'a>,
    steps: &'a [Step],
    moments: Vec<Moment>,
    messages: &'a [Message],
    synchronous: bool,
    mirrored: bool,
    weighted: bool,
    timers: &'a [Timer],
    leases: &'a [Lease],
    partitions: Vec<ShownPartition<'a>>,
    cycle: Option<usize>,
    failure: Option<Failure>,
}

/// Its times are in digits, as JavaScript would round them.
#[derive(Serialize)]
struct ShownPartition<'a> {
    side: &'a [usize],
    from: String,
    until: String,
}

impl Recorder {
    /// Readies for a run of the algorithm with this `spec` on `network`.
    pub fn new(spec: Spec, network: Arc<Network>, circumstances: Circumstances) -> Self {
        let journal = if network.nodes() > MOST_NODES || network.edges() > MOST_LINKS {
            Err(format!("A page replays at most {MOST_NODES} nodes and {MOST_LINKS} links."))
        } else {
            Ok(Journal::new(Arc::clone(&network)))
        };
        Self { spec, network, circumstances, journal }
    }

    /// Writes the page, for the run that ended with `report`.
    pub fn write(&mut self, report: &Report, out: impl Write) -> io::Result<()> {
        self.journal.iter_mut().for_each(Journal::close);
        let Self { spec, network, circumstances, .. } = &*self;
        let partitions = circumstances.partitions.iter().map(|Partition { side, span }| {
            ShownPartition { side, from: span.start.0.to_string(), until: span.end.0.to_string() }
        });
        let replay = self.journal.as_ref().ok().map(|journal| Replay {
            drawing: Drawing::new(&self.network),
            steps: &journal.steps,
            moments: pace::moments(&journal.steps, &journal.messages),
            messages: &journal.messages,
            synchronous: self.spec.timing == Timing::Synchronous,
            mirrored: self.network.is_mirrored(),
            weighted: spec.promises.contains(&Promise::MinimumSpanningTree),
            timers: &journal.timers,
            leases: &journal.leases,
            partitions: partitions.collect(),
            cycle: circumstances.cycle_from,
            failure: Case { spec, network, journal, report, circumstances }.failure(),
        });
        let cut_off = |Partition { side, .. }: &Partition| {
            let names: Vec<String> = side.iter().map(|&node| network.name(node)).collect();
            let noun = if names.len() == 1 { "node" } else { "nodes" };
            format!("a partition cuts off {noun} {}", names.join(", "))
        };
        let faults = self.journal.as_ref().map_or_else(
            |_| report.faults.clone(),
            |journal| {
                circumstances.partitions.iter().map(cut_off).chain(journal.faults()).collect()
            },
        );
        let summary = Summary::new(spec, report, faults);
        page::write(&Contents { summary, replay, omitted: self.journal.as_ref().err() }, out)
    }
}

impl Observer for Recorder {
    fn detail(&self) -> Detail {
        if self.journal.is_ok() { Detail::States } else { Detail::Outcomes }
    }

    fn observe(&mut self, event: &Event) {
        let Ok(journal) = &mut self.journal else { return };
        journal.add(event);
        let limit = if journal.steps.len().max(journal.messages.len()) > MOST_STEPS {
            format!("{MOST_STEPS} steps, and as many messages")
        } else if journal.text_bytes > MOST_MEGABYTES << 20 {
            format!("{MOST_MEGABYTES} MB of states and messages")
        } else {
            return;
        };
        self.journal = Err(format!("A page replays at most {limit}."));
    }
}
