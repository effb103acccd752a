//! What a page says of a run of any size: the report, without its entries for each node.

use hustings_core::{NodeId, Quantity, Spec};
use hustings_metrics::{BoundCheck, Cause, Report, Time};
use hustings_topology::Network;
use serde::Serialize;

#[derive(Serialize)]
pub(super) struct Summary<'a> {
    algorithm: &'a str,
    idea: String,
    /// What a reader must know where the ids are mirrored.
    caveat: Option<String>,
    formula: &'a str,
    topology: &'a str,
    seed: String,
    nodes: usize,
    edges: usize,
    initiators: usize,
    time: Time,
    verdict: String,
    reasons: &'a [String],
    pub(super) faults: Vec<String>,
    kinds: Vec<&'a str>,
    tallies: Vec<Tally<'a>>,
}

/// A figure beside its bound.
#[derive(Serialize)]
struct Tally<'a> {
    label: String,
    /// The kinds of message that it counts; `None` if it counts something else.
    kinds: Option<Vec<&'a str>>,
    value: u128,
    bound: Option<Limit>,
}

#[derive(Serialize)]
struct Limit {
    most: u128,
    held: bool,
    /// In the words of the terminal, such as `at most 12`.
    limits: String,
}

impl<'a> Summary<'a> {
    pub(super) fn new(
        spec: &'a Spec,
        report: &'a Report,
        network: &Network,
        is_program: bool,
    ) -> Self {
        let is_mirrored = network.is_mirrored();
        let is_error = |cause: &Cause| matches!(cause, Cause::Breach(kind) if kind.is_error());
        let caveat = || {
            let sum = network.wording().id(NodeId(0));
            let whose = if is_program { "words, messages and states" } else { "states" };
            format!(
                "For --elect lowest, nodes are told each id v as {sum} − v. Their own {whose} have those ids."
            )
        };
        Self {
            algorithm: spec.name,
            idea: if is_mirrored { reversed(spec.summary) } else { spec.summary.to_owned() },
            caveat: is_mirrored.then(caveat),
            formula: spec.messages,
            topology: &report.topology,
            seed: report.seed.to_string(),
            nodes: report.nodes,
            edges: report.edges,
            initiators: report.initiators,
            time: report.time,
            verdict: if report.causes.iter().any(is_error) {
                "error".to_owned()
            } else {
                report.verdict.to_string()
            },
            reasons: report.reasons(),
            faults: report.faults.clone(),
            kinds: report.messages.by_kind.keys().copied().collect(),
            tallies: tallies(report),
        }
    }
}

/// An algorithm's `idea`, for ids that are compared the other way round.
fn reversed(idea: &str) -> String {
    const OPPOSITES: [[&str; 2]; 3] =
        [["higher", "lower"], ["highest", "lowest"], ["maxima", "minima"]];
    let opposite = |word: &str| {
        let letters = word.trim_end_matches(|c: char| !c.is_alphabetic());
        let other = OPPOSITES
            .iter()
            .find_map(|pair| Some(pair[1 - pair.iter().position(|it| *it == letters)?]));
        format!("{}{}", other.unwrap_or(letters), &word[letters.len()..])
    };
    idea.split_inclusive(' ').map(opposite).collect()
}

/// The total, each kind of message, and whatever else has a bound.
fn tallies(report: &Report) -> Vec<Tally<'_>> {
    let by_kind = &report.messages.by_kind;
    let mut figures = vec![(Quantity::Messages, u128::from(report.messages.total))];
    figures.extend(by_kind.iter().map(|(&kind, &count)| (Quantity::Kind(kind), count.into())));
    for check in &report.bounds {
        if !figures.contains(&(check.quantity, check.value)) {
            figures.push((check.quantity, check.value));
        }
    }
    let tally = |(quantity, value): (Quantity, u128)| {
        let (label, kinds) = match quantity {
            Quantity::Messages => ("all".to_owned(), Some(by_kind.keys().copied().collect())),
            Quantity::Kind(kind) => (kind.to_owned(), Some(vec![kind])),
            Quantity::Kinds(kinds) => (kinds.join(" + "), Some(kinds.to_vec())),
            other => (other.to_string(), None),
        };
        // Of several bounds, one that broke matters most, and then the tightest.
        let checks = report.bounds.iter().filter(|check| check.quantity == quantity);
        let limit = |&BoundCheck { least, most, held, .. }| Limit {
            most,
            held,
            limits: quantity.between(least, most).to_string(),
        };
        Tally {
            label,
            kinds,
            value,
            bound: checks.min_by_key(|check| (check.held, check.most)).map(limit),
        }
    };
    figures.into_iter().map(tally).collect()
}
