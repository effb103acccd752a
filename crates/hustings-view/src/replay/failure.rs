//! Finding the step at which a run went wrong, and the nodes that it concerns.

use std::collections::HashMap;

use hustings_core::{NodeId, Quantity, Spec};
use hustings_metrics::{self as metrics, Judge, Report, Standing, Verdict};
use hustings_topology::Network;
use serde::Serialize;

use super::journal::Journal;
use super::look::Cause;
use super::{Circumstances, Partition};

#[derive(Serialize)]
pub(super) struct Failure {
    step: usize,
    /// A sentence for that step, without its full stop.
    why: String,
    nodes: Vec<usize>,
}

/// A run that has failed.
pub(super) struct Case<'a> {
    pub(super) spec: &'a Spec,
    pub(super) network: &'a Network,
    pub(super) journal: &'a Journal,
    pub(super) report: &'a Report,
    pub(super) circumstances: &'a Circumstances,
}

impl Case<'_> {
    /// The step that broke a promise. Where none did by itself, the likeliest cause.
    pub(super) fn failure(&self) -> Option<Failure> {
        let last = self.journal.steps.len().checked_sub(1)?;
        let verdict = self.report.violations.first()?;
        let after =
            |(step, event): (usize, &str)| (step, format!("{event}, and in the end {verdict}"));
        let is_cut_short = self.report.verdict == Verdict::OutOfBudget
            || matches!(self.report.causes[0], metrics::Cause::Panic | metrics::Cause::Breach(_));
        let (step, why) = self
            .breach()
            .or_else(|| Some((self.circumstances.cycle_from?.min(last), verdict.clone())))
            .or_else(|| self.excess())
            .or_else(|| self.fault().filter(|_| !is_cut_short).map(after))
            .unwrap_or_else(|| (last, format!("the run ends here: {verdict}")));
        let mut nodes = self.named_in(&why);
        if nodes.is_empty() || self.journal.steps[step].cause == Cause::Crash {
            nodes.push(self.journal.steps[step].node);
        }
        let mut letters = why.chars();
        let why = letters.next()?.to_uppercase().chain(letters).collect();
        Some(Failure { step, why, nodes })
    }

    /// The first step after which the judge objects as it does in the end, or else at all.
    fn breach(&self) -> Option<(usize, String)> {
        if self.report.verdict != Verdict::Violated {
            return None;
        }
        let judge = Judge::new(self.network, self.spec);
        let mut standings = vec![Standing::default(); self.network.nodes()];
        let mut first = None;
        for (index, step) in
            self.journal.steps.iter().enumerate().filter(|(_, step)| !step.evidence.is_empty())
        {
            step.evidence.iter().for_each(|what| standings[step.node].note(what, self.spec));
            for violation in judge.midway(&standings).violations {
                if self.report.causes.contains(&violation.cause) {
                    return Some((index, violation.words));
                }
                first.get_or_insert((index, violation.words));
            }
        }
        first
    }

    /// The step that sent one message more than a bound allows.
    fn excess(&self) -> Option<(usize, String)> {
        self.report.bounds.iter().filter(|check| !check.held).find_map(|check| {
            let counts = |kind| match check.quantity {
                Quantity::Messages => true,
                Quantity::Kind(own) => own == kind,
                Quantity::Kinds(own) => own.contains(&kind),
                _ => false,
            };
            let mut messages = self
                .journal
                .messages
                .iter()
                .filter(|message| !message.copy && counts(message.kind));
            Some((messages.nth(check.most.try_into().ok()?)?.sent, check.to_string()))
        })
    }

    /// The first fault. An endless algorithm is not troubled by a crash that a restart has mended.
    fn fault(&self) -> Option<(usize, &'static str)> {
        let Journal { steps, messages, .. } = self.journal;
        let mut crashes = HashMap::new();
        for (index, step) in steps.iter().enumerate() {
            match step.cause {
                Cause::Crash => _ = crashes.entry(step.node).or_insert(index),
                Cause::Restart if self.spec.endless.is_some() => _ = crashes.remove(&step.node),
                _ => {}
            }
        }
        let crash = crashes.into_values().min().map(|step| (step, "a node crashes here"));
        let begins = |cut: &Partition| steps.iter().position(|step| step.time >= cut.span.start);
        let partition = self.circumstances.partitions.iter().filter_map(begins).min();
        let spoilt = messages.iter().find(|message| message.lost || message.copy).map(|message| {
            (
                message.sent,
                if message.lost {
                    "a message is lost here"
                } else {
                    "a message is duplicated here"
                },
            )
        });
        let overtaking = self.overtaking().filter(|_| self.spec.fifo);
        let faults = [
            partition.map(|step| (step, "the network has just been cut in two")),
            crash,
            spoilt,
            overtaking.map(|step| (step, "a message overtakes another here")),
        ];
        faults.into_iter().flatten().min_by_key(|&(step, _)| step)
    }

    /// The first step that takes a message ahead of an earlier one on its link.
    fn overtaking(&self) -> Option<usize> {
        let Journal { steps, messages, .. } = self.journal;
        let mut arrivals = vec![usize::MAX; messages.len()];
        for (index, step) in steps.iter().enumerate() {
            if let Some(message) = step.message {
                arrivals[message] = index;
            }
        }
        let mut slowest = HashMap::new();
        let sound =
            messages.iter().zip(arrivals).filter(|(message, _)| !message.lost && !message.copy);
        let early = sound.filter(|&(message, arrival)| {
            let slowest = slowest.entry((steps[message.sent].node, message.port)).or_insert(0);
            *slowest = arrival.max(*slowest);
            arrival < *slowest
        });
        early.map(|(_, arrival)| arrival).min()
    }

    /// The nodes that a sentence lists, as in `nodes 1, 2 and 3`, unless it ends by counting others.
    fn named_in(&self, sentence: &str) -> Vec<usize> {
        let mut nodes = Vec::new();
        for (at, word) in sentence.match_indices("node") {
            let mut rest = sentence[at + word.len()..].trim_start_matches('s').trim_start();
            while let Some(node) = self.named_first(rest) {
                let after = rest.strip_prefix(&self.network.name(node)).unwrap_or_default();
                nodes.push(node);
                rest = after
                    .strip_prefix(", ")
                    .or_else(|| after.strip_prefix(" and "))
                    .unwrap_or_default();
                if rest.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with(" more") {
                    return Vec::new();
                }
            }
        }
        nodes
    }

    fn named_first(&self, text: &str) -> Option<usize> {
        let id = NodeId(text.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?);
        self.network.ids().iter().position(|&own| own == id)
    }
}
