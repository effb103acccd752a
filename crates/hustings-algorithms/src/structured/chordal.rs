//! Linear elections on a complete graph with a sense of direction, after Singh.
//!
//! **Assumes** that the nodes lie on a ring, that each knows which port leads how far along it, and
//! that ids are distinct and n is known. Any n will do.
//!
//! **Idea.** Fix a stride w. A candidate's *block* is the w - 1 nodes after it, and its *comb* is
//! every w-th node from it on. Any comb meets any other candidate or its block, so whoever holds
//! both in the [`contest`] leads. Few may try: a candidate must first grow an arc of w nodes, by
//! annexing the arc that follows its own, and at most n/w succeed.
//!
//! [`ChordalSqrt`] takes w = √n and claims block and comb at once. [`ChordalLog`] takes w = log n
//! and claims the block, then the comb in rounds that double, each of which thins out the field.
//!
//! Every node also wakes two others, once. That only keeps further candidates from starting, which
//! could otherwise go on for a time of about n.
//!
//! **Cost.** 2n messages to wake, 4n to annex, 8n to claim, and n - 1 to announce.
//!
//! ```
//! use hustings::{Run, algorithms::ChordalLog};
//!
//! let report = Run::new(ChordalLog).topology("chordal:101".parse()?).inline()?;
//! assert!(report.is_ok());
//! assert!(report.messages.total < 15 * 101);
//! # Ok::<(), hustings::Error>(())
//! ```

use hustings_core::{
    Algorithm, Bound, Context, Facts, Family, NodeId, Port, Promise, Protocol, Quantity, Shape,
    Size, Spec, Winner, mix,
};

use super::contest::{self, Contest, Strength};

/// The [chordal election](self) that takes a time of about √n.
#[derive(Clone, Copy, Debug, Default)]
pub struct ChordalSqrt;

/// The [chordal election](self) that takes a time of about log n after the last start.
#[derive(Clone, Copy, Debug, Default)]
pub struct ChordalLog;

/// What their nodes send.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[doc(hidden)]
pub enum Message {
    /// It is too late to start.
    Wake,
    /// From a candidate, to the node just past its arc.
    Annex(Strength),
    /// That node gives way, with an arc of this length.
    Ceded(usize),
    /// A move in the contest for blocks and combs.
    Contest(contest::Message),
    /// The result.
    Elected(NodeId),
}

impl hustings_core::Message for Message {
    fn kind(&self) -> &'static str {
        match self {
            Self::Wake => "wake",
            Self::Annex(_) => "annex",
            Self::Ceded(_) => "ceded",
            Self::Contest(message) => message.kind(),
            Self::Elected(_) => "announce",
        }
    }
}

/// Where the two elections differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Pace {
    Sqrt,
    Log,
}

impl Pace {
    fn stride(self, n: usize) -> usize {
        match self {
            Self::Sqrt => ceil_sqrt(n),
            Self::Log => n.next_power_of_two().ilog2().max(1) as usize,
        }
    }

    /// The ports to claim in `round`, or `None` after the last.
    fn round(self, n: usize, round: usize) -> Option<Vec<Port>> {
        let stride = self.stride(n);
        let block = (1..stride).map(ahead);
        let comb = |from, to: usize| (from..to.min(n)).step_by(stride).map(ahead);
        match (self, round) {
            (Self::Sqrt, 0) => Some(block.chain(comb(stride, n)).collect()),
            (Self::Sqrt, _) => None,
            (Self::Log, 0) => Some(block.collect()),
            (Self::Log, _) => {
                let from = stride << (round - 1);
                (from < n).then(|| comb(from, 2 * from).collect())
            }
        }
    }

    /// How far ahead the second node to wake lies. The first is the next one.
    fn wake_distance(self, n: usize, id: NodeId) -> usize {
        match self {
            Self::Sqrt => self.stride(n),
            // The hash stands in for a random link, and leaves the machine deterministic.
            Self::Log => 1 + mix(id.0).checked_rem(n as u64 - 1).unwrap_or(0) as usize,
        }
    }
}

/// The port to the node that lies `distance` ahead on the ring.
fn ahead(distance: usize) -> Port {
    Port::new(distance - 1)
}

fn ceil_sqrt(n: usize) -> usize {
    (n - 1).isqrt() + 1
}

/// One of their nodes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[doc(hidden)]
pub struct Node {
    id: NodeId,
    n: usize,
    pace: Pace,
    awake: bool,
    /// A rank below the stride is the length of this node's arc. From there on, ranks count rounds.
    /// Gone once the result is known.
    contest: Option<Contest>,
}

impl Node {
    fn new((id, Size(n)): (NodeId, Size), pace: Pace) -> Self {
        Self { id, n, pace, awake: false, contest: Some(Contest::default()) }
    }

    fn wake(&mut self, cx: &mut Context<'_, Message>) {
        if !std::mem::replace(&mut self.awake, true) {
            let far = Some(self.pace.wake_distance(self.n, self.id)).filter(|&far| far != 1);
            let distances = [1].into_iter().chain(far).filter(|&distance| distance < self.n);
            cx.send_each(distances.map(ahead), Message::Wake);
        }
    }

    /// Makes the move of a candidate that has reached `rank`.
    fn advance(&mut self, rank: usize, cx: &mut Context<'_, Message>) {
        let Some(contest) = &mut self.contest else { return };
        let mine = Strength { rank, id: self.id };
        let Some(round) = rank.checked_sub(self.pace.stride(self.n)) else {
            contest.stand(mine, 1);
            return cx.send(ahead(rank), Message::Annex(mine));
        };
        match self.pace.round(self.n, round) {
            Some(ports) if ports.is_empty() => self.advance(rank + 1, cx),
            Some(ports) => cx.nest(Message::Contest, |cx| contest.claim(mine, &ports, cx)),
            None => {
                self.decide(self.id, cx);
                cx.send_all(Message::Elected(self.id));
            }
        }
    }

    fn decide(&mut self, leader: NodeId, cx: &mut Context<'_, Message>) {
        (self.awake, self.contest) = (true, None);
        cx.decide(leader);
    }
}

impl Protocol for Node {
    type Message = Message;

    fn start(&mut self, cx: &mut Context<'_, Message>) {
        self.wake(cx);
        self.advance(1, cx);
    }

    fn receive(&mut self, port: Port, message: Message, cx: &mut Context<'_, Message>) {
        if !matches!(message, Message::Elected(_)) {
            self.wake(cx);
        }
        let Some(contest) = &mut self.contest else { return };
        let rank = contest.rank().max(1);
        match message {
            Message::Annex(rival) if contest.yields(rival) => cx.send(port, Message::Ceded(rank)),
            Message::Ceded(arc) if contest.answered() => {
                self.advance((rank + arc).min(self.pace.stride(self.n)), cx);
            }
            Message::Contest(message) => {
                let granted = cx.nest(Message::Contest, |cx| contest.receive(port, message, cx));
                if granted {
                    self.advance(rank + 1, cx);
                }
            }
            Message::Elected(leader) => self.decide(leader, cx),
            Message::Wake | Message::Annex(_) | Message::Ceded(_) => {}
        }
    }
}

fn spec(name: &'static str) -> Spec {
    Spec::new(name)
        .family(Family::Structured)
        .example("chordal:17")
        .shape(Shape::Chordal)
        .promise(Promise::Leader(Winner::AnyInitiator))
        .messages("15n - 1")
}

fn bounds(n: u64, time: Bound) -> Vec<Bound> {
    vec![Quantity::Messages.at_most(15 * n - 1), Quantity::Kind("announce").exactly(n - 1), time]
}

impl Algorithm for ChordalSqrt {
    type Knows = (NodeId, Size);
    type Node = Node;

    fn spec(&self) -> Spec {
        spec("chordal-sqrt")
            .summary("Candidates grow arcs of sqrt n nodes, then claim a block and a comb at once")
            .time("4 sqrt(n) + 7")
    }

    fn node(&self, knows: Self::Knows) -> Node {
        Node::new(knows, Pace::Sqrt)
    }

    fn bounds(&self, &Facts { n, .. }: &Facts) -> Vec<Bound> {
        let four_roots = ceil_sqrt(16 * n as usize) as u64;
        bounds(n, Quantity::TimeFromFirstStart.at_most(four_roots + 7))
    }
}

impl Algorithm for ChordalLog {
    type Knows = (NodeId, Size);
    type Node = Node;

    fn spec(&self) -> Spec {
        spec("chordal-log")
            .summary("Candidates grow arcs of log n nodes, then claim a comb in doubling rounds")
            .time("8 lg n + 13")
    }

    fn node(&self, knows: Self::Knows) -> Node {
        Node::new(knows, Pace::Log)
    }

    fn bounds(&self, &Facts { n, .. }: &Facts) -> Vec<Bound> {
        let stride = Pace::Log.stride(n as usize) as u64;
        bounds(n, Quantity::TimeFromLastStart.at_most(8 * stride + 5))
    }
}
