//! A run's events as JSON Lines. `docs/json.md` describes the format.

use std::io::{self, Write};
use std::sync::Arc;

use hustings_core::{Detail, Event, Happening, Observer, Outcome, Packet, Ticks, Timing, Value};
use hustings_metrics::NodeName;
use hustings_runtime::Plan;
use hustings_topology::Network;
use serde::Serialize;

use crate::schedule::{Header, Settings, VERSION};
use crate::trial::RunObserver;
use crate::{Report, Run, Verdict};

/// The most that Linux writes to a pipe whole or not at all.
const BATCH_BYTES: usize = 4096;

pub(crate) struct Trace<W: Write> {
    out: W,
    /// Whole lines that have yet to be written.
    lines: Vec<u8>,
    network: Arc<Network>,
    synchronous: bool,
    /// After the first error nothing more is written.
    written: io::Result<()>,
}

#[derive(Serialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
enum Frame<'a> {
    Header(&'a Header),
    End {
        verdict: Verdict,
        violations: &'a [String],
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        stopped: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        settles: Option<Moment>,
    },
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
    Restart,
    Pause,
    Resume,
    Timeout {
        #[serde(skip_serializing_if = "Option::is_none")]
        timer: Option<&'a str>,
    },
    Send(Hop<'a>),
    Deliver(Hop<'a>),
    Lose(Hop<'a>),
    Duplicate(Hop<'a>),
    Drop(Hop<'a>),
    Draw {
        value: u64,
    },
    Say {
        words: &'a str,
    },
    Decide {
        leader: Option<u64>,
        #[serde(skip_serializing_if = "Option::is_none")]
        term: Option<u64>,
    },
    Undecide,
    Term {
        term: u64,
    },
    Lease {
        token: u64,
        from: Moment,
        until: Moment,
    },
    Parent {
        peer: Option<u64>,
    },
    Name {
        name: NodeName,
    },
    Round {
        round: u32,
    },
    Output {
        value: &'a Value,
    },
    Hungry,
    Eat,
    Drink {
        peers: Vec<u64>,
    },
    Think,
    Report {
        outcome: String,
    },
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
        let mut trace = Self { out, lines: Vec::new(), network, synchronous, written: Ok(()) };
        trace.write(&Frame::Header(&Header {
            version: VERSION,
            algorithm: spec.name.to_owned(),
            topology: plan.network.topology().to_string(),
            seed: plan.seed,
            unit: if synchronous { "tick" } else { "ms" }.to_owned(),
            settings: Settings::of(run),
            cycle_from: run.script.as_ref().and_then(|script| Some(script.cycle_from? + 1)),
            until: plan.until.map(|until| until.0 as f64 / if synchronous { 1.0 } else { 1e6 }),
            calm: run.is_calm(plan.until),
            counterexample: run.replays_counterexample(),
        }));
        trace
    }

    /// Only whole lines go out, so that a trace that is interrupted ends on one.
    fn write(&mut self, line: &impl Serialize) {
        let earlier = self.lines.len();
        serde_json::to_writer(&mut self.lines, line).expect("a line is plain data");
        self.lines.push(b'\n');
        if self.lines.len() > BATCH_BYTES {
            self.send(earlier);
        }
    }

    fn send(&mut self, bytes: usize) {
        let batch = self.lines.drain(..bytes);
        if self.written.is_ok() {
            self.written = self.out.write_all(batch.as_slice());
        }
    }

    fn moment(&self, Ticks(time): Ticks) -> Moment {
        if self.synchronous { Moment::Tick(time) } else { Moment::Millis(time as f64 / 1e6) }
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
            Happening::Restart => What::Restart,
            Happening::Pause => What::Pause,
            Happening::Resume => What::Resume,
            Happening::Timeout => What::Timeout { timer: None },
            Happening::NamedTimeout(name) => What::Timeout { timer: Some(name) },
            Happening::Duplicate(packet) => What::Duplicate(hop(packet)),
            Happening::Drop(packet) => What::Drop(hop(packet)),
            Happening::Draw(value) => What::Draw { value: *value },
            Happening::Say(words) => What::Say { words },
            Happening::Send(packet) => What::Send(hop(packet)),
            Happening::Deliver(packet) => What::Deliver(hop(packet)),
            Happening::Lose(packet) => What::Lose(hop(packet)),
            Happening::Report(outcome) => match outcome {
                Outcome::Leader(id) => What::Decide { leader: Some(id.0), term: None },
                Outcome::Lead => What::Decide { leader: Some(ids[node].0), term: None },
                Outcome::Follow => What::Decide { leader: None, term: None },
                Outcome::LeaderOf { term, leader } => {
                    What::Decide { leader: Some(leader.0), term: Some(*term) }
                }
                Outcome::Undecided => What::Undecide,
                Outcome::Term(term) => What::Term { term: *term },
                Outcome::Lease(lease) => What::Lease {
                    token: lease.token,
                    from: self.moment(lease.from),
                    until: self.moment(lease.until),
                },
                Outcome::Parent(port) => {
                    What::Parent { peer: port.and_then(|at| peer(at.index())) }
                }
                Outcome::Named(name) => What::Name { name: name.into() },
                Outcome::Round(round) => What::Round { round: *round },
                Outcome::Output(value) => What::Output { value },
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
        if self.written.is_ok() { Detail::Contents } else { Detail::Outcomes }
    }

    fn has_failed(&self) -> bool {
        self.written.as_ref().is_err_and(|error| !is_closed_pipe(error))
    }

    fn observe(&mut self, event: &Event) {
        if self.written.is_err() {
            return;
        }
        let Some(what) = self.describe(event.node, &event.what) else { return };
        let t = self.moment(event.time);
        self.write(&Line { t, what, node: self.network.ids()[event.node].0 });
    }
}

impl<W: Write + Send> RunObserver for Trace<W> {
    fn finish(&mut self, report: &Report) -> io::Result<()> {
        self.write(&Frame::End {
            verdict: report.verdict,
            violations: &report.violations,
            stopped: report.time.stopped,
            settles: report.settles.map(|time| self.moment(time)),
        });
        self.send(self.lines.len());
        unless_closed(std::mem::replace(&mut self.written, Ok(())).and_then(|()| self.out.flush()))
    }
}

/// A reader that has gone away, as `head` does, has seen all that it wanted.
fn is_closed_pipe(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::BrokenPipe
}

pub(crate) fn unless_closed(written: io::Result<()>) -> io::Result<()> {
    written.or_else(|error| if is_closed_pipe(&error) { Ok(()) } else { Err(error) })
}
