//! The replay page. Its script reads the types that are serialised here; see `page/types.js`.

mod circumstances;
mod failure;
mod faults;
mod journal;
mod layout;
mod look;
mod pace;
mod page;
mod summary;

use std::io::{self, Write};
use std::sync::Arc;

use hustings_core::{Detail, Event, Mark, Observer, Promise, Spec, Ticks, Timing};
use hustings_metrics::Report;
use hustings_topology::Network;
use serde::Serialize;

pub use self::circumstances::{Circumstances, Span};
use self::failure::{Case, Failure};
use self::faults::{Faults, ShownOutage};
use self::journal::{Journal, Lease, LinkChange, Message, Step, Timer};
use self::layout::Drawing;
use self::look::Look;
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
#[serde(rename_all = "camelCase")]
struct Replay<'a> {
    drawing: Drawing<'a>,
    /// How each node looks before its first step.
    first: &'a [Look],
    steps: &'a [Step],
    link_changes: &'a [LinkChange],
    moments: Vec<Moment>,
    messages: &'a [Message],
    synchronous: bool,
    mirrored: bool,
    weighted: bool,
    timers: &'a [Timer],
    leases: &'a [Lease],
    outages: Vec<ShownOutage>,
    cycle: Option<usize>,
    failure: Option<Failure>,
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

    /// Takes a mark that `node` has before its first step.
    pub fn mark_at_first(&mut self, node: usize, mark: Mark) {
        self.journal.iter_mut().for_each(|journal| journal.mark_at_first(node, mark));
    }

    /// Writes the page, for the run that ended with `report`.
    ///
    /// `is_right_with_faults_before` makes the run again with only the faults that begin before a
    /// time, if it can. That tells the fault that matters from those that are harmless.
    pub fn write(
        &mut self,
        report: &Report,
        is_right_with_faults_before: &dyn Fn(Ticks) -> Option<bool>,
        out: impl Write,
    ) -> io::Result<()> {
        self.journal.iter_mut().for_each(Journal::close);
        let Self { spec, network, circumstances, .. } = &*self;
        let Circumstances { outages, cycle_from, is_program } = circumstances;
        let mut summary = Summary::new(spec, report, network, *is_program);
        let replay = self.journal.as_ref().ok().map(|journal| {
            let faults = Faults { spec, network, journal, outages };
            summary.faults = faults.phrases();
            let case = Case { spec, network, journal, report, is_right_with_faults_before };
            Replay {
                drawing: Drawing::new(network),
                first: &journal.first,
                steps: &journal.steps,
                link_changes: &journal.link_changes,
                moments: pace::moments(&journal.steps, &journal.messages),
                messages: &journal.messages,
                synchronous: spec.timing == Timing::Synchronous,
                mirrored: network.is_mirrored(),
                weighted: spec.promises.contains(&Promise::MinimumSpanningTree),
                timers: &journal.timers,
                leases: &journal.leases,
                outages: faults.shown_outages(),
                cycle: *cycle_from,
                failure: case.failure(*cycle_from, &faults.all()),
            }
        });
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
