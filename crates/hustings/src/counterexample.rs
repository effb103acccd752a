//! A run that goes wrong, told as a story.

use std::fmt;
use std::sync::{Arc, mpsc};

use hustings_core::{Detail, Event, Happening, Name, Outcome, Port, Script};
use hustings_metrics::Cause;
use hustings_topology::Network;
use serde::Serialize;

use crate::{Error, Refusal, Run, Verdict};

/// A run that goes wrong. It has been made again step by step, and failed verification.
///
/// If a check found it, no shorter run breaks a promise; and if none does, no shorter one a bound.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Counterexample {
    /// What the collector says of it.
    pub violations: Vec<String>,
    /// Its steps.
    pub steps: Vec<Step>,
    /// The number, from 1, of the step from which the rest repeat for ever, if they do.
    pub cycle_from: Option<usize>,
    #[serde(skip)]
    verdict: Verdict,
    #[serde(skip)]
    pub(crate) causes: Vec<Cause>,
    #[serde(skip)]
    pub(crate) run: Box<Run>,
}

/// One step of a [`Counterexample`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Step {
    /// The node that takes it.
    pub node: u64,
    /// That node as a sentence names it.
    #[serde(skip)]
    name: String,
    /// What prompts it, such as `receives Token(3) from 2`.
    pub cause: String,
    /// What the node then does, such as `decides for 3`.
    pub effects: Vec<String>,
}

impl Counterexample {
    pub(crate) fn new(run: &Run, script: Script) -> Result<Self, Error> {
        Self::of(run.clone().following(Arc::new(script)).unaudited())
    }

    /// Tells every step of `run`, which fails.
    pub(crate) fn of(run: Run) -> Result<Self, Error> {
        let cycle_from = run.script.as_ref().and_then(|script| Some(script.cycle_from? + 1));
        let unrepeatable = |why: &str| {
            let fix = "make handlers deterministic, and derive `Debug`, `Eq` and `Hash`";
            Refusal::new(format!("a run went wrong in the check, but {why}"), fix)
        };
        let trial = run.prepare().map_err(|misfit| unrepeatable(misfit.cause()))?;
        let network = Arc::clone(&trial.plan.network);
        let (tell, events) = mpsc::channel();
        let listen = move |event: &Event| drop(tell.send(event.clone()));
        let report =
            trial.observe(Detail::Contents, listen).inline().or_else(Error::into_report)?;
        if !matches!(report.verdict, Verdict::Violated | Verdict::Stalled) {
            return Err(unrepeatable("not when it was made again").into());
        }
        let mut steps = Vec::new();
        let events: Vec<Event> = events.try_iter().collect();
        let has_words = events.iter().any(|event| matches!(event.what, Happening::Say(_)));
        for event in events.iter().filter(|event| !(has_words && is_routine(&event.what))) {
            narrate(&network, event, &mut steps);
        }
        Ok(Self {
            violations: report.violations,
            steps,
            cycle_from,
            verdict: report.verdict,
            causes: report.causes,
            run: Box::new(run),
        })
    }

    /// The run that takes these steps. [Prepare](Run::prepare) it to watch it or write its trace.
    pub fn replay(&self) -> Run {
        (*self.run).clone()
    }
}

/// What an algorithm's own words will have told already.
fn is_routine(what: &Happening) -> bool {
    use Outcome::{Eating, Hungry, Round, Thinking};
    matches!(what, Happening::Report(Hungry | Eating | Thinking | Round(_)))
}

fn narrate(network: &Network, event: &Event, steps: &mut Vec<Step>) {
    let node = network.ids()[event.node].0;
    let peer = |port: Port| match network.far_ends(event.node).get(port.index()) {
        Some(end) => network.name(end.node()),
        None => format!("its missing port {}", port.index()),
    };
    let mut begin = |cause: &str| {
        steps.push(Step {
            node,
            name: network.name(event.node),
            cause: cause.to_owned(),
            effects: Vec::new(),
        });
    };
    let effect = match &event.what {
        Happening::Start => return begin("starts"),
        Happening::Timeout => return begin("times out"),
        Happening::NamedTimeout(name) => return begin(&format!("times out on `{name}`")),
        Happening::Crash => return begin("crashes"),
        Happening::Restart => return begin("restarts"),
        Happening::Drop(packet) => {
            return begin(&format!(
                "is down, and misses {} from {}",
                packet.text,
                peer(packet.port)
            ));
        }
        Happening::Duplicate(_) => "which will arrive twice".to_owned(),
        Happening::Deliver(packet) => {
            return begin(&format!("receives {} from {}", packet.text, peer(packet.port)));
        }
        Happening::Send(packet) => format!("sends {} to {}", packet.text, peer(packet.port)),
        Happening::Lose(_) => "which is lost".to_owned(),
        Happening::Say(words) => words.clone(),
        Happening::Draw(value) => format!("draws {value}"),
        Happening::Report(outcome) => match outcome {
            Outcome::Leader(id) if id.0 != node => format!("decides for {}", network.name_of(*id)),
            Outcome::Leader(_) | Outcome::Lead => "decides that it leads".to_owned(),
            Outcome::LeaderOf { term, leader } if leader.0 == node => format!("leads term {term}"),
            Outcome::LeaderOf { term, leader } => format!("follows {leader} in term {term}"),
            Outcome::Term(term) => format!("enters term {term}"),
            Outcome::Undecided => "no longer knows a leader".to_owned(),
            Outcome::Lease(lease) => {
                format!("holds lease {} until {:?}", lease.token, lease.until.duration())
            }
            Outcome::Follow => "decides to follow".to_owned(),
            Outcome::Parent(Some(port)) => format!("takes {} as its parent", peer(*port)),
            Outcome::Parent(None) => "becomes a root".to_owned(),
            Outcome::Named(Name::Number(name)) => format!("takes the name {name}"),
            Outcome::Output(value) => format!("puts out {value}"),
            Outcome::Hungry => "becomes hungry".to_owned(),
            Outcome::Eating => "begins to eat".to_owned(),
            Outcome::Drinking(ports) => {
                let peers: Vec<String> = ports.iter().map(|&port| peer(port)).collect();
                format!("begins to drink what it shares with [{}]", peers.join(", "))
            }
            Outcome::Thinking => "ends its meal".to_owned(),
            Outcome::Round(round) => format!("begins round {round}"),
            Outcome::Measure(..) => return,
            other => format!("reports {other:?}"),
        },
        _ => return,
    };
    if let Some(step) = steps.last_mut() {
        step.effects.push(effect);
    }
}

impl PartialEq for Counterexample {
    fn eq(&self, other: &Self) -> bool {
        (&self.violations, &self.steps, self.cycle_from)
            == (&other.violations, &other.steps, other.cycle_from)
    }
}

/// The steps, one on a line, and then what is wrong. A precision, as in `{:.40}`, shows only the
/// last so many.
impl fmt::Display for Counterexample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let skipped = f.precision().map_or(0, |shown| self.steps.len().saturating_sub(shown));
        if skipped > 0 {
            writeln!(f, "      after {skipped} earlier steps:")?;
        }
        for (number, Step { name, cause, effects, .. }) in (1..).zip(&self.steps).skip(skipped) {
            if self.cycle_from == Some(number) {
                writeln!(f, "  and then, again and again:")?;
            }
            let colon = if effects.is_empty() { "" } else { ": " };
            writeln!(f, "{number:4}. node {name} {cause}{colon}{}", effects.join("; "))?;
        }
        for (violation, cause) in self.violations.iter().zip(&self.causes) {
            match cause {
                Cause::Breach(kind) if kind.is_error() => write!(f, "\nerror: {violation}")?,
                _ => write!(f, "\n{}: {violation}", self.verdict)?,
            }
        }
        Ok(())
    }
}
