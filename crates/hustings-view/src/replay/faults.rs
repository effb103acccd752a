//! The faults of a run, each with its step and its words.

use hustings_core::{Outage, Spec, Ticks, Timing};
use hustings_topology::Network;
use serde::Serialize;

use super::Span;
use super::journal::{Journal, Message};
use super::look::Cause;

/// An [`Outage`], as the page draws it.
#[derive(Serialize)]
pub(super) struct ShownOutage {
    kind: &'static str,
    nodes: Vec<usize>,
    /// Its first step, and the first after it.
    first: usize,
    after: usize,
    /// When it begins and ends, if that is known. In digits, as JavaScript would round them.
    times: Option<[String; 2]>,
    words: String,
}

/// The beginning of one fault.
pub(super) struct Fault {
    pub(super) time: Ticks,
    pub(super) step: usize,
    /// Those that it befalls.
    pub(super) nodes: Vec<usize>,
    /// What happens, as a phrase.
    pub(super) words: String,
    /// When, for the list of faults. Those of single messages are only counted there.
    when: Option<String>,
}

pub(super) struct Faults<'a> {
    pub(super) spec: &'a Spec,
    pub(super) network: &'a Network,
    pub(super) journal: &'a Journal,
    pub(super) outages: &'a [(Outage, Span)],
}

impl Faults<'_> {
    pub(super) fn shown_outages(&self) -> Vec<ShownOutage> {
        let shown = |(outage, span): &(Outage, Span)| {
            let (kind, nodes, words) = self.describe(outage);
            let ([first, after], times) = match span {
                Span::Steps(steps) => ([steps.start, steps.end], None),
                Span::Times(times) => {
                    let ends = [times.start, times.end];
                    (ends.map(|time| self.step_at(time)), Some(ends.map(|it| it.0.to_string())))
                }
            };
            ShownOutage { kind, nodes, first, after, times, words }
        };
        self.outages.iter().map(shown).collect()
    }

    /// All that went wrong, by time. Of one moment, those of single messages come last.
    pub(super) fn all(&self) -> Vec<Fault> {
        let Journal { steps, messages, .. } = self.journal;
        let mut faults: Vec<Fault> = (self.outages.iter())
            .filter_map(|(outage, span)| self.of_outage(outage, span))
            .chain((0..steps.len()).filter_map(|step| self.of_node(step)))
            .chain(messages.iter().filter_map(|message| self.of_message(message)))
            .collect();
        faults.sort_by_key(|fault| fault.time);
        faults
    }

    /// The list under the heading.
    pub(super) fn phrases(&self) -> Vec<String> {
        let timed = self.all().into_iter();
        let timed = timed.filter_map(|fault| Some(format!("{} {}", fault.words, fault.when?)));
        let counted = |verb, such: fn(&&Message) -> bool| match self
            .journal
            .messages
            .iter()
            .filter(such)
            .count()
        {
            0 => None,
            1 => Some(format!("1 message is {verb}")),
            count => Some(format!("{count} messages are {verb}")),
        };
        timed
            .chain(counted("lost", |it| it.lost))
            .chain(counted("duplicated", |it| it.copy))
            .collect()
    }

    fn of_outage(&self, outage: &Outage, span: &Span) -> Option<Fault> {
        let steps = &self.journal.steps;
        let (time, step, when) = match span {
            Span::Times(times) => {
                let when = format!("from {} to {}", self.time(times.start), self.time(times.end));
                (times.start, self.step_at(times.start).min(steps.len().checked_sub(1)?), when)
            }
            Span::Steps(own) => {
                let end = if own.end < steps.len() {
                    format!("to step {}", own.end)
                } else {
                    "on".into()
                };
                (
                    steps.get(own.start)?.time,
                    own.start,
                    format!("from step {} {end}", own.start + 1),
                )
            }
        };
        let (_, nodes, words) = self.describe(outage);
        Some(Fault { time, step, nodes, words, when: Some(when) })
    }

    fn of_node(&self, step: usize) -> Option<Fault> {
        let (taken, later) = self.journal.steps[step..].split_first()?;
        let next = |cause| {
            let next = later.iter().find(|it| it.node == taken.node && it.cause == cause);
            next.map(|it| self.time(it.time))
        };
        let (verb, when) = match taken.cause {
            Cause::Crash => {
                let restart = next(Cause::Restart).map(|time| format!(" and restarts at {time}"));
                ("crashes", format!("at {}{}", self.time(taken.time), restart.unwrap_or_default()))
            }
            Cause::Pause => {
                let end = next(Cause::Resume).map_or("on".to_owned(), |time| format!("to {time}"));
                ("is paused", format!("from {} {end}", self.time(taken.time)))
            }
            _ => return None,
        };
        let words = format!("node {} {verb}", self.network.name(taken.node));
        Some(Fault { time: taken.time, step, nodes: vec![taken.node], words, when: Some(when) })
    }

    fn of_message(&self, message: &Message) -> Option<Fault> {
        let verb = message.lost.then_some("lost").or(message.copy.then_some("duplicated"))?;
        let sent = &self.journal.steps[message.sent];
        let nodes = [sent.node, self.network.far_ends(sent.node).get(message.port)?.node()];
        let [from, to] = nodes.map(|node| self.network.name(node));
        let words = format!("a message from node {from} to node {to} is {verb}");
        Some(Fault { time: sent.time, step: message.sent, nodes: nodes.into(), words, when: None })
    }

    /// Its kind, its nodes and a phrase.
    fn describe(&self, outage: &Outage) -> (&'static str, Vec<usize>, String) {
        let name = |node: &usize| self.network.name(*node);
        match outage {
            Outage::Partition(side) => {
                let noun = if side.len() == 1 { "node" } else { "nodes" };
                let names = side.iter().map(name).collect::<Vec<_>>().join(", ");
                ("partition", side.clone(), format!("a partition cuts off {noun} {names}"))
            }
            Outage::Cut(ends @ [from, to]) => {
                let words = format!("nothing passes from node {} to node {}", name(from), name(to));
                ("cut", ends.into(), words)
            }
            Outage::Pause(node) => ("pause", vec![*node], format!("node {} is paused", name(node))),
            Outage::Slow => ("slow", Vec::new(), "messages are held up".to_owned()),
        }
    }

    /// The first step at or after `time`.
    fn step_at(&self, time: Ticks) -> usize {
        self.journal.steps.partition_point(|step| step.time < time)
    }

    fn time(&self, Ticks(time): Ticks) -> String {
        match self.spec.timing {
            Timing::Synchronous => format!("tick {time}"),
            _ => format!("{} ms", time as f64 / 1e6),
        }
    }
}
