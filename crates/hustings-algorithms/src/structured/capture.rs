//! The algorithm `capture`.

use hustings_core::{
    Algorithm, Bound, Context, Facts, Family, Gist, NodeId, Port, Promise, Protocol, Quantity,
    Shape, Size, Spec, Winner,
};

use super::contest::{self, Contest, capture_cost};
use crate::words;

/// Capture, after Humblet, and Afek and Gafni: take nodes one by one until they are a majority.
///
/// **Assumes** a complete graph with distinct ids and known n. Ports may be in any order.
///
/// **Idea.** A candidate's strength in the [contest](crate::structured#the-contest) is the number of nodes that it holds. Two
/// majorities would overlap, so the first to hold one leads. It need not have the highest id.
///
/// **Cost.** At most n/s candidates ever hold s nodes, so the claims add up to a harmonic sum:
/// at most 4n H(n/2) messages, on a graph that has n(n-1)/2 links.
///
/// ```
/// use hustings::{Run, algorithms::Capture};
///
/// let report = Run::new(Capture).topology("complete:200".parse()?).inline()?;
/// assert!(report.is_ok());
/// assert!(report.messages.total < report.edges as u64 / 4);
/// # Ok::<(), hustings::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Capture;

/// What its nodes send.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Message {
    /// A move in the contest.
    Contest(contest::Message),
    /// The result.
    Elected(NodeId),
    /// The result, to be passed on to the leader's own side of a bipartite graph.
    Relay(NodeId),
}

impl hustings_core::Message for Message {
    fn kind(&self) -> &'static str {
        match self {
            Self::Contest(message) => message.kind(),
            Self::Elected(_) | Self::Relay(_) => "announce",
        }
    }

    fn gist(&self) -> Option<Gist> {
        match *self {
            Self::Elected(id) | Self::Relay(id) => Some(Gist::Id(id)),
            Self::Contest(ref message) => message.gist(),
        }
    }
}

/// One of its nodes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    id: NodeId,
    n: usize,
    /// Gone once the result is known.
    contest: Option<Contest>,
}

impl Node {
    fn capture(&mut self, cx: &mut Context<'_, Message>) {
        let Some(contest) = &mut self.contest else { return };
        if cx.nest(Message::Contest, |cx| contest.capture(self.id, self.n / 2, cx)) {
            cx.say(|_| "holds a majority");
            self.decide(self.id, cx);
            // On a bipartite graph the leader has no links to its own side.
            let relay = (cx.degree() + 1 < self.n).then_some(Port::new(0));
            cx.send_each(relay, Message::Relay(self.id));
            cx.send_except(relay, Message::Elected(self.id));
        }
    }

    fn decide(&mut self, leader: NodeId, cx: &mut Context<'_, Message>) {
        self.contest = None;
        words::learns(leader, cx);
        cx.decide(leader);
    }
}

impl Protocol for Node {
    type Message = Message;

    fn start(&mut self, cx: &mut Context<'_, Message>) {
        self.capture(cx);
    }

    fn receive(&mut self, port: Port, message: Message, cx: &mut Context<'_, Message>) {
        let Some(contest) = &mut self.contest else { return words::too_late(cx) };
        match message {
            Message::Contest(message) => {
                if cx.nest(Message::Contest, |cx| contest.receive(port, message, cx)) {
                    self.capture(cx);
                }
            }
            Message::Elected(leader) => self.decide(leader, cx),
            Message::Relay(leader) => {
                self.decide(leader, cx);
                cx.send_except(port, Message::Elected(leader));
            }
        }
    }
}

impl Algorithm for Capture {
    type Knows = (NodeId, Size);
    type Node = Node;

    fn spec(&self) -> Spec {
        Spec::new("capture")
            .family(Family::Structured)
            .summary("Candidates capture nodes one by one, until one holds a majority")
            .example("complete:16")
            .shape(Shape::Complete)
            .promise(Promise::Leader(Winner::AnyInitiator))
            .messages("4n H(n/2) + n - 1")
            .time("3n + 1")
    }

    fn node(&self, (id, Size(n)): Self::Knows) -> Node {
        Node { id, n, contest: Some(Contest::default()) }
    }

    fn bounds(&self, facts: &Facts) -> Vec<Bound> {
        bounds(facts, 1)
    }
}

/// The bounds of a capture whose announcement travels so many `hops`.
pub(super) fn bounds(&Facts { n, k, .. }: &Facts, hops: u64) -> Vec<Bound> {
    let goal = n / 2;
    vec![
        Quantity::Messages.between(2 * goal + n - 1, capture_cost(n, k, goal) + n - 1),
        Quantity::Kind("announce").exactly(n - 1),
        Quantity::TimeFromLastStart.at_most(6 * goal + hops),
    ]
}
