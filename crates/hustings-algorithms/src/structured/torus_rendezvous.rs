//! The algorithm `torus-rendezvous`.

use std::collections::BTreeSet;

use hustings_core::{
    Algorithm, Bound, Context, Facts, Family, Gist, Mark, NodeId, Outcome, Port, Promise, Protocol,
    Quantity, Shape, Spec, Starters,
};

/// Two nodes of a torus find each other, and trouble few others.
///
/// **Assumes** an s by s torus whose nodes agree on the compass, and distinct ids. Exactly two
/// nodes start, at any times. Nobody knows s.
///
/// **Idea.** Each starter marks its row and its column. Its row crosses the other's column in one
/// node, which sends the news east until it arrives. No other node learns anything.
///
/// **Cost.** 4s probes. The two findings each travel from one starter's column east to the other's,
/// which makes s hops between them, or none if the starters share a column.
///
/// ```
/// use hustings::{Run, algorithms::TorusRendezvous};
///
/// let report = Run::new(TorusRendezvous).topology("torus:30".parse()?).inline()?;
/// assert!(report.is_ok());
/// assert_eq!(report.messages.of_kind("probe"), 4 * 30);
/// # Ok::<(), hustings::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct TorusRendezvous;

/// What its nodes send.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Message {
    /// A starter's id, on its way round its row or its column.
    Probe(NodeId),
    /// News of a crossing, on its way east.
    Found {
        /// The starter whose row this is.
        row: NodeId,
        /// The one whose column crosses it.
        column: NodeId,
    },
}

impl hustings_core::Message for Message {
    fn kind(&self) -> &'static str {
        match self {
            Self::Probe(_) => "probe",
            Self::Found { .. } => "found",
        }
    }

    fn gist(&self) -> Option<Gist> {
        let (Self::Probe(id) | Self::Found { column: id, .. }) = *self;
        Some(Gist::Id(id))
    }
}

/// One of its nodes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    id: NodeId,
    /// The starters that are known to share this node's row.
    row: BTreeSet<NodeId>,
    /// Those that are known to share its column.
    column: BTreeSet<NodeId>,
}

impl Node {
    /// Takes the mark of `starter`, and sends its probe `onward`.
    fn mark(&mut self, starter: NodeId, onward: Port, cx: &mut Context<'_, Message>) {
        cx.send(onward, Message::Probe(starter));
        let line = if onward == Port::EAST { "row" } else { "column" };
        cx.say(|w| format!("is in the {line} of {}, and sends the probe on", w.id(starter)));
        cx.mark(Mark::Group(Some(starter.0)));
        let is_other = |&&other: &&NodeId| other != starter;
        if onward == Port::EAST {
            self.row.insert(starter);
            self.column.iter().filter(is_other).for_each(|&other| self.found(starter, other, cx));
        } else {
            self.column.insert(starter);
            self.row.iter().filter(is_other).for_each(|&other| self.found(other, starter, cx));
        }
    }

    fn found(&self, row: NodeId, column: NodeId, cx: &mut Context<'_, Message>) {
        if row == self.id {
            cx.say(|w| format!("has found {}", w.id(column)));
            cx.report(Outcome::Met(column));
        } else {
            cx.say(|w| format!("sends news of {} east to {}", w.id(column), w.id(row)));
            cx.send(Port::EAST, Message::Found { row, column });
        }
    }
}

impl Protocol for Node {
    type Message = Message;

    fn start(&mut self, cx: &mut Context<'_, Message>) {
        // Where the starters share a row or a column, the crossings are the starters themselves.
        self.mark(self.id, Port::EAST, cx);
        self.mark(self.id, Port::SOUTH, cx);
    }

    fn receive(&mut self, port: Port, message: Message, cx: &mut Context<'_, Message>) {
        match message {
            Message::Probe(starter) if starter == self.id => cx.say(|_| "has its own probe back"),
            Message::Probe(starter) => self.mark(starter, port.opposite(), cx),
            Message::Found { row, column } => self.found(row, column, cx),
        }
    }
}

impl Algorithm for TorusRendezvous {
    type Knows = NodeId;
    type Node = Node;

    fn spec(&self) -> Spec {
        Spec::new("torus-rendezvous")
            .family(Family::Structured)
            .summary("Two starters find each other where their rows and columns cross")
            .example("torus:4")
            .shape(Shape::Torus)
            .starters(Starters::Exactly(2))
            .starts_when_reached()
            .promise(Promise::Rendezvous)
            .messages("5 sqrt(n)")
            .time("2 sqrt(n) - 2")
    }

    fn node(&self, id: NodeId) -> Node {
        Node { id, row: BTreeSet::new(), column: BTreeSet::new() }
    }

    fn bounds(&self, facts: &Facts) -> Vec<Bound> {
        let side = facts.n.isqrt();
        vec![
            Quantity::Messages.between(4 * side, 5 * side),
            Quantity::TimeFromLastStart.at_most(2 * side - 2),
        ]
    }
}
