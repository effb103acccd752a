//! A run's events as JSON Lines. `docs/json.md` describes the format.

use std::io::{self, BufWriter, Write};
use std::sync::Arc;

use hustings_core::{Detail, Event, Happening, Observer, Outcome, Packet, Ticks, Timing};
use hustings_metrics::NodeName;
use hustings_runtime::Plan;
use hustings_topology::Network;
use serde::Serialize;

use crate::schedule::{Header, Settings};
use crate::trial::Spectator;
use crate::{Report, Run, Verdict};

pub(crate) const VERSION: u32 = 1;

pub(crate) struct Trace<W: Write> {
    out: BufWriter<W>,
    network: Arc<Network>,
    synchronous: bool,
    /// After the first error nothing more is written.
    written: io::Result<()>,
}

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
enum Frame<'a> {
    Header(&'a Header),
    End { verdict: Verdict, violations: &'a [String] },
}

#[derive(Serialize)]
struct Line<'a> {
    t: Moment,
    #[serde(flatten)]
    what: What<'a>,
    node: u64,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Moment {
    Millis(f64),
    Tick(u128),
}

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
enum What<'a> {
    Start,
    Crash,
    Timeout,
    Send(Hop<'a>),
    Deliver(Hop<'a>),
    Lose(Hop<'a>),
    Draw { value: u64 },
    Decide { leader: Option<u64> },
    Parent { peer: Option<u64> },
    Name { name: NodeName },
    Round { round: u32 },
    Hungry,
    Eat,
    Drink { peers: Vec<u64> },
    Think,
    Report { outcome: String },
}

#[derive(Serialize)]
struct Hop<'a> {
    peer: Option<u64>,
    port: usize,
    kind: &'a str,
    message: &'a str,
}

impl<W: Write> Trace<W> {
    pub(crate) fn new(out: W, run: &Run, plan: &Plan) -> Self {
        let spec = run.algorithm.spec();
        let synchronous = spec.timing == Timing::Synchronous;
        let network = Arc::clone(&plan.network);
        let mut trace = Self { out: BufWriter::new(out), network, synchronous, written: Ok(()) };
        trace.write(&Frame::Header(&Header {
            version: VERSION,
            algorithm: spec.name.to_owned(),
            topology: plan.network.topology().to_string(),
            seed: plan.seed,
            unit: if synchronous { "tick" } else { "ms" }.to_owned(),
            settings: Settings::of(run),
            cycle_from: run.script.as_ref().and_then(|script| Some(script.cycle_from? + 1)),
        }));
        trace
    }

    fn write(&mut self, line: &impl Serialize) {
        if self.written.is_ok() {
            let written = serde_json::to_writer(&mut self.out, line).map_err(io::Error::from);
            self.written = written.and_then(|()| self.out.write_all(b"\n"));
        }
    }

    fn describe<'a>(&self, node: usize, what: &'a Happening) -> Option<What<'a>> {
        let ids = self.network.ids();
        let peer = |port: usize| self.network.far_ends(node).get(port).map(|end| ids[end.node()].0);
        let hop = |Packet { port, kind, text, .. }: &'a Packet| Hop {
            peer: peer(port.index()),
            port: port.index(),
            kind,
            message: text,
        };
        Some(match what {
            Happening::Start => What::Start,
            Happening::Crash => What::Crash,
            Happening::Timeout => What::Timeout,
            Happening::Draw(value) => What::Draw { value: *value },
            Happening::Send(packet) => What::Send(hop(packet)),
            Happening::Deliver(packet) => What::Deliver(hop(packet)),
            Happening::Lose(packet) => What::Lose(hop(packet)),
            Happening::Report(outcome) => match outcome {
                Outcome::Leader(id) => What::Decide { leader: Some(id.0) },
                Outcome::Lead => What::Decide { leader: Some(ids[node].0) },
                Outcome::Follow => What::Decide { leader: None },
                Outcome::Parent(port) => {
                    What::Parent { peer: port.and_then(|at| peer(at.index())) }
                }
                Outcome::Named(name) => What::Name { name: name.into() },
                Outcome::Round(round) => What::Round { round: *round },
                Outcome::Hungry => What::Hungry,
                Outcome::Eating => What::Eat,
                Outcome::Drinking(ports) => {
                    What::Drink { peers: ports.iter().filter_map(|at| peer(at.index())).collect() }
                }
                Outcome::Thinking => What::Think,
                other => What::Report { outcome: format!("{other:?}") },
            },
            _ => return None,
        })
    }
}

impl<W: Write + Send> Observer for Trace<W> {
    fn detail(&self) -> Detail {
        Detail::Contents
    }

    fn observe(&mut self, event: &Event) {
        let Some(what) = self.describe(event.node, &event.what) else { return };
        let Ticks(time) = event.time;
        let t =
            if self.synchronous { Moment::Tick(time) } else { Moment::Millis(time as f64 / 1e6) };
        self.write(&Line { t, what, node: self.network.ids()[event.node].0 });
    }
}

impl<W: Write + Send> Spectator for Trace<W> {
    fn finish(&mut self, report: &Report) -> io::Result<()> {
        self.write(&Frame::End { verdict: report.verdict, violations: &report.violations });
        std::mem::replace(&mut self.written, Ok(()))?;
        self.out.flush()
    }
}
