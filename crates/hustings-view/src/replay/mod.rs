//! The replay page. Its script reads the types that are serialised here; see `page/types.js`.

mod journal;
mod layout;
mod pace;
mod page;
mod summary;

use std::io::{self, Write};
use std::sync::Arc;

use hustings_core::{Detail, Event, Observer, Spec, Timing};
use hustings_metrics::Report;
use hustings_topology::Network;
use serde::Serialize;

use self::journal::{Journal, Message, Step};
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
}

impl Recorder {
    /// Readies for a run of the algorithm with this `spec` on `network`.
    pub fn new(spec: Spec, network: Arc<Network>) -> Self {
        let journal = if network.nodes() > MOST_NODES || network.edges() > MOST_LINKS {
            Err(format!("A page replays at most {MOST_NODES} nodes and {MOST_LINKS} links."))
        } else {
            Ok(Journal::new(Arc::clone(&network)))
        };
        Self { spec, network, journal }
    }

    /// Writes the page, for the run that ended with `report`.
    pub fn write(&self, report: &Report, out: impl Write) -> io::Result<()> {
        let replay = self.journal.as_ref().ok().map(|journal| Replay {
            drawing: Drawing::new(&self.network),
            steps: &journal.steps,
            moments: pace::moments(&journal.steps, &journal.messages),
            messages: &journal.messages,
            synchronous: self.spec.timing == Timing::Synchronous,
            mirrored: self.network.is_mirrored(),
        });
        let summary = Summary::new(&self.spec, report);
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
