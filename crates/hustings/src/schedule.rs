//! Reading a trace back, as the order in which to make a run.

use std::collections::{BTreeMap, HashMap};
use std::io::Read;
use std::sync::Arc;

use hustings_core::{Cue, Letter, Move, NodeId, Port, Script, Spec, Ticks, Timing, Value};
use hustings_runtime::{Misfit, Plan, Record};
use hustings_topology::decode_text;
use serde::{Deserialize, Serialize};

use crate::{Error, Refusal, Run};

/// That of the format of a trace.
pub(crate) const VERSION: u32 = 1;

const MOST_BYTES: u64 = 64 << 20;
const FIX: &str = "give a file that `--trace` wrote";

/// The steps of a run, read from its [trace](crate::Trial::trace). [`Run::schedule`] follows them.
///
/// The steps are taken a millisecond apart, or at their own times if the algorithm is endless or
/// reads clocks. A schedule with a cycle is refused if that cycle is unfair or does not close.
#[derive(Clone, Debug)]
pub struct Schedule {
    header: Header,
    script: Arc<Script>,
}

/// The first line of a trace.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Header {
    pub(crate) version: u32,
    pub(crate) algorithm: String,
    pub(crate) topology: String,
    pub(crate) seed: u64,
    pub(crate) unit: String,
    #[serde(default)]
    pub(crate) settings: Settings,
    /// The number of the step from which the rest repeat for ever.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) cycle_from: Option<usize>,
    /// The time that was set for the end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) until: Option<f64>,
    /// Whether the run is endless, and its second half has no faults and the usual delays.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) calm: bool,
    /// Whether a check wrote it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) counterexample: bool,
}

/// What a replay must know beyond the topology, the seed and the steps.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Settings {
    ports: Option<String>,
    ids: Option<String>,
    /// As text, so that no reader of a trace rounds them.
    #[serde(skip_serializing_if = "Option::is_none")]
    inputs: Option<String>,
    elect: Option<String>,
    links: Option<String>,
    unchecked: bool,
    set: BTreeMap<String, String>,
}

impl Settings {
    pub(crate) fn of(run: &Run) -> Self {
        let parameters = run.algorithm.spec().parameters.into_iter();
        Self {
            ports: Some(run.ports.to_string()),
            ids: Some(run.ids.to_string()),
            inputs: run.inputs.as_ref().map(|inputs| Value::new(inputs).to_string()),
            elect: Some(run.elect.to_string()),
            links: Some(run.links.to_string()),
            unchecked: !run.checked,
            set: parameters.map(|each| (each.name.to_owned(), each.value)).collect(),
        }
    }
}

/// The lines that a replay needs.
#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
enum Line {
    Header {
        version: u32,
    },
    Start(At),
    Deliver(Arrival),
    Drop(Arrival),
    Timeout {
        #[serde(flatten)]
        at: At,
        #[serde(default)]
        timer: String,
    },
    Crash(At),
    Restart(At),
    Draw {
        node: u64,
        value: u64,
    },
    Send(At),
    Lose(At),
    Duplicate(At),
    End {
        #[serde(default)]
        stopped: bool,
        settles: Option<f64>,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct At {
    node: u64,
    t: Option<f64>,
}

#[derive(Deserialize)]
struct Arrival {
    #[serde(flatten)]
    at: At,
    peer: u64,
    port: usize,
    kind: String,
    message: String,
}

fn from_millis(millis: f64) -> Ticks {
    Ticks((millis * 1e6).round() as u128).min(Ticks::HORIZON)
}

impl Schedule {
    /// Reads a trace of at most 64 MiB.
    pub fn read(from: impl Read) -> Result<Self, Error> {
        let mut bytes = Vec::new();
        if from.take(MOST_BYTES + 1).read_to_end(&mut bytes)? as u64 > MOST_BYTES {
            let cause = format!("the schedule is larger than {} MiB", MOST_BYTES >> 20);
            return Err(
                Refusal::new(cause, "repeat a run of this length from its seed instead").into()
            );
        }
        Ok(Self::parse(&decode_text(&bytes).0)?)
    }

    fn parse(text: &str) -> Result<Self, Refusal> {
        let mut lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
        let first = lines.next().ok_or_else(|| Refusal::new("the schedule is empty", FIX))?;
        let header: Header = match parse_line(first)? {
            Line::Header { version: VERSION } => parse_line(first)?,
            Line::Header { version } => {
                let cause = format!("the schedule is of version {version}, not {VERSION}");
                return Err(Refusal::new(cause, "replay it with the release that wrote it"));
            }
            _ => return Err(Refusal::new("the schedule does not begin with a header", FIX)),
        };
        let mut steps = Steps::default();
        for (number, line) in lines {
            steps.take(parse_line((number, line))?).ok_or_else(|| {
                Refusal::new(format!("line {number} of the schedule is out of place"), FIX)
            })?;
        }
        let Steps { moves, time_up, settles, .. } = steps;
        if moves.is_empty() {
            return Err(Refusal::new("the schedule has no steps", FIX));
        }
        if let Some(step) = header.cycle_from.filter(|step| !(1..=moves.len()).contains(step)) {
            let cause = format!("the schedule has no step {step} for its cycle to begin at");
            return Err(Refusal::new(cause, FIX));
        }
        let cycle_from = header.cycle_from.map(|step| step - 1);
        let (until, is_counterexample) = (header.until.map(from_millis), header.counterexample);
        let script = Script {
            moves,
            cycle_from,
            until,
            time_up,
            settles,
            is_calm: header.calm,
            is_counterexample,
        };
        Ok(Self { header, script: Arc::new(script) })
    }

    pub(crate) fn into_script(self) -> Script {
        Arc::unwrap_or_clone(self.script)
    }

    /// The spec of the topology that it was recorded on, or the path of that topology's file.
    pub fn topology(&self) -> &str {
        &self.header.topology
    }
}

fn parse_line<'a, T: Deserialize<'a>>((number, line): (usize, &'a str)) -> Result<T, Refusal> {
    serde_json::from_str(line).map_err(|error| {
        let error = error.to_string().replace(" at line 1 ", " at ");
        Refusal::new(format!("line {number} of the schedule cannot be read: {error}"), FIX)
    })
}

/// Gathers lines into steps.
#[derive(Default)]
struct Steps {
    moves: Vec<Move>,
    /// The latest step of each node, and how many messages it has sent.
    latest: HashMap<u64, (usize, usize)>,
    time_up: bool,
    settles: Option<Ticks>,
}

impl Steps {
    /// Gives `None` for a line that makes no sense here.
    fn take(&mut self, line: Line) -> Option<()> {
        match line {
            Line::Header { .. } => return None,
            Line::Start(at) => self.begin(at, Cue::Start),
            Line::Deliver(arrival) => self.arrive(arrival, Cue::Deliver),
            Line::Drop(arrival) => self.arrive(arrival, Cue::Drop),
            Line::Timeout { at, timer } => self.begin(at, Cue::Timeout(timer)),
            Line::Crash(at) => self.begin(at, Cue::Crash),
            Line::Restart(at) => self.begin(at, Cue::Restart),
            Line::Draw { node, value } => self.moves[self.latest.get(&node)?.0].draws.push(value),
            Line::Send(at) => {
                // A send whose step has been cut out is left for the replay to miss.
                self.latest.get_mut(&at.node).into_iter().for_each(|(_, sent)| *sent += 1);
            }
            Line::Lose(at) => {
                let &(step, sent) = self.latest.get(&at.node)?;
                self.moves[step].lost.push(sent.checked_sub(1)?);
            }
            Line::Duplicate(at) => {
                let &(step, sent) = self.latest.get(&at.node)?;
                self.moves[step].duplicated.push(sent.checked_sub(1)?);
            }
            Line::End { stopped, settles } => {
                (self.time_up, self.settles) = (stopped, settles.map(from_millis));
            }
            Line::Other => {}
        }
        Some(())
    }

    fn arrive(&mut self, arrival: Arrival, cue: fn(Letter) -> Cue) {
        let Arrival { at, peer, port, kind, message: text } = arrival;
        self.begin(at, cue(Letter { peer: NodeId(peer), port: Port::new(port), kind, text }));
    }

    fn begin(&mut self, At { node, t }: At, cue: Cue) {
        self.latest.insert(node, (self.moves.len(), 0));
        self.moves.push(Move { time: t.map(from_millis), ..Move::new(NodeId(node), cue) });
    }
}

impl Run {
    /// Takes the steps of `schedule` in place of those that starts, delays and
    /// faults would give. [`prepare`](Self::prepare) refuses any of those that is set afterwards, and
    /// a schedule that does not fit, naming the step.
    ///
    /// The run also takes the seed and the settings that the schedule was recorded with, until they
    /// are set anew. A [`topology`](Schedule::topology) that came from a file must be given again.
    pub fn schedule(mut self, schedule: &Schedule) -> Result<Self, Refusal> {
        let Header { algorithm, topology, seed, settings, .. } = &schedule.header;
        let spec = self.algorithm.spec();
        if algorithm != spec.name {
            let cause = format!("the schedule is for {algorithm}, and does not fit from step 1");
            return Err(Refusal::new(cause, format!("give one for {}", spec.name)));
        }
        for (key, value) in &settings.set {
            if !spec.parameters.iter().any(|each| each.name == key && each.value == *value) {
                self = self.set(key, value)?;
            }
        }
        let inputs = settings.inputs.as_deref().map(str::parse::<Value>).transpose()?;
        Ok(Self {
            topology: topology.parse().ok().or(self.topology),
            ports: settings.ports.as_deref().map_or(Ok(self.ports), str::parse)?,
            ids: settings.ids.as_deref().map_or(Ok(self.ids), str::parse)?,
            inputs: inputs.and_then(|inputs| inputs.items()).or(self.inputs),
            elect: settings.elect.as_deref().map_or(Ok(self.elect), str::parse)?,
            links: settings.links.as_deref().map_or(Ok(self.links), str::parse)?,
            checked: self.checked && !settings.unchecked,
            seed: *seed,
            ..self
        }
        .following(Arc::clone(&schedule.script)))
    }

    /// The run that takes these steps, without the settings whose place they take.
    pub(crate) fn following(self, script: Arc<Script>) -> Self {
        let Self { algorithm, topology, ports, ids, inputs, elect, links, seed, checked, .. } =
            self;
        let script = Some(script);
        Self {
            topology,
            ports,
            ids,
            inputs,
            elect,
            links,
            seed,
            checked,
            script,
            ..Self::new(algorithm)
        }
    }

    pub(crate) fn replays_counterexample(&self) -> bool {
        self.script.as_ref().is_some_and(|script| script.is_counterexample)
    }
}

/// Makes the run that `script` spells out.
pub(crate) fn follow(run: &Run, plan: &Plan, script: &Script) -> Result<Record, Refusal> {
    let spec = run.algorithm.spec();
    require_asynchrony(&spec)?;
    let machines = match run.algorithm.0.boxed(&plan.network) {
        Ok(machines) => machines,
        Err(ending) => return Ok(ending.into()),
    };
    hustings_runtime::follow(plan, &spec, &machines, script).map_err(|Misfit { step, why }| {
        let cause = format!("the schedule stops fitting at step {step}: {why}");
        Refusal::new(cause, "replay it with the network and the settings that it was recorded with")
    })
}

/// The index of the first step of `script` that cannot be taken, if there is one.
pub(crate) fn first_misfit(run: &Run, plan: &Plan, script: &Script) -> Option<usize> {
    let machines = run.algorithm.0.boxed(&plan.network).ok()?;
    let misfit = hustings_runtime::follow(plan, &run.algorithm.spec(), &machines, script).err()?;
    Some(misfit.step - 1)
}

/// Refuses an algorithm whose steps are ordered by the clock, and so cannot be chosen.
pub(crate) fn require_asynchrony(spec: &Spec) -> Result<(), Refusal> {
    if spec.timing == Timing::Synchronous {
        let cause = format!("{} is synchronous, so its steps have only one order", spec.name);
        return Err(Refusal::new(cause, "use `run` or `sweep`, without a schedule"));
    }
    Ok(())
}
