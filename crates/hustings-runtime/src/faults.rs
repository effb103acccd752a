//! What goes wrong in a run, and when.

use std::ops::Range;

use hustings_core::Ticks;

/// The faults of one run. Nodes are named by index.
#[derive(Clone, Debug, Default)]
pub struct Faults {
    /// When what befalls which node. Those of one moment happen in this order.
    pub nodes: Vec<(Ticks, usize, NodeFault)>,
    /// The cuts through the network.
    pub partitions: Vec<Partition>,
    /// The spans in which no message passes from the first of two nodes to the second.
    pub cuts: Vec<(Range<Ticks>, [usize; 2])>,
    /// The chance that a message is lost.
    pub loss: f64,
    /// The spans in which messages are lost with a higher chance.
    pub lossy_spans: Vec<(Range<Ticks>, f64)>,
    /// The chance that a message arrives twice.
    pub duplicate: f64,
    /// The spans in which messages arrive twice with a higher chance.
    pub duplicating_spans: Vec<(Range<Ticks>, f64)>,
    /// The spans in which messages are held up, and by how many nanoseconds at most.
    pub slow_spans: Vec<(Range<Ticks>, u64)>,
}

/// What can befall a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeFault {
    /// It stops, and keeps only what it has stored.
    Crash,
    /// It comes back.
    Restart,
    /// It takes no step for now.
    Pause,
    /// It goes on.
    Resume,
}

/// A cut between some nodes and the rest.
#[derive(Clone, Debug)]
pub struct Partition {
    /// The nodes on one side, in order.
    pub side: Vec<usize>,
    /// How long it lasts.
    pub span: Range<Ticks>,
}

impl Faults {
    pub(crate) fn spares_messages(&self) -> bool {
        let by_chance = self.loss > 0.0 || self.duplicate > 0.0;
        let spans = self.lossy_spans.len() + self.duplicating_spans.len() + self.slow_spans.len();
        !by_chance && self.partitions.is_empty() && self.cuts.is_empty() && spans == 0
    }

    /// The chance that a message that is sent `now` is lost.
    pub(crate) fn loss_at(&self, now: Ticks) -> f64 {
        chance_at(now, self.loss, &self.lossy_spans)
    }

    /// The chance that it arrives twice.
    pub(crate) fn duplicate_at(&self, now: Ticks) -> f64 {
        chance_at(now, self.duplicate, &self.duplicating_spans)
    }

    /// The longest that it may be held up. That is never beyond the end of the span.
    pub(crate) fn hold_up_at(&self, now: Ticks) -> Option<u64> {
        let spans = self.slow_spans.iter().filter(|(span, _)| span.contains(&now));
        spans.map(|(span, most)| (span.end.0 - now.0).min((*most).into()) as u64).max()
    }

    /// The same faults, but that those which are under way at `end` never end.
    pub fn lasting_from(&self, end: Ticks) -> Self {
        let mut faults = self.clone();
        faults.nodes.retain(|&(time, _, fault)| time < end || fault != NodeFault::Resume);
        let spans = (faults.partitions.iter_mut().map(|partition| &mut partition.span))
            .chain(faults.cuts.iter_mut().map(|(span, _)| span))
            .chain(faults.lossy_spans.iter_mut().map(|(span, _)| span))
            .chain(faults.duplicating_spans.iter_mut().map(|(span, _)| span))
            .chain(faults.slow_spans.iter_mut().map(|(span, _)| span));
        spans.filter(|span| span.end >= end).for_each(|span| span.end = Ticks::HORIZON);
        faults
    }

    /// Only those faults that begin before `time`. A run goes as it does with them all, until then
    /// or until it sends a message that a later partition or cut would meet.
    pub fn before(&self, time: Ticks) -> Self {
        let mut faults = self.clone();
        // A restart or a resumption of a node that is up has no effect.
        faults.nodes.retain(|&(at, _, fault)| {
            at < time || matches!(fault, NodeFault::Restart | NodeFault::Resume)
        });
        faults.partitions.retain(|partition| partition.span.start < time);
        faults.cuts.retain(|(span, _)| span.start < time);
        faults.slow_spans.retain(|(span, _)| span.start < time);
        for (always, spans) in [
            (&mut faults.loss, &mut faults.lossy_spans),
            (&mut faults.duplicate, &mut faults.duplicating_spans),
        ] {
            spans.push((Ticks(0)..time, std::mem::take(always)));
            spans.iter_mut().for_each(|(span, _)| span.end = span.end.min(time));
        }
        faults
    }

    /// Whether the way from one of these nodes to the other is cut at any time from when a message
    /// `left` to its `arrival`.
    pub(crate) fn cuts(&self, ends: [usize; 2], left: Ticks, arrival: Ticks) -> bool {
        let meets = |span: &Range<Ticks>| left < span.end && span.start <= arrival;
        self.cuts.iter().any(|(span, cut)| *cut == ends && meets(span))
            || self.partitions.iter().any(|Partition { side, span }| {
                let is_inside = |node| side.binary_search(node).is_ok();
                meets(span) && is_inside(&ends[0]) != is_inside(&ends[1])
            })
    }

    /// The nodes that restart, and so must keep their first state.
    pub(crate) fn restarting(&self) -> impl Iterator<Item = usize> {
        self.nodes.iter().filter(|fault| fault.2 == NodeFault::Restart).map(|fault| fault.1)
    }
}

fn chance_at(now: Ticks, always: f64, spans: &[(Range<Ticks>, f64)]) -> f64 {
    let spans = spans.iter().filter(|(span, _)| span.contains(&now));
    spans.fold(always, |chance, &(_, other)| chance.max(other))
}
