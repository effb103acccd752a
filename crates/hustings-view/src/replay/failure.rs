//! Finding the step at which a run went wrong, and the nodes that it concerns.

use std::collections::HashMap;

use hustings_core::{NodeId, Quantity, Spec, Ticks};
use hustings_metrics::{Cause, Judge, Report, Standing, Verdict};
use hustings_topology::Network;
use serde::Serialize;

use super::faults::Fault;
use super::journal::Journal;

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
    pub(super) is_right_with_faults_before: &'a dyn Fn(Ticks) -> Option<bool>,
}

impl Case<'_> {
    /// The step to open the page at. Whatever is said of it has been seen or tried, and is no guess.
    pub(super) fn failure(&self, cycle_from: Option<usize>, faults: &[Fault]) -> Option<Failure> {
        let last = self.journal.steps.len().checked_sub(1)?;
        let verdict = self.report.violations.first()?;
        let at_end = || self.at(last, &format!("the run ends here: {verdict}"));
        if matches!(self.report.causes[0], Cause::Panic | Cause::Breach(_)) {
            return Some(at_end());
        }
        let failure = self
            .breach()
            .or_else(|| Some(self.at(cycle_from?.min(last), verdict)))
            .or_else(|| self.excess())
            // An endless algorithm is meant to get over its faults, so what it then does says more.
            .or_else(|| self.spec.endless.and_then(|_| self.lasting()))
            .or_else(|| self.fatal(faults))
            .or_else(|| self.lasting())
            .or_else(|| {
                let why = format!("here links first fail to keep order, and in the end {verdict}");
                Some(self.at(self.overtaking().filter(|_| self.spec.fifo)?, &why))
            });
        Some(failure.unwrap_or_else(at_end))
    }

    /// A failure that concerns the nodes that are named in `why`.
    fn at(&self, step: usize, why: &str) -> Failure {
        let mut letters = why.chars();
        let capital = letters.next().into_iter().flat_map(char::to_uppercase);
        Failure { step, why: capital.chain(letters).collect(), nodes: self.named_in(why) }
    }

    /// Shows `look` how the nodes stand after each step that changes that, until it finds something.
    fn follow<T>(&self, mut look: impl FnMut(usize, &[Standing]) -> Option<T>) -> Option<T> {
        let mut standings = vec![Standing::default(); self.network.nodes()];
        let steps = self.journal.steps.iter().enumerate();
        steps.filter(|(_, step)| !step.evidence.is_empty()).find_map(|(index, step)| {
            step.evidence.iter().for_each(|what| standings[step.node].note(what, self.spec));
            look(index, &standings)
        })
    }

    /// The first step after which the judge objects as it does in the end, or else at all.
    fn breach(&self) -> Option<Failure> {
        if self.report.verdict != Verdict::Violated {
            return None;
        }
        let judge = Judge::new(self.network, self.spec);
        let mut first = None;
        let alike = self.follow(|step, standings| {
            judge.midway(standings).violations.into_iter().find_map(|violation| {
                first.get_or_insert_with(|| self.at(step, &violation.words));
                self.report
                    .causes
                    .contains(&violation.cause)
                    .then(|| self.at(step, &violation.words))
            })
        });
        alike.or(first)
    }

    /// The step from which what is wrong in the end stays wrong, unless it was never right.
    fn lasting(&self) -> Option<Failure> {
        // A program that judges is to hear of an end only once.
        let mut spec = self.spec.clone();
        spec.judge = None;
        let judge = Judge::new(self.network, &spec);
        let (mut was_right, mut since) = (false, None);
        self.follow(|step, standings| {
            let findings = judge.at_rest(standings);
            let mut flaws = findings.violations.into_iter().chain(findings.stalls);
            match flaws.find(|flaw| flaw.cause == self.report.causes[0]) {
                Some(flaw) if was_right => _ = since.get_or_insert((step, flaw.words)),
                Some(_) => {}
                None => (was_right, since) = (true, None),
            }
            None::<()>
        });
        since.map(|(step, words)| self.at(step, &format!("from here to the end: {words}")))
    }

    /// The faults of the moment that turns a right run into one that fails, found by bisection.
    fn fatal(&self, faults: &[Fault]) -> Option<Failure> {
        let verdict = &self.report.violations[0];
        let moments: Vec<&[Fault]> = faults.chunk_by(|a, b| a.time == b.time).collect();
        let is_right = |moment: &&[Fault]| (self.is_right_with_faults_before)(moment[0].time);
        let (moment, finding) = match is_right(moments.first()?) {
            Some(true) => {
                let moment = moments[moments[1..].partition_point(|it| is_right(it) == Some(true))];
                (moment, "Without that and any later fault, the run would be right")
            }
            None if faults.len() == 1 => (faults, "That is the run's only fault"),
            _ => return None,
        };
        let what = match moment {
            [fault] => fault.words.clone(),
            [a, b] => format!("{} and {}", a.words, b.words),
            _ => format!("{} faults come at once", moment.len()),
        };
        let mut nodes: Vec<usize> = moment.iter().flat_map(|it| it.nodes.iter().copied()).collect();
        nodes.sort_unstable();
        nodes.dedup();
        let step = moment.iter().map(|fault| fault.step).max()?;
        Some(Failure {
            nodes,
            ..self.at(step, &format!("here {what}. {finding}. In the end: {verdict}"))
        })
    }

    /// The step that sent one message more than a bound allows.
    fn excess(&self) -> Option<Failure> {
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
            Some(self.at(messages.nth(check.most.try_into().ok()?)?.sent, &check.to_string()))
        })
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
