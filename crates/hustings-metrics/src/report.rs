//! The collector's account of one run. Serialised, it is the JSON of `hustings run`.

use std::collections::BTreeMap;
use std::fmt;

use hustings_core::{Name, Quantity, Ticks, Value};
use serde::{Serialize, Serializer};

use crate::{Cause, Flaw};

/// What happened in one run, and whether it was as promised.
///
/// Nodes appear by id, and anonymous ones by their index from 0.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[must_use = "a run that went wrong is a report too; ask `is_ok`"]
#[non_exhaustive]
pub struct Report {
    /// The algorithm's name.
    pub algorithm: &'static str,
    /// The topology's spec, or the path of its file.
    pub topology: String,
    /// The seed that gives this run again.
    pub seed: u64,
    /// How many nodes there were.
    pub nodes: usize,
    /// How many links.
    pub edges: usize,
    /// How many nodes really started by themselves.
    pub initiators: usize,
    /// The collector's verdict.
    pub verdict: Verdict,
    /// The reasons for any verdict but [`Verdict::Ok`].
    pub violations: Vec<String>,
    /// The cause of each of those.
    #[doc(hidden)]
    #[serde(skip)]
    pub causes: Vec<Cause>,
    /// What was verified, if the verdict is [`Verdict::Ok`].
    pub verified: Vec<String>,
    /// The promises and bounds that this run could not be held to, each with the reason.
    pub not_verified: Vec<String>,
    /// The leader, if there was exactly one.
    pub leader: Option<u64>,
    /// What the topology's file calls the leader.
    pub leader_label: Option<String>,
    /// How many nodes took themselves to lead.
    pub leaders: usize,
    /// If the run was stopped in mid-election, when the nodes would have agreed.
    #[doc(hidden)]
    #[serde(skip)]
    pub settles: Option<Ticks>,
    /// How many different terms nodes were in, where there are terms.
    pub terms: Option<u64>,
    /// For an endless algorithm, the milliseconds in which no node led a majority of those that
    /// were up.
    pub leaderless_ms: Option<f64>,
    /// For an endless algorithm, the most milliseconds from the loss of such a leader to the next.
    pub failover_ms: Option<f64>,
    /// The faults that were planned for certain times, as the options that would give them.
    pub faults: Vec<String>,
    /// How many rounds a randomised algorithm took.
    pub rounds: Option<u64>,
    /// The messages that were sent.
    pub messages: Messages,
    /// Each proven bound that the run was held to.
    pub bounds: Vec<BoundCheck>,
    /// How long it took.
    pub time: Time,
    /// The spanning tree, if one was promised.
    pub tree: Option<Tree>,
    /// The name that each node took, by index.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub names: Option<Vec<Option<NodeName>>>,
    /// The input of each node, by index, if they have any.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<Value>,
    /// The last output of each node, by index, if any gave one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outputs: Option<Vec<Option<Value>>>,
    /// How many requests for resources were served, where nodes make any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub meals: Option<u64>,
    /// How long those requests waited.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waits: Option<Waits>,
    /// On the virtual clock, a digest of the trace in hexadecimal.
    pub trace_hash: Option<String>,
}

impl Report {
    /// Whether the run kept every promise and bound.
    pub fn is_ok(&self) -> bool {
        self.verdict == Verdict::Ok
    }

    /// Fails the run for a `flaw` that the collector cannot see.
    #[doc(hidden)]
    pub fn condemn(&mut self, flaw: Flaw) {
        (self.verdict, self.verified) = (Verdict::Violated, Vec::new());
        self.violations.insert(0, flaw.words);
        self.causes.insert(0, flaw.cause);
    }

    /// The sentences that go with the verdict: what was verified, or else what went wrong.
    pub fn reasons(&self) -> &[String] {
        if self.is_ok() { &self.verified } else { &self.violations }
    }
}

/// How a run turned out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Verdict {
    /// Every promise and bound was kept.
    Ok,
    /// One was broken, or a handler panicked.
    Violated,
    /// The network fell silent, or an endless run was stopped, before every node had done its part.
    Stalled,
    /// It was still busy when its budget or its time ran out, or had too many messages on their way.
    OutOfBudget,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The messages of a run, announcements included.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Messages {
    /// How many were sent.
    pub total: u64,
    /// The most that there may be.
    pub bound: Option<u128>,
    /// Their bytes as JSON without blanks, if a program sent them from a seed.
    pub bytes: Option<u64>,
    /// How many of each kind.
    pub by_kind: BTreeMap<&'static str, u64>,
    /// How many at each node, in node order.
    pub by_node: Vec<NodeTraffic>,
    /// The node that sent the most, as a sentence names it, and how many.
    #[serde(skip)]
    pub busiest: Option<(String, u64)>,
}

impl Messages {
    /// How many messages of `kind` were sent.
    pub fn of_kind(&self, kind: &str) -> u64 {
        self.by_kind.get(kind).copied().unwrap_or(0)
    }
}

/// The messages of one node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct NodeTraffic {
    /// The node.
    pub node: u64,
    /// How many it sent.
    pub sent: u64,
    /// How many it received.
    pub received: u64,
}

/// A measured quantity beside its proven limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct BoundCheck {
    /// What was measured.
    #[serde(serialize_with = "as_text")]
    pub quantity: Quantity,
    /// Its value in this run.
    pub value: u128,
    /// The least that it may be. A run that was cut short is not held to this.
    pub least: u128,
    /// The most that it may be.
    pub most: u128,
    /// Whether it kept to them.
    pub held: bool,
}

impl fmt::Display for BoundCheck {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bound = self.quantity.between(self.least, self.most);
        write!(f, "{}: {}, where the bound is {bound}", self.quantity, self.value)
    }
}

fn as_text<S: Serializer>(value: &impl fmt::Display, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(value)
}

/// How long a run took.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Time {
    /// Milliseconds on the virtual clock.
    pub virtual_ms: Option<f64>,
    /// Ticks on a synchronous network.
    pub ticks: Option<u128>,
    /// Whether the run was stopped at the time set for its end, rather than ending by itself.
    pub stopped: bool,
    /// Milliseconds on this machine.
    pub wall_ms: f64,
}

/// The links from nodes to their parents.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Tree {
    /// The two nodes of each link.
    pub edges: Vec<[u64; 2]>,
    /// The sum of their weights.
    pub weight: f64,
}

/// The waits from hunger to meal, by the run's clock.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Waits {
    /// Their mean, in milliseconds.
    pub mean_ms: f64,
    /// The longest.
    pub max_ms: f64,
    /// The most meals that one neighbour began during one wait, where a limit on that is promised.
    pub overtaken: Option<u32>,
}

/// The name that an anonymous node took.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum NodeName {
    /// A number.
    Number(u64),
    /// The numbers of the ports that lead to it from the root.
    Path(Vec<usize>),
}

impl From<&Name> for NodeName {
    fn from(name: &Name) -> Self {
        match name {
            Name::Number(number) => Self::Number(*number),
            Name::Path(ports) => Self::Path(ports.iter().map(|port| port.index()).collect()),
        }
    }
}

impl fmt::Display for NodeName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Path(ports) => write!(f, "{ports:?}"),
        }
    }
}
